// Draws what stands on a point: a side's stone, or a piece that the game defines.

import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { colourPiece } from "../lib/sides.js";
import { figureOf } from "./figures.js";
import { pieceOf } from "./points.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board, Piece } from "../types.js" */
/** @import { Scene } from "./board.js" */
/** @import { Point } from "./points.js" */

/** @type {Record<string, View | undefined>} */
const SHAPES = {
  disc: h("circle", { class: "solid disc", r: 0.4 }),
  ring: h("g", { class: "sign" }, h("circle", { r: 0.27 })),
  cross: h("g", { class: "sign" }, h("path", { d: "M-.25 -.25l.5 .5m0 -.5l-.5 .5" })),
  square: h("rect", { class: "solid", x: -0.41, y: -0.41, width: 0.82, height: 0.82, rx: 0.1 }),
  dot: h("circle", { class: "solid", r: 0.13 }),
};

/** @type {Record<string, View | undefined>} */
const SIGNS = { X: SHAPES.cross, O: SHAPES.ring };

/** @type {(text: string, size: number) => View} */
const glyphOf = (text, size) => h("text", { "font-size": Math.min(size, (1.6 * size) / [...text].length) }, text);

/** @type {(mark: string) => View} */
export const sideSign = (mark) => SIGNS[mark] ?? glyphOf(mark, 0.5);

/**
 * The mark of the side that a point's piece belongs to, or "neutral".
 * @type {(board: Board, point: Point) => string}
 */
export function sideMarkAt(board, { mark }) {
  const piece = pieceOf(board, mark);
  if (!piece) return mark;
  return piece.side ? markOf(piece.side) : "neutral";
}

/** @type {(piece: Piece, scene: Scene) => [isFilled: boolean, content: Child]} */
function ownPiece({ mark, side, shape, glyph }, { hasOwnColours }) {
  const outline = shape ?? (side && !glyph ? "disc" : "");
  const text = glyph ?? (outline ? "" : mark);
  // A drawn figure is neither hollow nor solid, so only its side's own colour could tell whose it is.
  const figure = !outline && side && hasOwnColours && figureOf(text);
  const isFilled = outline === "disc" || outline === "square";
  return [isFilled, figure || [SHAPES[outline], text && glyphOf(text, outline ? 0.55 : 0.8)]];
}

/**
 * Unless the discs are plain, each side has a sign or a letter, so that colour is not all that tells them apart.
 * @type {(mark: string, scene: Scene) => [isFilled: boolean, content: Child]}
 */
function sideStone(mark, { hasDiscs, hasPlainDiscs }) {
  if (SIGNS[mark] && !hasDiscs) return [false, SIGNS[mark]];
  return [true, [SHAPES.disc, !hasPlainDiscs && sideSign(mark)]];
}

/** @type {(scene: Scene, point: Point, isTentative: boolean) => View} */
export function drawPiece(scene, point, isTentative) {
  const { name, mark, x, y } = point;
  const piece = pieceOf(scene.board, mark);
  const [isFilled, content] = piece ? ownPiece(piece, scene) : sideStone(mark, scene);
  const classes = ["stone", sideMarkAt(scene.board, point), isFilled && "filled", isTentative && "tentative"];
  const colour = piece?.colour;
  const props = {
    key: name + (colour ?? ""),
    class: classes.filter(Boolean).join(" "),
    "data-point": name,
    transform: `translate(${x} ${y})`,
    ...(colour && { after: colourPiece(colour) }),
  };
  return h("g", props, content);
}
