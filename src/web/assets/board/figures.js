// Draws the chess figures that a piece's glyph may name. A font's own differ too much from device to device.

import { h } from "../lib/dom.js";

/** @import { View } from "../lib/dom.js" */

/** @type {(x: number, y: number) => string} */
const ball = (x, y) => `M${x - 4.5} ${y}a4.5 4.5 0 0 1 9 0a4.5 4.5 0 0 1 -9 0z`;

const BASE = "M24 87v-6q0-7 7-8h38q7 1 7 8v6z";

// Each is an outline and the strokes on it, in a square of 100.
const KING = [
  "M47 7h6v6h6v6h-6v8h-6v-8h-6v-6h6z" +
    "M50 26c7 0 9 6 8 13 9-9 26-5 26 8 0 8-9 13-14 18l-1 8H31l-1-8c-5-5-14-10-14-18 0-13 17-17 26-8-1-7 1-13 8-13z",
  "M43 41q6 9 7 23q1-14 7-23M32 64h36",
];
const QUEEN = [
  `M31 73l-2-11-11-29 15 18 1-27 10 24 6-29 6 29 10-24 1 27 15-18-11 29-2 11z${[
    ball(17, 29),
    ball(34, 20),
    ball(50, 15),
    ball(66, 20),
    ball(83, 29),
  ].join("")}`,
  "M32 63h36",
];
const ROOK = ["M27 17h11v8h7v-8h10v8h7v-8h11v18l-9 7v24l6 7H30l6-7V42l-9-7z", "M38 42h24M38 65h24"];
const BISHOP = [
  `M50 19c12 9 18 18 18 27 0 6-3 11-8 14l1 5 6 8H33l6-8 1-5c-5-3-8-8-8-14 0-9 6-18 18-27z${ball(50, 14)}`,
  "M50 35v16M43 42h14M42 61h16",
];
const KNIGHT = [
  "M32 73c0-12 12-16 16-28-5 4-10 5-14 8-2 2-4 6-8 5-5-1-10-5-9-10 3-7 9-13 12-21l5-5 1-11" +
    " 8 8 5-8 3 9c17 3 24 24 21 53z",
  "M36 32l-2 3M56 29c7 7 9 19 9 35",
];
const PAWN = [
  "M50 20a11 11 0 0 1 7 19.5q7 3 7 9h-7c0 11 5 18 11 24.5H32c6-6.5 11-13.5 11-24.5h-7q0-6 7-9A11 11 0 0 1 50 20z",
  "",
];

const FIGURES = [KING, QUEEN, ROOK, BISHOP, KNIGHT, PAWN];
const GLYPHS = [..."♔♕♖♗♘♙♚♛♜♝♞♟"];

/**
 * Undefined for any other glyph.
 * @type {(glyph: string) => View | undefined}
 */
export function figureOf(glyph) {
  const index = GLYPHS.indexOf(glyph);
  if (index < 0) return undefined;
  const [outline, strokes] = FIGURES[index % FIGURES.length];
  return h(
    "g",
    { class: "figure", transform: "translate(-.5 -.48) scale(.01)" },
    h("path", { d: outline + BASE }),
    h("path", { class: "strokes", d: `${strokes}M32 73h36` }),
  );
}
