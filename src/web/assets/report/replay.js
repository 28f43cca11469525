// The replays on an agent's page of a report. Each is drawn once its game is opened.

import { drawView } from "../board/board.js";
import { pointsOfStep } from "../board/points.js";
import { h, patch } from "../lib/dom.js";
import { listOf, markOf } from "../lib/format.js";
import { colourSides, hasOwnColours, SIDES, scoreOf } from "../lib/sides.js";

/** @import { Lines } from "../board/lines.js" */
/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board } from "../types.js" */
/** @typedef {{ rows?: [index: number, row: string][], height?: number } & Omit<Board, "rows">} Change */
/** @typedef {{ start: Board, changes: Change[] }} Boards The first board, and what each step changed. */

/**
 * @typedef {object} Replay
 * @property {[side: string, notation: string][][]} steps Each has the moves that were made at once.
 * @property {Boards[]} views One for each side of a hidden game, and otherwise one for all.
 * @property {number} ownView
 * @property {number} sideCount
 * @property {string[]} winningLine
 */

const spec = document.querySelector("[data-rules]")?.getAttribute("data-rules") ?? "";
const rules = {
  sideStyles: JSON.parse(document.querySelector("#side-styles")?.textContent ?? "{}")[spec.split(":")[0]],
};

/** @type {(boards: Boards, step: number) => Board} */
function boardAt({ start, changes }, step) {
  const board = { ...start, rows: [...(start.rows ?? [])] };
  for (const { rows = [], height, ...others } of changes.slice(0, step)) {
    board.rows.length = height ?? board.rows.length;
    for (const [index, row] of rows) board.rows[index] = row;
    Object.assign(board, others);
  }
  return board;
}

/** @type {(replay: Replay, step: number, board: Board) => string} */
function caption({ steps, sideCount }, step, board) {
  const moves = steps[step - 1]?.map(([side, notation]) => (notation ? `${side} plays ${notation}` : `${side} leaves`));
  const text = moves ? `Move ${step} of ${steps.length}: ${moves.join(", ")}` : "The start";
  if (!board.scores) return text;
  const scores = SIDES.slice(0, sideCount).map(
    (side, index) => `${markOf(side)}${index === 0 ? " has" : ""} ${scoreOf(board, side)}`,
  );
  return `${text}. ${listOf(scores)}`;
}

/** @type {(count: number, shown: number, choose: (view: number) => void) => Child} */
function viewPicker(count, shown, choose) {
  const choices = SIDES.slice(0, count).map((side, view) => {
    const props = { type: "button", class: "small", "aria-pressed": String(view === shown) };
    return h("button", { ...props, onclick: () => choose(view) }, markOf(side));
  });
  const group = { class: "views", role: "group", "aria-label": "Whose view" };
  return count > 1 && h("div", group, h("small", {}, "View"), choices);
}

/** @type {(root: HTMLElement, replay: Replay, lines: Lines, wanted: number, view: number) => void} */
function show(root, replay, lines, wanted, view) {
  const { steps, views, winningLine } = replay;
  const step = Math.min(Math.max(wanted, 0), steps.length);
  const goTo = (/** @type {number} */ to) => show(root, replay, lines, to, view);
  /** @type {(text: string, name: string, to: number) => View} */
  const jump = (text, name, to) => h("button", { type: "button", "aria-label": name, onclick: () => goTo(to) }, text);
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => goTo(target.valueAsNumber);

  const board = boardAt(views[view], step);
  // In a hidden game, a move may name a point of another side's view.
  const named = views.length > 1 ? [] : (steps[step - 1] ?? []).map(([, notation]) => notation);
  const marked = pointsOfStep(boardAt(views[view], Math.max(step - 1, 0)), board, named);
  const winning = step === steps.length ? winningLine : [];
  const options = { lines, marked, winning, hasCoordinates: true, hasOwnColours: hasOwnColours(rules) };
  patch(root, [
    viewPicker(views.length, view, (chosen) => show(root, replay, lines, step, chosen)),
    h("div", { class: "stage", after: colourSides(rules) }, drawView(board, options)),
    h("p", { "aria-live": "polite" }, caption(replay, step, board)),
    h(
      "nav",
      { "aria-label": "History" },
      jump("«", "First move", 0),
      jump("‹", "Previous move", step - 1),
      h("input", { type: "range", min: 0, max: steps.length, value: step, "aria-label": "Move", oninput }),
      jump("›", "Next move", step + 1),
      jump("»", "Last move", steps.length),
    ),
  ]);
}

const lines = JSON.parse(document.querySelector("[data-lines]")?.getAttribute("data-lines") ?? "[]");

/** @type {(game: HTMLDetailsElement) => void} */
function showOnceOpened(game) {
  const root = /** @type {HTMLElement} */ (game.querySelector("[data-replay]"));
  if (!game.open || root.firstChild) return;
  const replay = JSON.parse(root.dataset.replay ?? "");
  show(root, replay, lines, Infinity, replay.ownView);
  const stderr = game.querySelector("pre");
  stderr?.scrollTo(0, stderr.scrollHeight);
}

for (const game of document.querySelectorAll("details")) {
  game.addEventListener("toggle", () => showOnceOpened(game));
  showOnceOpened(game);
}
