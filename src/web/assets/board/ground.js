// Draws what lies under the pieces: the cells or lines, the regions, and the marks of the last move.

import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { centreOf } from "./points.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board, Region } from "../types.js" */
/** @import { Point } from "./points.js" */

/** @type {(board: Board, names: string[]) => string} */
export const pathThrough = (board, names) => `M${names.map((name) => centreOf(board, name)).join("L")}`;

/** @type {(point: Point) => string} */
const square = ({ x, y }) => `M${x - 0.4} ${y - 0.4}h.8v.8h-.8z`;

/** @type {(point: Point) => string} */
const circle = ({ x, y }) => `M${x - 0.4} ${y}a.4 .4 0 0 0 .8 0a.4 .4 0 0 0 -.8 0z`;

/** @type {(kind: string, parts: string[]) => View} */
const path = (kind, parts) => h("path", { class: kind, d: parts.join("") });

/**
 * Joins each point to its neighbours on the right and below.
 * @type {(places: Point[]) => string[]}
 */
function gridLines(places) {
  const all = new Set(places.map(({ x, y }) => `${x},${y}`));
  return places.flatMap(({ x, y }) =>
    [`${x + 1},${y}`, `${x},${y + 1}`].filter((to) => all.has(to)).map((to) => `M${x},${y}L${to}`),
  );
}

/** @type {(board: Board, region: Region) => View} */
function drawRegion(board, { points = [], side }) {
  const corners = points.map((name) => centreOf(board, name).map((offset) => offset - 0.5));
  if (side) {
    const cells = corners.map((corner) => `M${corner}h1v1h-1z`);
    return path(`tinted ${markOf(side)}`, cells);
  }
  const inside = new Set(corners.map(String));
  const edges = corners.flatMap(([x, y]) => [
    inside.has(`${x},${y - 1}`) ? "" : `M${x} ${y}h1`,
    inside.has(`${x},${y + 1}`) ? "" : `M${x} ${y + 1}h1`,
    inside.has(`${x - 1},${y}`) ? "" : `M${x} ${y}v1`,
    inside.has(`${x + 1},${y}`) ? "" : `M${x + 1} ${y}v1`,
  ]);
  return path("outlined", edges);
}

/** @type {(board: Board, points: Point[], lines: string[][], marked: string[]) => Child} */
export function drawGround(board, points, lines, marked) {
  const { style = "", regions = [] } = board.drawing ?? {};
  const places = points.filter(({ mark }) => mark !== " ");
  const cell = ["holes", "pits"].includes(style) ? circle : square;
  const highlight = path("marked", points.filter(({ name }) => marked.includes(name)).map(cell));
  const drawnRegions = regions.map((region) => drawRegion(board, region));

  if (lines.length > 0 || style === "lines") {
    const drawnLines = lines.length > 0 ? lines.map((ends) => pathThrough(board, ends)) : gridLines(places);
    const dots = places.filter(({ label }) => !label).map(({ x, y }) => `M${x} ${y}h0`);
    return [highlight, drawnRegions, path("line", drawnLines), lines.length > 0 && path("dots", dots)];
  }

  // "a1" is dark, as in chess.
  const height = board.rows?.length ?? 0;
  const dark = style === "checkered" ? places.filter(({ x, y }) => (x + height - y) % 2 === 1) : [];
  return [path("cells", places.map(cell)), path("dark", dark.map(cell)), highlight, drawnRegions];
}
