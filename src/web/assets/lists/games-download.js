// Saves the finished games that match a filter, with their moves, as JSON Lines.

import { h } from "../lib/dom.js";
import { download } from "../lib/download.js";
import { countWithNoun, seatsOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { button, errorLine } from "../lib/widgets.js";
import { call } from "../net/calls.js";
import { describeError } from "../net/connection.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Game } from "../types.js" */

// The file is put together in memory, so it has a bound.
const MAX_GAMES = 5000;
const MAX_MEGABYTES = 50;
const PAGE_SIZE = 250;
const PAGE_TIMEOUT_MS = 30000;

const BOUND = `JSON Lines: the latest ${countWithNoun(MAX_GAMES, "game")} with their moves, up to ${MAX_MEGABYTES} MB.`;

/** @type {(filter: Record<string, string>) => object} */
function toGameFilter({ bot, ladder, "label.tournament": tournament }) {
  return { bot, ladder, labels: tournament ? { tournament } : undefined };
}

/**
 * Such a file gets passed on, so it leaves out what the bots wrote to stderr.
 * @type {(game: Game) => string}
 */
function toLine(game) {
  for (const seat of seatsOf(game)) Object.assign(seat, { stderrTail: undefined, stderrTurns: undefined });
  return `${JSON.stringify(game)}\n`;
}

export class GamesDownload {
  #isBusy = false;
  #note = BOUND;
  #error = "";

  /** @param {Record<string, string>} filter */
  constructor(filter) {
    this.filter = toGameFilter(filter);
  }

  /** The lines, oldest first, and whether a bound has left older games out. */
  async #fetchLines() {
    const request = { filter: this.filter, state: "GAME_STATE_FINISHED", withMoves: true, pageSize: PAGE_SIZE };
    const lines = [];
    let bytes = 0;
    let pageToken = "";
    do {
      const page = await call("ListGames", { ...request, pageToken }, { timeoutMs: PAGE_TIMEOUT_MS });
      for (const line of (page.games ?? []).map(toLine)) {
        bytes += new TextEncoder().encode(line).length;
        if (lines.length === MAX_GAMES || bytes > MAX_MEGABYTES * 1e6) return { lines: lines.reverse(), isCut: true };
        lines.push(line);
      }
      pageToken = page.nextPageToken;
      this.#note = `Fetched ${countWithNoun(lines.length, "game")}…`;
      redraw();
    } while (pageToken);
    return { lines: lines.reverse(), isCut: false };
  }

  /** @param {string} name */
  async #save(name) {
    this.#isBusy = true;
    this.#error = "";
    try {
      const { lines, isCut } = await this.#fetchLines();
      download(`${name}-games.jsonl`, lines.join(""));
      const count = countWithNoun(lines.length, "game");
      this.#note = isCut ? `Saved the latest ${count}. The command “referee export” saves all.` : `Saved ${count}.`;
    } catch (error) {
      this.#note = BOUND;
      this.#error = describeError(error);
    }
    this.#isBusy = false;
    redraw();
  }

  /** @type {(name: string) => View} */
  view(name) {
    return h(
      "div",
      { class: "download" },
      button("Download games", !this.#isBusy && (() => this.#save(name)), { class: "small" }),
      h("small", { role: "status" }, this.#note),
      errorLine(this.#error),
    );
  }
}
