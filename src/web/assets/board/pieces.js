// Draws what stands on a point: a side's stone, or a piece that the game defines.

import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { pieceOf } from "./points.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board, Piece } from "../types.js" */
/** @import { Point } from "./points.js" */
/** @typedef {{ hasDiscs: boolean, hasOwnColours: boolean }} Look */

/** @type {Record<string, View | undefined>} */
const SHAPES = {
  disc: h("circle", { class: "solid", r: 0.37 }),
  ring: h("g", { class: "sign" }, h("circle", { r: 0.27 })),
  cross: h("g", { class: "sign" }, h("path", { d: "M-.25 -.25l.5 .5m0 -.5l-.5 .5" })),
  square: h("rect", { class: "solid", x: -0.38, y: -0.38, width: 0.76, height: 0.76, rx: 0.08 }),
  dot: h("circle", { class: "solid", r: 0.13 }),
};

/** @type {Record<string, View | undefined>} */
const SIGNS = { X: SHAPES.cross, O: SHAPES.ring };

/** @type {(text: string, size: number) => View} */
const glyphOf = (text, size) => h("text", { "font-size": Math.min(size, (1.6 * size) / [...text].length) }, text);

const HOLLOW_FIGURES = "♔♕♖♗♘♙";
const SOLID_FIGURES = "♚♛♜♝♞♟";
// Without this, a phone draws "♟" as an emoji, which ignores the side's colour.
const AS_TEXT = "\uFE0E";

/**
 * A hollow figure would show the board's colour, so a side that has its own gets the solid one.
 * @type {(glyph: string, hasOwnColours: boolean) => View | undefined}
 */
function figureOf(glyph, hasOwnColours) {
  const index = [...HOLLOW_FIGURES, ...SOLID_FIGURES].indexOf(glyph);
  if (index < 0) return undefined;
  const shown = hasOwnColours ? SOLID_FIGURES[index % SOLID_FIGURES.length] : glyph;
  return h("text", { class: "figure", "font-size": 0.9 }, shown + AS_TEXT);
}

/** @type {(piece: Piece, look: Look) => [kind: string, content: Child]} */
function ownPiece({ mark, side, shape, glyph }, { hasOwnColours }) {
  const outline = shape ?? (side && !glyph ? "disc" : "");
  const text = glyph ?? (outline ? "" : mark);
  const isFilled = outline === "disc" || outline === "square";
  const kind = `${side ? markOf(side) : "neutral"} ${isFilled ? "filled" : ""}`;
  const figure = !outline && figureOf(text, hasOwnColours && Boolean(side));
  return [kind, figure || [SHAPES[outline], text && glyphOf(text, outline ? 0.5 : 0.8)]];
}

/**
 * Each side has a sign or a letter, so that colour is not all that tells them apart.
 * @type {(mark: string, isDisc: boolean) => [kind: string, content: Child]}
 */
function sideStone(mark, isDisc) {
  const sign = SIGNS[mark];
  return sign && !isDisc ? [mark, sign] : [`${mark} filled`, [SHAPES.disc, sign ?? glyphOf(mark, 0.5)]];
}

/** @type {(board: Board, point: Point, look: Look, isTentative: boolean) => View} */
export function drawPiece(board, { name, mark, x, y }, look, isTentative) {
  const piece = pieceOf(board, mark);
  const [kind, content] = piece ? ownPiece(piece, look) : sideStone(mark, look.hasDiscs);
  const classes = `stone ${kind} ${isTentative ? "tentative" : ""}`.trim();
  return h("g", { key: name, class: classes, "data-point": name, transform: `translate(${x} ${y})` }, content);
}
