// Finished games, the last to end first. The first page is pushed, and the others stay as they are.

import { address, currentQuery } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { dateAndTime, howItEnded, seatsOf } from "../lib/format.js";
import { isInUse, redraw } from "../lib/screen.js";
import { card, cardHead, errorLine, linkedRow, pageLink, placeholder, player, table } from "../lib/widgets.js";
import { get } from "../net/calls.js";
import { describeError } from "../net/connection.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Outcome, Result, Results } from "../types.js" */
/** @import { Filter } from "./filter.js" */

// A search of a large store can take long.
const SEARCH_PATIENCE_MS = 60000;

/** @type {(outcome: Outcome) => string} */
function score({ winner, draw }) {
  if (draw) return "½–½";
  if (!winner) return "none";
  return winner === "SIDE_X" ? "1–0" : "0–1";
}

/** @type {(result: Result) => View} */
function resultRow({ game, endTime }) {
  const { outcome } = game;
  const [x, o] = seatsOf(game).map((seat) =>
    h("span", { class: seat.side === outcome.winner && "winner" }, player(seat)),
  );
  const [date, time] = dateAndTime(endTime);
  return linkedRow(`/games/${game.id}`, [
    x,
    h("b", {}, score(outcome)),
    o,
    h("span", { title: game.rules }, game.rules),
    h("span", { title: outcome.message }, howItEnded(outcome)),
    h("time", { datetime: endTime }, `${date}, ${time}`),
  ]);
}

export class ResultList {
  hasLoaded = false;
  #number = 1;
  #until = "";
  #error = "";
  #loading = new AbortController();
  /** @type {Results | undefined} */
  #newest;
  /** @type {Results | undefined} */
  #shown;

  /** @param {Results} results */
  setNewest(results) {
    this.#newest = results;
  }

  /** @param {URLSearchParams} filter @param {boolean} isNewFilter */
  readAddress(filter, isNewFilter) {
    const query = currentQuery();
    const page = query.get("page") || "1";
    this.#number = Number(page);
    this.#until = query.get("until") ?? "";
    this.#error = "";
    this.#shown = undefined;
    if (isNewFilter) this.#newest = undefined;
    this.#loading.abort();
    this.#loading = new AbortController();
    if (this.#number === 1) this.hasLoaded = true;
    else this.#load(new URLSearchParams([...filter, ["page", page], ["until", this.#until]]), this.#loading.signal);
  }

  /** @param {URLSearchParams} query @param {AbortSignal} signal */
  async #load(query, signal) {
    try {
      this.#shown = await get(address("/page/results", query), { signal, patience: SEARCH_PATIENCE_MS });
    } catch (error) {
      if (!signal.aborted) this.#error = describeError(error);
    }
    this.hasLoaded = true;
    redraw();
  }

  /** @param {Filter} filter */
  #pager(filter) {
    const until = this.#number === 1 ? (this.#shown?.until ?? "") : this.#until;
    /** @type {(number: number) => string} */
    const linkTo = (number) => {
      const place = Object.entries({ page: String(number), until }).filter(([, value]) => value && number > 1);
      return address("/", new URLSearchParams([...filter.query, ...place]));
    };
    return h(
      "nav",
      { class: "pager", "aria-label": "Pages of results" },
      pageLink("Newer", this.#number !== 1 && linkTo(this.#error ? 1 : this.#number - 1)),
      h("span", {}, `Page ${this.#number || "?"}`),
      pageLink("Older", Boolean(this.#shown?.hasMore) && linkTo(this.#number + 1)),
    );
  }

  /** @param {Filter} filter */
  #body(filter) {
    if (filter.error || this.#error) return errorLine(filter.error || this.#error);
    if (!this.#shown) return placeholder("Searching…");
    if (this.#shown.rows.length > 0) {
      return table(["X", "Result", "O", "Rules", "How", "Ended"], this.#shown.rows.map(resultRow), "results");
    }
    if (this.#number > 1) return placeholder("There are not so many results.");
    return placeholder(filter.isInForce ? "No finished game matches this filter." : "No game has finished yet.");
  }

  /** @param {Filter} filter */
  view(filter) {
    if (this.#number === 1 && !(this.#shown && isInUse(".results tbody"))) this.#shown = this.#newest;
    const isHeld = this.#number === 1 && this.#shown?.until !== this.#newest?.until;
    const head = cardHead("Results", h("small", { class: "grow" }, isHeld && "held still"), this.#pager(filter));
    return card("results-card", head, filter.view(), h("div", { class: "results-room" }, this.#body(filter)));
  }
}
