// A large board is one stop for the Tab key, and the arrow keys move within it.

/** @import { Props } from "../lib/dom.js" */
/** @import { Point } from "./points.js" */

/** @type {Record<string, [across: number, down: number] | undefined>} */
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const focusedPoint = () => document.activeElement?.closest(".point")?.getAttribute("aria-label");

/** @type {(targets: string[]) => string | undefined} */
export const entryPoint = (targets) => focusedPoint() ?? targets[targets.length >> 1];

/**
 * The board's handlers.
 * @type {(points: Point[]) => Props}
 */
export function arrowKeys(points) {
  /** @param {KeyboardEvent & { currentTarget: Element }} event */
  function onkeydown(event) {
    const [step, name] = [STEPS[event.key], focusedPoint()];
    const from = points.find((point) => point.name === name);
    if (!step || !from || event.altKey || event.metaKey) return;
    event.preventDefault();
    const to = points.find(({ x, y }) => x === from.x + step[0] && y === from.y + step[1]);
    const button = event.currentTarget.querySelector(`.point[aria-label="${to?.name}"]`);
    if (button instanceof SVGElement) button.focus();
  }
  // A mouse leaves the focus where it is, and so the arrows go on stepping through the game.
  return { onkeydown, onmousedown: (/** @type {Event} */ event) => event.preventDefault() };
}
