// Tracks which position is shown. Draws the controls that step through the game, and the list of its moves.

import { h, isPlainKey } from "../lib/dom.js";
import { duration, formatEvaluation, markOf, secondsOf } from "../lib/format.js";
import { currentQuery, replaceQuery } from "../lib/url.js";
import { button, card, cardHead, placeholder } from "../lib/widgets.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Move } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

// In pixels. The list scrolls to a new move only if it was within this distance of its end.
const AT_END_TOLERANCE = 8;

const EVALUATION_TITLE = "The mover's own score, and the depth of its search";

export class History {
  /**
   * The number of moves shown. Undefined shows the latest position.
   * @type {number | undefined}
   */
  #pinnedPly;
  #isStepping = true;
  /** @type {HTMLElement | undefined} */
  #list;

  /** @param {GameRecord} record */
  constructor(record) {
    this.record = record;
    const given = currentQuery().get("ply") ?? "";
    this.#pinnedPly = /^\d+$/.test(given) ? Number(given) : undefined;
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** The number of steps shown. A ply within a step shows all of that step. */
  get #step() {
    const { stepEnds } = this.record;
    const pinned = this.#pinnedPly;
    const step = pinned === undefined ? -1 : stepEnds.findIndex((end) => end >= pinned);
    return step < 0 ? stepEnds.length - 1 : step;
  }

  /** @param {number} step */
  #plyAfter(step) {
    return this.record.stepEnds[Math.max(step, 0)] ?? Infinity;
  }

  get ply() {
    return this.#plyAfter(this.#step);
  }

  /** The ply before the step that is shown. */
  get stepStart() {
    return this.#plyAfter(this.#step - 1);
  }

  get #nextPly() {
    return this.#plyAfter(this.#step + 1);
  }

  get isLatest() {
    return this.ply === this.record.moves.length;
  }

  /** @param {number} ply */
  goTo(ply) {
    const lastStepStart = this.record.stepEnds.at(-2) ?? -1;
    this.#pinnedPly = ply <= lastStepStart ? Math.max(ply, 0) : undefined;
    this.#isStepping = true;
    replaceQuery(this.#pinnedPly === undefined ? {} : { ply: String(this.#pinnedPly) });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowLeft: this.stepStart, ArrowRight: this.#nextPly, Home: 0, End: Infinity };
    const ply = steps[event.key];
    if (ply === undefined || !isPlainKey(event)) return;
    event.preventDefault();
    this.goTo(ply);
  }

  controls() {
    /** @type {(text: string, name: string, ply: number, canGo: boolean) => View} */
    const step = (text, name, ply, canGo) => button(text, canGo && (() => this.goTo(ply)), { "aria-label": name });
    const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
      this.goTo(this.#plyAfter(target.valueAsNumber));
    return h(
      "nav",
      { class: "steps", "aria-label": "History" },
      step("«", "First move", 0, this.ply > 0),
      step("‹", "Previous move", this.stepStart, this.ply > 0),
      h("input", {
        type: "range",
        min: 0,
        max: this.record.stepEnds.length - 1,
        value: this.#step,
        "aria-label": "Move",
        oninput,
      }),
      step("›", "Next move", this.#nextPly, !this.isLatest),
      step("»", "Latest move", Infinity, !this.isLatest),
    );
  }

  /** @param {Move} move @param {number} index @param {number} stepStart @param {number} ply */
  #moveItem({ side, notation, thinkTime, evaluation }, index, stepStart, ply) {
    const hasLeft = !notation && index >= (this.record.departures.get(side)?.ply ?? Infinity);
    const content = [
      h("small", {}, `${index + 1}.`),
      h("b", { class: `mark ${markOf(side)}` }, markOf(side)),
      notation ? h("bdi", { title: notation }, notation) : h("i", { class: "quiet" }, hasLeft ? "left" : "hidden"),
      evaluation && h("small", { class: "evaluation", title: EVALUATION_TITLE }, formatEvaluation(evaluation)),
      h("small", {}, !hasLeft && (thinkTime ? duration(secondsOf(thinkTime)) : "opening")),
    ];
    const state = {
      "aria-current": index >= stepStart && index < ply && "step",
      tabindex: index + 1 === Math.max(ply, 1) ? 0 : -1,
    };
    const item = button(content, () => this.goTo(index + 1), state);
    return h("li", {}, item);
  }

  /**
   * After a step, scrolls the current move into view. Otherwise scrolls only a list that was at its end.
   * @param {HTMLElement} list @param {boolean} wasAtEnd
   */
  #scroll(list, wasAtEnd) {
    this.#list = list;
    const current = list.children[Math.max(this.ply - 1, 0)];
    if (this.#isStepping && current instanceof HTMLElement) {
      const lowest = current.offsetTop + current.offsetHeight - list.clientHeight;
      list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), current.offsetTop);
      // Keep stepping while the game's events are still arriving and have not reached the pinned move.
      this.#isStepping = this.ply < (this.#pinnedPly ?? 0);
    } else if (wasAtEnd && this.isLatest) {
      list.scrollTop = list.scrollHeight;
    }
  }

  movesCard() {
    const list = this.#list;
    const wasAtEnd = !list || list.scrollHeight - list.scrollTop - list.clientHeight < AT_END_TOLERANCE;
    const after = (/** @type {HTMLElement} */ list) => this.#scroll(list, wasAtEnd);
    const { stepStart, ply } = this;
    const items = this.record.moves.map((move, index) => this.#moveItem(move, index, stepStart, ply));
    const moves =
      items.length > 0
        ? h("ol", { class: "moves", after }, items)
        : placeholder(this.record.finish ? "None was played." : "No moves yet.");
    return card("moves-card", cardHead("Moves"), moves);
  }
}
