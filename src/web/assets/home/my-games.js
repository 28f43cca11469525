// The unfinished games in which this browser holds a seat. A row stays until the page is left, so none moves.

import { h } from "../lib/dom.js";
import { seatsOf } from "../lib/format.js";
import { redraw } from "../lib/screen.js";
import { card, cardHead, player } from "../lib/widgets.js";
import { call, rest } from "../net/calls.js";
import { holdings, latestToken, noteEnd } from "../net/seats.js";

/** @import { Tokens } from "../net/seats.js" */
/** @import { Game } from "../types.js" */
/** @typedef {{ game: Game, tokens: Tokens }} Mine */

const POLL_MS = 2000;

/**
 * Undefined if the server no longer has it for this browser.
 * @type {(gameId: string, tokens: Tokens) => Promise<Game | undefined>}
 */
async function fetchGame(gameId, tokens) {
  const request = { gameId, seatToken: latestToken(tokens) };
  const { game, reason } = await call("GetGame", request).catch((refusal) => refusal);
  if (game?.outcome || ["GAME_NOT_FOUND", "BAD_SEAT_TOKEN"].includes(reason)) noteEnd(gameId);
  return game;
}

/** @type {(mine: Mine) => [text: string, isUrgent: boolean]} */
function stateOf({ game, tokens }) {
  if (game.state === "GAME_STATE_FINISHED") return ["Finished", false];
  if (!game.currentTurn) return ["Waiting to start", false];
  return tokens[game.currentTurn.side] ? ["Your move", true] : ["Their move", false];
}

export class MyGames {
  /** @type {Mine[]} */
  #games = [];

  async load() {
    const open = holdings().filter(([, , notes]) => !notes?.isOver);
    const found = open.map(async ([id, tokens]) => {
      const game = await fetchGame(id, tokens);
      return game && !game.outcome ? [{ game, tokens }] : [];
    });
    this.#games = (await Promise.all(found)).flat();
    this.#keepUp();
  }

  async #keepUp() {
    const unfinished = () => this.#games.filter(({ game }) => game.state !== "GAME_STATE_FINISHED");
    while (unfinished().length > 0) {
      await rest(POLL_MS);
      for (const mine of unfinished()) {
        mine.game = (await fetchGame(mine.game.id, mine.tokens)) ?? { ...mine.game, state: "GAME_STATE_FINISHED" };
      }
      redraw();
    }
  }

  view() {
    const links = this.#games.map((mine) => {
      const [state, isUrgent] = stateOf(mine);
      return h(
        "a",
        { key: mine.game.id, href: `/games/${mine.game.id}` },
        seatsOf(mine.game).map(player),
        h("small", {}, mine.game.rules),
        h("span", { class: isUrgent ? "badge urgent" : "badge" }, state),
      );
    });
    return links.length > 0 && card("mine", cardHead("Your games"), h("div", { class: "tiles" }, links));
  }
}
