// Knows which players are the server's bots, and their ratings, so that a name can link to its bot.

import { playerName } from "../game/names.js";
import { anyBotPath, botPath } from "../ladder/paths.js";
import { pointsText, ranksByPoints } from "../ladder/summary.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { call, waitToPoll } from "../net/calls.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Game, Ladder, LadderStanding, RulesInfo, Seat } from "../types.js" */
/** @typedef {{ ladder: Ladder, standing: LadderStanding }} Membership */

// A rating beside a name need not be fresh, and each ladder takes a call.
const POLL_MS = 20000;
const MAX_LADDERS = 16;

/**
 * The rating, or the mean points. Empty before the bot's first game.
 * @type {(membership: Membership) => string}
 */
export function shortRating({ ladder, standing }) {
  const { rating = 0, meanPoints, lastGameTime, isDisqualified } = standing;
  if (!lastGameTime || isDisqualified) return "";
  if (ranksByPoints(ladder)) return meanPoints === undefined ? "" : pointsText(meanPoints);
  return ladder.playersPerGame === 1 ? "" : String(Math.round(rating));
}

export class BotDirectory {
  /** @type {Set<string>} */
  #bots = new Set();
  /** @type {Map<string, { ladder: Ladder, byBot: Map<string, LadderStanding> }>} */
  #ladders = new Map();

  /** Every bot that the server lists, or that has a place on a ladder. */
  get names() {
    return [...this.#bots, ...[...this.#ladders.values()].flatMap(({ byBot }) => [...byBot.keys()])];
  }

  /** @param {string[]} names */
  setBots(names) {
    this.#bots = new Set(names);
  }

  /** @param {Ladder} ladder With its standings. */
  setLadder(ladder) {
    if (this.#ladders.get(ladder.name)?.ladder === ladder) return;
    const byBot = new Map(ladder.standings?.map((standing) => [standing.bot, standing]));
    this.#ladders.set(ladder.name, { ladder, byBot });
  }

  /**
   * For a page that has one bot's standing more often than the whole ladder's.
   * @param {string} ladder @param {LadderStanding} standing
   */
  setStanding(ladder, standing) {
    this.#ladders.get(ladder)?.byBot.set(standing.bot, standing);
  }

  /**
   * Keeps the ratings on these ladders up to date. A page does without any that are refused.
   * @param {string[]} ladderNames
   */
  async poll(ladderNames) {
    while (ladderNames.length > 0) {
      for (const name of ladderNames.slice(0, MAX_LADDERS)) {
        const reply = await call("GetLadder", { name }, { pausesWhileHidden: true }).catch(() => undefined);
        if (reply) this.setLadder(reply.ladder);
      }
      redraw();
      await waitToPoll(POLL_MS);
    }
  }

  /** @type {(bot: string) => Membership[]} */
  membershipsOf(bot) {
    return [...this.#ladders.values()].flatMap(({ ladder, byBot }) => {
      const standing = byBot.get(bot);
      return standing ? [{ ladder, standing }] : [];
    });
  }

  /**
   * Only a ladder's game shows ratings, since a rating says nothing of other games.
   * @type {(seat: Seat, game: Game, rules: RulesInfo | undefined) => View}
   */
  player(seat, game, rules) {
    const { bot } = seat;
    if (!bot || !(game.ladder || this.#bots.has(bot))) return playerName(rules, seat);
    const membership = this.membershipsOf(bot).find(({ ladder }) => ladder.name === game.ladder);
    const rating = membership && shortRating(membership);
    const href = game.ladder ? botPath(game.ladder, bot) : anyBotPath(bot);
    return h(
      "span",
      {},
      h("a", { class: "to-bot", href, tabindex: -1 }, playerName(rules, seat)),
      rating && h("small", { class: "rating" }, ` ${rating}`),
    );
  }
}
