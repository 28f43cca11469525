// The replays on an agent's page of a report. Each is drawn once its game is opened.

import { drawView } from "../board/board.js";
import { pointsOfStep } from "../board/points.js";
import { h, patch } from "../lib/dom.js";
import { listOf, markOf } from "../lib/format.js";
import { SIDES, scoreOf, sideName } from "../lib/sides.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board, Look, Side } from "../types.js" */
/** @typedef {{ rows?: [index: number, row: string][], height?: number } & Omit<Board, "rows">} Change */
/** @typedef {{ start: Board, changes: Change[] }} Boards The first board, and what each step changed. */

/**
 * @typedef {object} Replay
 * @property {Look} look
 * @property {[side: string, notation: string][][]} steps Each has the moves that were made at once.
 * @property {Boards[]} views One for each side of a hidden game, and otherwise one for all.
 * @property {number} ownView
 * @property {number} sideCount
 * @property {string[]} winningLine
 */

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
function caption({ look, steps, sideCount }, step, board) {
  const nameOf = (/** @type {string} */ mark) => sideName(look, /** @type {Side} */ (`SIDE_${mark}`)) ?? mark;
  const moves = steps[step - 1]?.map(([mark, move]) => `${nameOf(mark)} ${move ? `plays ${move}` : "leaves"}`);
  const text = moves ? `Move ${step} of ${steps.length}: ${moves.join(", ")}` : "The start";
  if (!board.scores) return text;
  const scores = SIDES.slice(0, sideCount).map(
    (side, index) => `${nameOf(markOf(side))}${index === 0 ? " has" : ""} ${scoreOf(board, side)}`,
  );
  return `${text}. ${listOf(scores)}`;
}

/** @type {(look: Look, count: number, shown: number, choose: (view: number) => void) => Child} */
function viewPicker(look, count, shown, choose) {
  const choices = SIDES.slice(0, count).map((side, view) => {
    const props = { type: "button", class: "small", "aria-pressed": String(view === shown) };
    return h("button", { ...props, onclick: () => choose(view) }, sideName(look, side) ?? markOf(side));
  });
  const group = { class: "views", role: "group", "aria-label": "Whose view" };
  return count > 1 && h("div", group, h("small", {}, "View"), choices);
}

/** @type {(root: HTMLElement, replay: Replay, wanted: number, view: number) => void} */
function show(root, replay, wanted, view) {
  const { look, steps, views, winningLine } = replay;
  const step = Math.min(Math.max(wanted, 0), steps.length);
  const goTo = (/** @type {number} */ to) => show(root, replay, to, view);
  /** @type {(text: string, name: string, to: number) => View} */
  const jump = (text, name, to) => h("button", { type: "button", "aria-label": name, onclick: () => goTo(to) }, text);
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => goTo(target.valueAsNumber);

  const board = boardAt(views[view], step);
  // In a hidden game, a move may name a point of another side's view.
  const named = views.length > 1 ? [] : (steps[step - 1] ?? []).map(([, notation]) => notation);
  const before = boardAt(views[view], Math.max(step - 1, 0));
  const marked = pointsOfStep(before, board, named);
  const winning = step === steps.length ? winningLine : [];
  const options = { look, before, marked, winning, hasCoordinates: true };
  patch(root, [
    viewPicker(look, views.length, view, (chosen) => show(root, replay, step, chosen)),
    h("div", { class: "stage" }, drawView(board, options)),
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

/** @type {(game: HTMLDetailsElement) => void} */
function showOnceOpened(game) {
  const root = /** @type {HTMLElement} */ (game.querySelector("[data-replay]"));
  if (!game.open || root.firstChild) return;
  const replay = JSON.parse(root.dataset.replay ?? "");
  show(root, replay, Infinity, replay.ownView);
  const stderr = game.querySelector("pre");
  stderr?.scrollTo(0, stderr.scrollHeight);
}

for (const game of document.querySelectorAll("details")) {
  game.addEventListener("toggle", () => showOnceOpened(game));
  showOnceOpened(game);
}
