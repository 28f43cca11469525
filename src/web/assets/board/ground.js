// Draws the board itself: the cells or lines, the regions, and the marks of the last move.

import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { sideEffects } from "./changes.js";
import { sideSign } from "./pieces.js";
import { drawPits } from "./pits.js";
import { centreOf } from "./points.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Region } from "../types.js" */
/** @import { Scene } from "./board.js" */
/** @import { Point, ShownBoard } from "./points.js" */

const MIN_SIZE_WITH_STARS = 9;

/** @type {(board: ShownBoard, names: string[]) => string} */
export const pathThrough = (board, names) => `M${names.map((name) => centreOf(board, name)).join("L")}`;

/** @type {(half: number) => (point: Point) => string} */
const square =
  (half) =>
  ({ x, y }) =>
    `M${x - half} ${y - half}h${2 * half}v${2 * half}h${-2 * half}z`;

/** @type {(radius: number) => (point: Point) => string} */
const circle =
  (r) =>
  ({ x, y }) =>
    `M${x - r} ${y}a${r} ${r} 0 0 0 ${2 * r} 0a${r} ${r} 0 0 0 ${-2 * r} 0z`;

/** @type {(point: Point) => string} */
const dot = ({ x, y }) => `M${x} ${y}h0`;

/** @type {(kind: string, parts: string[]) => View} */
const path = (kind, parts) => h("path", { class: kind, d: parts.join("") });

/**
 * Draws something between each point and its neighbours on the right and below.
 * @type {(places: Point[], right: (point: Point) => string, below: (point: Point) => string) => string[]}
 */
function betweenNeighbours(places, right, below) {
  const all = new Set(places.map(({ x, y }) => `${x},${y}`));
  return places.flatMap((point) => [
    all.has(`${point.x + 1},${point.y}`) ? right(point) : "",
    all.has(`${point.x},${point.y + 1}`) ? below(point) : "",
  ]);
}

/**
 * The points that are dotted on a square board of lines: near the corners, in the middle and, on a full-size one,
 * along the sides.
 * @type {(scene: Scene) => Point[]}
 */
function starPoints({ points, width: size, height }) {
  if (size !== height || size < MIN_SIZE_WITH_STARS || points.length !== size * size) return [];
  const inset = size < 13 ? 2 : 3;
  const middle = (size - 1) / 2;
  const isOuter = (/** @type {number} */ index) => index === inset || index === size - 1 - inset;
  const isOnStarLine = (/** @type {number} */ index) => isOuter(index) || index === middle;
  return points.filter(
    ({ column, row }) => isOnStarLine(column) && isOnStarLine(row) && (size >= 19 || isOuter(column) === isOuter(row)),
  );
}

/** @type {(board: ShownBoard, region: Region) => View} */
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

/** @type {(scene: Scene) => Child} */
export const drawOutlines = ({ board }) =>
  board.drawing?.regions?.filter(({ side }) => !side).map((region) => drawRegion(board, region));

/**
 * A region that is both outlined and tinted has been won. Its side's sign lies across it, over the pieces.
 * @type {(scene: Scene) => Child}
 */
export function drawWonRegions({ board }) {
  const regions = board.drawing?.regions ?? [];
  const outlined = new Set(regions.filter(({ side }) => !side).map(({ points }) => String(points)));
  return regions.map(({ points = [], side }) => {
    if (!side || points.length === 0 || !outlined.has(String(points))) return false;
    const centres = points.map((name) => centreOf(board, name));
    const [left, top] = [0, 1].map((axis) => Math.min(...centres.map((centre) => centre[axis])));
    const [right, bottom] = [0, 1].map((axis) => Math.max(...centres.map((centre) => centre[axis])));
    const scale = 1.25 * (Math.min(right - left, bottom - top) + 1);
    const cover = centres.map(([x, y]) => `M${x - 0.5} ${y - 0.5}h1v1h-1z`);
    const transform = `translate(${(left + right) / 2} ${(top + bottom) / 2}) scale(${scale})`;
    return h(
      "g",
      { class: `won ${markOf(side)}` },
      path("cover", cover),
      h("g", { transform }, sideSign(markOf(side))),
    );
  });
}

/** @type {(scene: Scene, places: Point[]) => Child} */
function drawLines(scene, places) {
  const { board, lines } = scene;
  if (lines.length > 0) {
    const joins = lines.map((ends) => pathThrough(board, ends));
    return [path("line", joins), path("dots", places.filter(({ label }) => !label).map(dot))];
  }
  const joins = betweenNeighbours(
    places,
    ({ x, y }) => `M${x} ${y}h1`,
    ({ x, y }) => `M${x} ${y}v1`,
  );
  return [path("line", joins), path("dots stars", starPoints(scene).map(dot))];
}

/** @type {(places: Point[]) => View} */
function drawGrid(places) {
  const borders = betweenNeighbours(
    places,
    ({ x, y }) => `M${x + 0.5} ${y - 0.5}v1`,
    ({ x, y }) => `M${x - 0.5} ${y + 0.5}h1`,
  );
  return path("line", borders);
}

/** @type {(scene: Scene) => Child} */
export function drawGround(scene) {
  const { board, style, points, marked, hasColour } = scene;
  const places = points.filter(({ mark }) => mark !== " ");
  const regions = board.drawing?.regions?.filter(({ side }) => side).map((region) => drawRegion(board, region));
  /** @type {(cell: (point: Point) => string) => Child} */
  const highlights = (cell) => [
    path("changed", sideEffects(scene).map(cell)),
    path("marked", points.filter(({ name }) => marked.includes(name)).map(cell)),
  ];

  switch (style) {
    case "pits":
      return [regions, drawPits(points, scene.earlier, marked, scene.height)];
    case "lines":
      return [
        path("marked", points.filter(({ name }) => marked.includes(name)).map(circle(0.54))),
        regions,
        drawLines(scene, places),
      ];
    case "holes":
      return [highlights(circle(0.48)), path("cells", places.map(circle(0.4))), regions];
    case "grid":
      return [highlights(square(0.5)), drawGrid(places), regions];
    case "checkered": {
      // "a1" is dark, as in chess.
      const dark = places.filter(({ column, row }) => (column + row) % 2 === 0);
      const cell = square(0.5);
      return [path("cells", places.map(cell)), path("dark", dark.map(cell)), highlights(cell), regions];
    }
    default: {
      const cell = square(hasColour ? 0.48 : 0.46);
      return [path("cells", places.map(cell)), highlights(cell), regions];
    }
  }
}
