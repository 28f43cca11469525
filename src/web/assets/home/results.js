// Finished games, the last to end first. The server streams updates to the first page; later pages are fetched once.

import { h } from "../lib/dom.js";
import { isInUse, redraw } from "../lib/render.js";
import { buildUrl, currentQuery } from "../lib/url.js";
import { card, cardHead, errorLine, pageLink, placeholder } from "../lib/widgets.js";
import { resultsTable } from "../lists/results-table.js";
import { get } from "../net/calls.js";
import { describeError } from "../net/connection.js";

/** @import { BotDirectory } from "../bot/directory.js" */
/** @import { Results, RulesInfo } from "../types.js" */
/** @import { Filter } from "./filter.js" */

// A search of a large store can take long.
const SEARCH_TIMEOUT_MS = 60000;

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

  /** @param {RulesInfo[]} allRules @param {BotDirectory} directory */
  constructor(allRules, directory) {
    this.allRules = allRules;
    this.directory = directory;
  }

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
      const query = new URLSearchParams(filter.address);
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
    if (this.#shown.rows.length > 0) return resultsTable(this.#shown.rows, this.allRules, this.directory);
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
