// Shows what the last move did to the pieces, by comparing the boards before and after it.

import { h } from "../lib/dom.js";
import { sideMarkAt } from "./pieces.js";
import { hasPiece } from "./points.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Scene } from "./board.js" */
/** @import { Point } from "./points.js" */

/**
 * The points whose marks have changed, although the move does not name them.
 * @type {(scene: Scene) => Point[]}
 */
export const sideEffects = ({ points, earlier, marked }) =>
  points.filter(({ name, mark }) => !marked.includes(name) && (earlier.get(name)?.mark ?? mark) !== mark);

/** @type {(scene: Scene, kind: string, point: Point, r: number) => View} */
const sign = ({ board }, kind, point, r) =>
  h("circle", { class: `${kind} ${sideMarkAt(board, point)}`, "data-point": point.name, cx: point.x, cy: point.y, r });

/**
 * Where there are discs: a dot on the one that was played, a ring on each that was turned over, and the outline of
 * each that has gone. Other boards only tint their cells.
 * @type {(scene: Scene) => Child}
 */
export function drawChanges(scene) {
  const { points, earlier, marked, hasDiscs, hasPlainDiscs } = scene;
  if (!hasDiscs || scene.style === "checkered") return false;
  return points.map((point) => {
    const before = earlier.get(point.name);
    if (!before || before.mark === point.mark) return false;
    if (!hasPiece(point)) return hasPiece(before) && sign(scene, "gone", before, 0.3);
    if (
      !hasPlainDiscs ||
      scene.board.drawing?.pieces?.some(({ mark, shape }) => mark === point.mark && shape !== "disc")
    )
      return false;
    return marked.includes(point.name) ? sign(scene, "played-dot", point, 0.1) : sign(scene, "flipped", point, 0.11);
  });
}
