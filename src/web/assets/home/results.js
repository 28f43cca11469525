// Finished games, the last to end first. The server streams updates to the first page; later pages are fetched once.

import { h } from "../lib/dom.js";
import { dateAndTime, describeEnding, formatPoints, seatsOf } from "../lib/format.js";
import { isInUse, redraw } from "../lib/render.js";
import { buildUrl, currentQuery } from "../lib/url.js";
import { card, cardHead, errorLine, linkedRow, pageLink, placeholder, player, table } from "../lib/widgets.js";
import { get } from "../net/calls.js";
import { describeError } from "../net/connection.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Outcome, Result, Results, Seat } from "../types.js" */
/** @import { Filter } from "./filter.js" */

// A search of a large store can take long.
const SEARCH_TIMEOUT_MS = 60000;

/** @type {(outcome: Outcome) => string} */
function score({ winner, draw, places = [] }) {
  if (places.length === 0) return "none";
  if (places.length === 1) {
    const [{ points }] = places;
    return points === undefined ? (winner ? "won" : "lost") : formatPoints(points);
  }
  if (places.length > 2) return winner ? "beat" : places.some(({ rank }) => rank === 1) ? "tied" : "lost";
  if (draw) return "½–½";
  if (!winner) return "0–0";
  return winner === "SIDE_X" ? "1–0" : "0–1";
}

/** @type {(result: Result) => View} */
function resultRow({ game, endTime }) {
  const { outcome } = game;
  const rankOf = (/** @type {Seat} */ seat) => outcome.places?.find(({ side }) => side === seat.side)?.rank ?? 0;
  const seats = seatsOf(game);
  if (seats.length > 2) seats.sort((one, other) => rankOf(one) - rankOf(other));
  const [first, ...others] = seats.map((seat) =>
    h("span", { class: seat.side === outcome.winner && "winner" }, player(seat)),
  );
  const [date, time] = dateAndTime(endTime);
  return linkedRow(`/games/${game.id}`, [
    first,
    h("b", {}, score(outcome)),
    others,
    h("span", { title: game.rules }, game.rules),
    h("span", { title: outcome.message }, describeEnding(outcome)),
    h("time", { datetime: endTime }, `${date}, ${time}`),
  ]);
}

export class ResultList {
  hasLoaded = false;
  #pageNumber = 1;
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
    this.#pageNumber = Number(page);
    this.#until = query.get("until") ?? "";
    this.#error = "";
    this.#shown = undefined;
    if (isNewFilter) this.#newest = undefined;
    this.#loading.abort();
    this.#loading = new AbortController();
    if (this.#pageNumber === 1) this.hasLoaded = true;
    else this.#load(new URLSearchParams([...filter, ["page", page], ["until", this.#until]]), this.#loading.signal);
  }

  /** @param {URLSearchParams} query @param {AbortSignal} signal */
  async #load(query, signal) {
    try {
      this.#shown = await get(buildUrl("/page/results", query), { signal, timeoutMs: SEARCH_TIMEOUT_MS });
    } catch (error) {
      if (!signal.aborted) this.#error = describeError(error);
    }
    this.hasLoaded = true;
    redraw();
  }

  /** @param {Filter} filter */
  #pager(filter) {
    const until = this.#pageNumber === 1 ? (this.#shown?.until ?? "") : this.#until;
    /** @type {(number: number) => string} */
    const linkTo = (number) => {
      const query = new URLSearchParams(filter.query);
      if (number > 1) {
        query.append("page", String(number));
        if (until) query.append("until", until);
      }
      return buildUrl("/", query);
    };
    return h(
      "nav",
      { class: "pager", "aria-label": "Pages of results" },
      pageLink("Newer", this.#pageNumber !== 1 && linkTo(this.#error ? 1 : this.#pageNumber - 1)),
      h("span", {}, `Page ${this.#pageNumber || "?"}`),
      pageLink("Older", Boolean(this.#shown?.hasMore) && linkTo(this.#pageNumber + 1)),
    );
  }

  /** @param {Filter} filter */
  #body(filter) {
    if (filter.error || this.#error) return errorLine(filter.error || this.#error);
    if (!this.#shown) return placeholder("Searching…");
    if (this.#shown.rows.length > 0) {
      const areAllPairs = this.#shown.rows.every(({ game }) => seatsOf(game).length === 2);
      const [first, others] = areAllPairs ? ["X", "O"] : ["Player", "Others"];
      return table([first, "Result", others, "Rules", "How", "Ended"], this.#shown.rows.map(resultRow), "results");
    }
    if (this.#pageNumber > 1) return placeholder("There are not so many results.");
    return placeholder(filter.isActive ? "No finished game matches this filter." : "No game has finished yet.");
  }

  /** @param {Filter} filter */
  view(filter) {
    if (this.#pageNumber === 1) {
      const isFrozen = this.#shown && isInUse(".results tbody");
      if (!isFrozen) this.#shown = this.#newest;
    }
    const isFrozen = this.#pageNumber === 1 && this.#shown?.until !== this.#newest?.until;
    const head = cardHead("Results", h("small", { class: "grow" }, isFrozen && "held still"), this.#pager(filter));
    return card("results-card", head, filter.view(), h("div", { class: "results-room" }, this.#body(filter)));
  }
}
