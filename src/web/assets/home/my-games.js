// The unfinished games in which this browser holds a seat. A row stays until the page is left, so no row moves.

import { h } from "../lib/dom.js";
import { gameTitle, seatsOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { card, cardHead, playerList } from "../lib/widgets.js";
import { call, waitToPoll } from "../net/calls.js";
import { allStoredSeats, latestToken, markFinished } from "../net/seats.js";

/** @import { Tokens } from "../net/seats.js" */
/** @import { Game, RulesInfo } from "../types.js" */
/** @typedef {{ game: Game, tokens: Tokens }} MyGame */

const POLL_MS = 2000;

/**
 * Returns undefined if the server no longer has the game, or no longer accepts the token.
 * @type {(gameId: string, tokens: Tokens) => Promise<Game | undefined>}
 */
async function fetchGame(gameId, tokens) {
  const request = { gameId, seatToken: latestToken(tokens) };
  // The result is the response, which has `game`, or else the refusal, which has `reason`.
  const { game, reason } = await call("GetGame", request).catch((refusal) => refusal);
  if (game?.outcome || ["GAME_NOT_FOUND", "BAD_SEAT_TOKEN"].includes(reason)) markFinished(gameId);
  return game;
}

/** @type {(entry: MyGame) => [text: string, isUrgent: boolean]} */
function stateOf({ game, tokens }) {
  if (game.state === "GAME_STATE_FINISHED") return ["Finished", false];
  if (game.state === "GAME_STATE_WAITING") return ["Waiting to start", false];
  const leavers = (game.departures ?? []).map(({ side }) => side);
  if (seatsOf(game).every(({ side }) => !tokens[side] || leavers.includes(side))) return ["You have left", false];
  const turns = [game.currentTurn ?? [], game.moreTurns ?? []].flat();
  return turns.some(({ side }) => tokens[side]) ? ["Your move", true] : ["Their move", false];
}

export class MyGames {
  /** @type {MyGame[]} */
  #games = [];

  async load() {
    const open = allStoredSeats().filter(([, , notes]) => !notes?.isOver);
    const found = open.map(async ([id, tokens]) => {
      const game = await fetchGame(id, tokens);
      return game && !game.outcome ? [{ game, tokens }] : [];
    });
    this.#games = (await Promise.all(found)).flat();
    this.#poll();
  }

  async #poll() {
    const unfinished = () => this.#games.filter(({ game }) => game.state !== "GAME_STATE_FINISHED");
    while (unfinished().length > 0) {
      await waitToPoll(POLL_MS);
      for (const entry of unfinished()) {
        entry.game = (await fetchGame(entry.game.id, entry.tokens)) ?? { ...entry.game, state: "GAME_STATE_FINISHED" };
      }
      redraw();
    }
  }

  /** @param {RulesInfo[]} allRules */
  view(allRules = []) {
    const links = this.#games.map((entry) => {
      const [state, isUrgent] = stateOf(entry);
      return h(
        "a",
        { key: entry.game.id, href: `/games/${entry.game.id}` },
        playerList(seatsOf(entry.game)),
        h("small", {}, gameTitle(allRules, entry.game.rules)),
        h("span", { class: isUrgent ? "badge urgent" : "badge" }, state),
      );
    });
    return links.length > 0 && card("mine", cardHead("Your games"), h("div", { class: "tiles" }, links));
  }
}
