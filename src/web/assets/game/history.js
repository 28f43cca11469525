// Which position is on show, the controls that step through the game, and the list of its moves.

import { currentQuery, replaceQuery } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { duration, markOf, secondsOf } from "../lib/format.js";
import { button, card, cardHead, placeholder } from "../lib/widgets.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Move } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

// In pixels. A reader who is further from the end of the list is left there.
const NEAR_THE_END = 8;

export class History {
  /**
   * The number of moves on show. Undefined follows the game.
   * @type {number | undefined}
   */
  #pinned;
  #isStepping = true;
  /** @type {HTMLElement | undefined} */
  #list;

  /** @param {GameRecord} record */
  constructor(record) {
    this.record = record;
    const given = currentQuery().get("ply") ?? "";
    this.#pinned = /^\d+$/.test(given) ? Number(given) : undefined;
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  get ply() {
    return Math.min(this.#pinned ?? Infinity, this.record.moves.length);
  }

  get isLatest() {
    return this.ply === this.record.moves.length;
  }

  /** @param {number} ply */
  goTo(ply) {
    this.#pinned = ply < this.record.moves.length ? Math.max(ply, 0) : undefined;
    this.#isStepping = true;
    replaceQuery(this.#pinned === undefined ? {} : { ply: String(this.#pinned) });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowLeft: this.ply - 1, ArrowRight: this.ply + 1, Home: 0, End: Infinity };
    const ply = steps[event.key];
    const isForAnother =
      event.defaultPrevented || (event.target instanceof Element && event.target.matches("input, pre"));
    if (ply === undefined || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || isForAnother) return;
    event.preventDefault();
    this.goTo(ply);
  }

  controls() {
    /** @type {(text: string, name: string, ply: number, canGo: boolean) => View} */
    const step = (text, name, ply, canGo) => button(text, canGo && (() => this.goTo(ply)), { "aria-label": name });
    const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => this.goTo(target.valueAsNumber);
    return h(
      "nav",
      { class: "steps", "aria-label": "History" },
      step("«", "First move", 0, this.ply > 0),
      step("‹", "Previous move", this.ply - 1, this.ply > 0),
      h("input", {
        type: "range",
        min: 0,
        max: this.record.moves.length,
        value: this.ply,
        "aria-label": "Move",
        oninput,
      }),
      step("›", "Next move", this.ply + 1, !this.isLatest),
      step("»", "Latest move", Infinity, !this.isLatest),
    );
  }

  /** @param {Move} move @param {number} index */
  #moveItem({ side, notation, thinkTime }, index) {
    const content = [
      h("small", {}, `${index + 1}.`),
      h("b", { class: `mark ${markOf(side)}` }, markOf(side)),
      notation,
      h("small", {}, thinkTime ? duration(secondsOf(thinkTime)) : "opening"),
    ];
    const state = {
      "aria-current": index + 1 === this.ply && "step",
      tabindex: index + 1 === Math.max(this.ply, 1) ? 0 : -1,
    };
    const item = button(content, () => this.goTo(index + 1), state);
    return h("li", {}, item);
  }

  /**
   * A step brings its move into sight. Otherwise the list moves only for a reader who is at its end.
   * @param {HTMLElement} list @param {boolean} wasAtEnd
   */
  #scroll(list, wasAtEnd) {
    this.#list = list;
    const current = list.children[Math.max(this.ply - 1, 0)];
    if (this.#isStepping && current instanceof HTMLElement) {
      const lowest = current.offsetTop + current.offsetHeight - list.clientHeight;
      list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), current.offsetTop);
      // A game that is still being replayed has not come to that move yet.
      this.#isStepping = this.ply < (this.#pinned ?? 0);
    } else if (wasAtEnd && this.isLatest) {
      list.scrollTop = list.scrollHeight;
    }
  }

  movesCard() {
    const list = this.#list;
    const wasAtEnd = !list || list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_THE_END;
    const after = (/** @type {HTMLElement} */ list) => this.#scroll(list, wasAtEnd);
    const items = this.record.moves.map((move, index) => this.#moveItem(move, index));
    const moves =
      items.length > 0
        ? h("ol", { class: "moves", after }, items)
        : placeholder(this.record.finish ? "None was played." : "No moves yet.");
    return card("moves-card", cardHead("Moves"), moves);
  }
}
