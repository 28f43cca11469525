// Draws any view. Its board is SVG, in which each point is one unit wide.

import { h } from "../lib/dom.js";
import { colourBoard, hasOwnColours } from "../lib/sides.js";
import { drawChanges } from "./changes.js";
import { drawGround, drawOutlines, drawWonRegions, pathThrough } from "./ground.js";
import { arrowKeys, entryPoint } from "./keys.js";
import { drawPanels } from "./panels.js";
import { drawPiece } from "./pieces.js";
import { centreAt, columnLetters, hasPiece, pointsOf } from "./points.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board, Look, Side } from "../types.js" */
/** @import { Point, ShownBoard } from "./points.js" */

/**
 * @typedef {object} Options
 * @property {Look} look
 * @property {Board} [before] The board before the last move, to show what that changed.
 * @property {Side} [player] The side of the one person who plays on this board.
 * @property {string[]} [marked]
 * @property {string[]} [winning]
 * @property {string[]} [tentative] Stones of a move that has yet to be made.
 * @property {string[]} [targets] The points that can be picked now.
 * @property {(point: string, event: Event) => void} [onPick] Called for any point, target or not.
 * @property {boolean} [hasCoordinates]
 */

/**
 * What every layer of a board is drawn from.
 * @typedef {object} Scene
 * @property {ShownBoard} board
 * @property {number} width
 * @property {number} height
 * @property {string} style
 * @property {string[][]} lines
 * @property {Point[]} points
 * @property {Map<string, Point>} earlier The points before the last move, by name.
 * @property {string[]} marked
 * @property {boolean} hasColour The rules give the board a colour.
 * @property {boolean} hasOwnColours The rules give their sides colours.
 * @property {boolean} hasDiscs A side's stone is a disc, and not a bare sign.
 * @property {boolean} hasPlainDiscs The discs carry no sign.
 */

// On these boards each side has an edge of its own, and O's is the far one.
const STYLES_WITH_EDGES = ["checkered", "pits"];

// With more targets than this, marks on all of them would hide the stones.
const MAX_MARKED_TARGETS = 30;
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
function pointButton(point, isTarget, isTabStop, onPick) {
  const { name, x, y } = point;
  const isVacant = !hasPiece(point) && !point.label;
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
    h("circle", { class: isVacant && "vacant", r: 0.44 }),
  );
}

/**
 * The width of the frame round the points, across and down.
 * @type {(scene: Scene) => number[]}
 */
function rimOf({ style, hasColour, width, height }) {
  if (style === "pits") return [0.12, height <= 2 ? 0.46 : 0.12];
  if (style === "holes") return [0.12, 0.12];
  const rim = hasColour && style !== "checkered" ? Math.max(width, height) * 0.01 : 0.04;
  return [rim, rim];
}

/** @type {(scene: Scene, margin: number) => Child} */
function coordinates(scene, margin) {
  const { board, width, height, points } = scene;
  const [across, down] = rimOf(scene);
  const letters = [...columnLetters(board).slice(0, width)];
  /** @type {(x: number, y: number, text: string | number) => View} */
  const label = (x, y, text) => h("text", { x, y, "font-size": margin * 0.66, "aria-hidden": "true" }, text);
  const isUsed = (/** @type {number} */ column) => points.some((point) => point.column === column);
  return [
    (board.rows ?? []).map((_, top) => label(-across - margin / 2, centreAt(board, 0, top)[1], height - top)),
    letters.map(
      (letter, column) => isUsed(column) && label(centreAt(board, column, 0)[0], height + down + margin / 2, letter),
    ),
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

/** @type {(view: Board, options: Options) => Scene} */
function sceneOf(view, { look, before, player, marked = [] }) {
  const lines = [...look.lines, ...(view.lines ?? []).map((line) => line.split(" "))];
  const givenStyle = view.drawing?.style ?? look.boardStyle ?? "squares";
  const style = lines.length > 0 ? "lines" : givenStyle;
  const isTurned = player === "SIDE_O" && STYLES_WITH_EDGES.includes(style);
  const board = { ...view, isTurned };
  const hasColour = Boolean(look.boardColour);
  return {
    board,
    width: view.rows?.[0]?.length || 1,
    height: view.rows?.length || 1,
    style,
    lines,
    points: pointsOf(board),
    earlier: new Map(pointsOf({ ...before, isTurned }).map((point) => [point.name, point])),
    marked,
    hasColour,
    hasOwnColours: hasOwnColours(look),
    // A bare sign would be lost among lines, or in a colour that is near the board's.
    hasDiscs: style === "lines" || hasColour || hasOwnColours(look),
    hasPlainDiscs: hasColour && look.sideStyles?.filter(({ colour }) => colour).length === 2,
  };
}

/** @type {(view: Board, options: Options) => View} */
function drawBoard(view, options) {
  const { look, winning = [], tentative = [], targets = [], onPick, hasCoordinates } = options;
  const scene = sceneOf(view, options);
  const { board, width, height, style, points } = scene;
  const margin = hasCoordinates ? Math.max(width, height) * 0.035 + 0.1 : 0;
  const [across, down] = rimOf(scene);
  const frame = { x: -across, y: -down, width: width + 2 * across, height: height + 2 * down };
  const targetSet = new Set(targets);
  const isLarge = points.length > MAX_TAB_STOPS;
  const tabStops = isLarge ? new Set([entryPoint(targets)]) : targetSet;

  const classes = [
    `board style-${style}`,
    targets.length > MAX_MARKED_TARGETS && "crowded",
    tentative.length > 0 && "picking",
    scene.hasColour ? "coloured" : scene.hasOwnColours && "mid-tone",
  ];
  const svgProps = {
    class: classes.filter(Boolean).join(" "),
    viewBox: [frame.x - margin, frame.y, frame.width + margin, frame.height + margin].join(" "),
    role: onPick ? "group" : "img",
    "aria-label": describe(board, points),
    after: colourBoard(look),
    ...(isLarge && onPick && arrowKeys(points)),
  };
  return h(
    "svg",
    svgProps,
    h("rect", { class: "backing", ...frame, rx: style === "pits" ? 0.45 : 0.12 }),
    drawGround(scene),
    points.filter(hasPiece).map((point) => drawPiece(scene, point, tentative.includes(point.name))),
    drawChanges(scene),
    drawWonRegions(scene),
    drawOutlines(scene),
    style !== "pits" && points.filter(({ label }) => label).map(labelOn),
    winning.length > 0 && h("path", { class: "winning", d: pathThrough(board, winning) }),
    hasCoordinates && coordinates(scene, margin),
    onPick && points.map((point) => pointButton(point, targetSet.has(point.name), tabStops.has(point.name), onPick)),
  );
}

/**
 * The board, if the view has one, and then its panels and text.
 * @type {(board: Board, options: Options) => Child}
 */
export function drawView(board, options) {
  return [Boolean(board.rows?.length) && drawBoard(board, options), drawPanels(board, options.look)];
}
