// The games of one ladder, tournament or bot: a strip of boards, and the latest results.

import { gameCard } from "../home/live.js";
import { h } from "../lib/dom.js";
import { describeEnding } from "../lib/format.js";
import { isInUse, redraw } from "../lib/render.js";
import { buildUrl } from "../lib/url.js";
import { card, cardHead, errorLine, placeholder } from "../lib/widgets.js";
import { get } from "../net/calls.js";
import { describeError } from "../net/connection.js";
import { follow } from "../net/stream.js";
import { GamesDownload } from "./games-download.js";
import { resultsTable, score } from "./results-table.js";

/** @import { BotDirectory } from "../bot/directory.js" */
/** @import { Bot, Game, LiveGame, Overview, Result, RulesInfo } from "../types.js" */

// While fewer games than this are in play, the latest finished ones fill the strip.
const MIN_BOARDS = 6;
const RESULTS_SHOWN = 10;
// A search of a large store can take long.
const SEARCH_TIMEOUT_MS = 60000;

/** @type {(game: Game) => import("../lib/dom.js").Child} */
function caption({ outcome, state }) {
  if (outcome) return `${score(outcome)} · ${describeEnding(outcome)}`;
  return state === "GAME_STATE_WAITING" ? "Waiting" : h("b", { class: "present" }, "● Live");
}

/** An error stays within these cards, so that the rest of the page keeps working. */
export class GameLists {
  /**
   * The server's bots, once the stream has sent them.
   * @type {Bot[] | undefined}
   */
  bots;
  /** @type {LiveGame[]} */
  #live = [];
  /** @type {Result[] | undefined} */
  #results;
  /** @type {LiveGame[]} */
  #boardsShown = [];
  /** @type {Result[]} */
  #resultsShown = [];
  /** @type {AbortController | undefined} */
  #following;
  #isFinished = false;
  #error = "";
  #download;

  /**
   * @param {Record<string, string>} filter As in the home page's URL.
   * @param {RulesInfo[]} allRules
   * @param {BotDirectory} directory
   */
  constructor(filter, allRules, directory) {
    this.filter = filter;
    this.allRules = allRules;
    this.directory = directory;
    this.#download = new GamesDownload(filter);
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#error = describeError(error);
    redraw();
  }

  /** Opens the stream, unless that has been done. All pages with one filter share its work on the server. */
  follow() {
    if (this.#following) return;
    this.#following = new AbortController();
    /** @type {(overview: Overview) => void} */
    const onMessage = ({ bots, live, results }) => {
      this.bots = bots;
      this.directory.setBots(bots.map(({ name }) => name));
      this.#live = live;
      this.#results = results.rows;
    };
    const { signal } = this.#following;
    follow(buildUrl("/page/overview", this.filter), onMessage, { signal }).catch((error) => this.#fail(error));
  }

  /** For when no more games will come: closes the stream, and loads the last results. */
  async finish() {
    this.#isFinished = true;
    this.#following?.abort();
    try {
      const { rows } = await get(buildUrl("/page/results", this.filter), { timeoutMs: SEARCH_TIMEOUT_MS });
      this.#live = [];
      this.#results = rows;
      redraw();
    } catch (error) {
      this.#fail(error);
    }
  }

  failure() {
    return this.#error && card("narrow", errorLine(this.#error));
  }

  boardsCard() {
    const liveIds = new Set(this.#live.map(({ game }) => game.id));
    const ended = (this.#results ?? []).filter(({ game }) => game.board && !liveIds.has(game.id));
    const all = [...this.#live, ...ended.map(({ game }) => ({ game, awaited: [] }))];
    // Under the pointer each board keeps its place, and still shows its game's latest move.
    this.#boardsShown = isInUse(".strip a")
      ? this.#boardsShown.map((shown) => all.find(({ game }) => game.id === shown.game.id) ?? shown)
      : all.slice(0, Math.max(this.#live.length, MIN_BOARDS));
    const cards = this.#boardsShown.map((entry) => gameCard(entry, this.allRules, caption(entry.game)));
    const none = placeholder(this.#results ? "No game has been played yet." : this.#error || "Loading…");
    const title = this.#isFinished ? "Last games" : "Live and latest games";
    return card("live-card", cardHead(title), h("div", { class: "strip" }, cards, cards.length === 0 && none));
  }

  /** @param {string} name What the games are of, for the name of the file that they are saved in. */
  recentCard(name) {
    const latest = this.#results?.slice(0, RESULTS_SHOWN) ?? [];
    if (!isInUse(".results tbody")) this.#resultsShown = latest;
    const shown = this.#resultsShown;
    const isFrozen = shown[0]?.game.id !== latest[0]?.game.id;
    const seeAll = h("a", { href: buildUrl("/", this.filter) }, "See all");
    const isOneGame = Object.keys(this.filter).some((key) => key !== "bot");
    return card(
      isOneGame ? "recent one-game" : "recent",
      cardHead("Recent games", h("small", { class: "grow" }, isFrozen && "held still"), seeAll),
      errorLine(this.#error),
      shown.length > 0
        ? [resultsTable(shown, this.allRules, this.directory), this.#download.view(name)]
        : placeholder(this.#results && "No game has finished yet."),
    );
  }
}
