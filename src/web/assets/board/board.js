// Draws any view. Its board is SVG, in which each point is one unit wide.

import { h } from "../lib/dom.js";
import { drawGround, pathThrough } from "./ground.js";
import { arrowKeys, entryPoint } from "./keys.js";
import { drawPanels } from "./panels.js";
import { drawPiece } from "./pieces.js";
import { columnLetters, hasPiece, pointsOf } from "./points.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board } from "../types.js" */
/** @import { Lines } from "./lines.js" */
/** @import { Point } from "./points.js" */

/**
 * @typedef {object} Options
 * @property {Lines} lines
 * @property {string[]} [marked]
 * @property {string[]} [winning]
 * @property {string[]} [tentative] Stones of a move that has yet to be made.
 * @property {string[]} [targets] The points that can be picked now.
 * @property {(point: string, event: Event) => void} [onPick] Called for any point, target or not.
 * @property {boolean} [hasCoordinates]
 * @property {boolean} [hasOwnColours] The rules give their sides colours.
 */

// With more targets than this, rings on all of them would hide the stones.
const MAX_RINGS = 30;
const MAX_TAB_STOPS = 30;

/**
 * A label shrinks to fit its point, and moves to a corner if the point has a stone.
 * @type {(point: Point) => View}
 */
function labelOn(point) {
  const { name, label, x, y } = point;
  const hasStone = hasPiece(point);
  const size = hasStone ? 0.3 : 0.45;
  const shift = hasStone ? 0.3 : 0;
  const fontSize = Math.min(size, (3 * size) / [...label].length);
  return h("text", { key: `label ${name}`, class: "label", x: x + shift, y: y + shift, "font-size": fontSize }, label);
}

/**
 * Every point keeps its button, so that the focus stays where it was after a move.
 * @type {(point: Point, isTarget: boolean, isTabStop: boolean, onPick: (point: string, event: Event) => void) => View}
 */
function pointButton({ name, x, y }, isTarget, isTabStop, onPick) {
  const pick = (/** @type {Event} */ event) => onPick(name, event);
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    pick(event);
  };
  const state = {
    class: isTarget ? "point target" : "point",
    tabindex: isTabStop ? 0 : -1,
    "aria-disabled": String(!isTarget),
  };
  return h(
    "g",
    {
      key: name,
      role: "button",
      "aria-label": name,
      ...state,
      transform: `translate(${x} ${y})`,
      onclick: pick,
      onkeydown,
    },
    h("rect", { x: -0.5, y: -0.5, width: 1, height: 1 }),
    h("circle", { r: 0.44 }),
  );
}

/** @type {(board: Board, margin: number) => Child} */
function coordinates(board, margin) {
  const { rows = [] } = board;
  const letters = columnLetters(board);
  /** @type {(x: number, y: number, text: string | number) => View} */
  const label = (x, y, text) => h("text", { x, y, "font-size": margin * 0.6, "aria-hidden": "true" }, text);
  return [
    rows.map((_, top) => label(-margin / 2, top + 0.5, rows.length - top)),
    [...(rows[0] ?? "")].map((_, column) => label(column + 0.5, rows.length + margin / 2, letters[column])),
  ];
}

/** @type {(board: Board, points: Point[]) => string} */
function describe({ drawing }, points) {
  const present = points.filter(hasPiece).map(({ mark }) => mark);
  const marks = new Set(drawing?.pieces ? present : ["X", "O", ...present]);
  const namesOf = (/** @type {string} */ wanted) =>
    points.filter(({ mark }) => mark === wanted).map(({ name }) => name);
  const pieces = [...marks].map((mark) => `${mark}: ${namesOf(mark).join(" ") || "none"}`);
  const labels = points.filter(({ label }) => label).map(({ name, label }) => `${name}: ${label}`);
  return ["Board", ...pieces, ...labels].join(". ");
}

/** @type {(board: Board, options: Options) => View} */
function drawBoard(board, options) {
  const { lines, marked = [], winning = [], tentative = [], targets = [], onPick, hasCoordinates } = options;
  const hasOwnColours = Boolean(options.hasOwnColours);
  const width = board.rows?.[0]?.length || 1;
  const height = board.rows?.length || 1;
  const allLines = [...lines, ...(board.lines ?? []).map((line) => line.split(" "))];
  const margin = hasCoordinates ? Math.max(width, height) * 0.035 + 0.15 : 0;
  const points = pointsOf(board);
  const targetSet = new Set(targets);
  const isLarge = points.length > MAX_TAB_STOPS;
  const tabStops = isLarge ? new Set([entryPoint(targets)]) : targetSet;
  // A bare sign would be lost among lines, or in a colour that is near the board's.
  const hasDiscs = allLines.length > 0 || board.drawing?.style === "lines" || hasOwnColours;
  const look = { hasDiscs, hasOwnColours };

  const svgProps = {
    class: ["board", targets.length > MAX_RINGS && "crowded", hasOwnColours && "mid-tone"].filter(Boolean).join(" "),
    viewBox: `${-margin} 0 ${width + margin} ${height + margin}`,
    role: onPick ? "group" : "img",
    "aria-label": describe(board, points),
    ...(isLarge && onPick && arrowKeys(points)),
  };
  return h(
    "svg",
    svgProps,
    hasOwnColours && board.drawing?.style === "lines" && h("rect", { class: "backing", width, height, rx: 0.15 }),
    drawGround(board, points, allLines, marked),
    points.filter(hasPiece).map((point) => drawPiece(board, point, look, tentative.includes(point.name))),
    points.filter(({ label }) => label).map(labelOn),
    winning.length > 0 && h("path", { class: "winning", d: pathThrough(board, winning) }),
    hasCoordinates && coordinates(board, margin),
    onPick && points.map((point) => pointButton(point, targetSet.has(point.name), tabStops.has(point.name), onPick)),
  );
}

/**
 * The board, if the view has one, and then its panels and text.
 * @type {(board: Board, options: Options) => Child}
 */
export const drawView = (board, options) => [
  Boolean(board.rows?.length) && drawBoard(board, options),
  drawPanels(board),
];
