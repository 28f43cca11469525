// The sides of a game, and the names and colours that its rules may give them.

/** @import { Board, Look, RulesInfo, Side } from "../types.js" */
/** @typedef {Pick<RulesInfo, "sideStyles">} Styled */

/** @type {Side[]} */
export const SIDES = ["SIDE_X", "SIDE_O", "SIDE_A", "SIDE_B", "SIDE_C", "SIDE_D", "SIDE_E", "SIDE_F"];

// From this brightness, out of 255, black text is easier to read than white.
const BRIGHT = 135;

/** @type {(board: Board, side: Side) => number | undefined} */
export const scoreOf = ({ scores }, side) =>
  scores && ([scores.x, scores.o, ...(scores.more ?? [])][SIDES.indexOf(side)] ?? 0);

/**
 * Such as "Black".
 * @type {(rules: Styled | undefined, side: Side) => string | undefined}
 */
export const sideName = (rules, side) => rules?.sideStyles?.find((style) => style.side === side)?.name;

/** @type {(rules: Styled | undefined) => boolean} */
export const hasOwnColours = (rules) => Boolean(rules?.sideStyles?.some(({ colour }) => colour));

/** @type {(colour: string) => string} */
function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((start) => Number.parseInt(colour.slice(start, start + 2), 16));
  return 0.25 * red + 0.68 * green + 0.07 * blue < BRIGHT ? "#fff" : "#000";
}

/**
 * An element's `after`, which gives the sides within it the rules' colours. The page's security policy forbids a
 * `style` attribute.
 * @type {(rules: Styled | undefined) => (element: HTMLElement | SVGElement) => void}
 */
export const colourSides = (rules) => (element) => {
  for (const { side, colour } of rules?.sideStyles ?? []) {
    if (!colour) continue;
    element.style.setProperty(`--colour-${SIDES.indexOf(side)}`, colour);
    element.style.setProperty(`--ink-${SIDES.indexOf(side)}`, inkOn(colour));
  }
};

/**
 * Like `colourSides`, and also gives the board its colour.
 * @type {(look: Look) => (element: HTMLElement | SVGElement) => void}
 */
export const colourBoard = (look) => (element) => {
  colourSides(look)(element);
  if (!look.boardColour) return;
  element.style.setProperty("--board", look.boardColour);
  element.style.setProperty("--board-ink", inkOn(look.boardColour));
};

/**
 * An `after` for a piece that has a colour of its own.
 * @type {(colour: string) => (element: SVGElement) => void}
 */
export const colourPiece = (colour) => (element) => {
  element.style.setProperty("--side", colour);
  element.style.setProperty("--ink", inkOn(colour));
};
