// The list of a game's moves. Only the rows near those in sight are drawn, so that a long game stays quick.

import { h } from "../lib/dom.js";
import { duration, formatEvaluation, secondsOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { button, placeholder } from "../lib/widgets.js";
import { sideMark } from "./names.js";
import { stderrParts } from "./stderr.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Look } from "../types.js" */
/** @import { History } from "./history.js" */
/** @import { GameRecord } from "./record.js" */

// In pixels. The list scrolls to a new move only if it was within this distance of its end.
const AT_END_TOLERANCE = 8;
// Rows are drawn in blocks of this many: the block in sight, and two on each side of it.
const BLOCK = 40;

const EVALUATION_TITLE = "The mover's own evaluation, and the depth of its search";

/** @type {(record: GameRecord, index: number, rules: Look | undefined, stderr: string | undefined) => View[]} */
function rowContent({ moves, departures }, index, rules, stderr) {
  const { side, notation, thinkTime, evaluation } = moves[index];
  const hasLeft = !notation && index >= (departures.get(side)?.ply ?? Infinity);
  return [
    h("small", {}, `${index + 1}.`),
    sideMark(rules, side),
    notation ? h("bdi", { title: notation }, notation) : h("i", { class: "quiet" }, hasLeft ? "left" : "hidden"),
    h("samp", {}, stderr?.trimStart().split("\n", 1)[0].slice(0, 80)),
    ...(evaluation ? [h("small", { class: "evaluation", title: EVALUATION_TITLE }, formatEvaluation(evaluation))] : []),
    h("small", {}, !hasLeft && (thinkTime ? duration(secondsOf(thinkTime)) : "opening")),
  ];
}

/** @type {(list: HTMLElement) => number} */
const rowHeight = (list) => list.firstElementChild?.getBoundingClientRect().height || 1;

export class MoveList {
  /** @type {HTMLElement | undefined} */
  #list;
  /** The last of the history's jumps that the list has scrolled to. */
  #jumpsFollowed = -1;

  /**
   * The row to scroll to: the current move after a jump, and otherwise a new move if the list was at its end.
   * @type {(history: History) => number | undefined}
   */
  #rowToShow({ jumps, ply, isLatest }) {
    const list = this.#list;
    const isAtEnd = !list || list.scrollHeight - list.scrollTop - list.clientHeight < AT_END_TOLERANCE;
    return jumps !== this.#jumpsFollowed || (isAtEnd && isLatest) ? Math.max(ply - 1, 0) : undefined;
  }

  /** @param {HTMLElement} list @param {History} history @param {number} row */
  #scrollTo(list, { jumps, ply, pinnedPly = 0 }, row) {
    const height = rowHeight(list);
    list.scrollTop = Math.min(Math.max(list.scrollTop, (row + 1) * height - list.clientHeight), row * height);
    // The game's events may still be arriving, and not have reached the pinned move.
    if (ply >= pinnedPly) this.#jumpsFollowed = jumps;
  }

  /** @type {(history: History, rules: Look | undefined) => View} */
  view(history, rules) {
    const { record, ply, stepStart } = history;
    const count = record.moves.length;
    if (count === 0) return placeholder(record.finish ? "None was played." : "No moves yet.");

    const rowToShow = this.#rowToShow(history);
    const rowInSight = rowToShow ?? (this.#list ? this.#list.scrollTop / rowHeight(this.#list) : 0);
    const block = Math.floor(Math.min(rowInSight, count - 1) / BLOCK);
    const first = Math.max(block - 2, 0) * BLOCK;
    const end = Math.min((block + 3) * BLOCK, count);

    const written = stderrParts(record).filter(({ during }) => during === "move");
    const stderrByPly = new Map(written.map((part) => [part.ply, part.text]));
    const rows = Array.from({ length: end - first }, (_, offset) => {
      const index = first + offset;
      const content = rowContent(record, index, rules, stderrByPly.get(index + 1));
      const state = {
        "aria-current": index >= stepStart && index < ply && "step",
        tabindex: index + 1 === Math.max(ply, 1) ? 0 : -1,
      };
      const item = button(content, () => history.goTo(index + 1), state);
      return h("li", { key: index, "aria-posinset": index + 1, "aria-setsize": count }, item);
    });

    const after = (/** @type {HTMLElement} */ list) => {
      this.#list = list;
      list.style.setProperty("--rows-above", String(first));
      list.style.setProperty("--rows-below", String(count - end));
      if (rowToShow !== undefined) this.#scrollTo(list, history, rowToShow);
    };
    return h("ol", { class: "moves", after, onscroll: redraw }, rows);
  }
}
