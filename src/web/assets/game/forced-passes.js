// Passes for a person who has no other move, so that the clock does not run out on them, and remembers why.

import { call } from "../net/calls.js";
import { fetchHints } from "./hints.js";

/** @import { Hints, Side } from "../types.js" */
/** @import { GameRecord } from "./record.js" */
/** @typedef {{ side: Side, ply: number, movesAgain: Side | undefined }} ForcedPass */

const POLL_MS = 1000;

export class ForcedPasses {
  /** @type {ForcedPass | undefined} */
  #latest;
  #isPolling = false;

  /** @param {string} gameId @param {Partial<Record<Side, string>>} tokens */
  constructor(gameId, tokens) {
    this.gameId = gameId;
    this.tokens = tokens;
  }

  /**
   * Sends the pass, if the hints for `side` call for one. The ply makes that idempotent.
   * @param {Side} side @param {Hints} hints
   */
  async sendIfDue(side, { ply, forcedPass }) {
    if (!forcedPass || ply === this.#latest?.ply) return;
    const movesAgain = forcedPass.movesAgain ? /** @type {Side} */ (`SIDE_${forcedPass.movesAgain}`) : undefined;
    this.#latest = { side, ply, movesAgain };
    const move = { gameId: this.gameId, seatToken: this.tokens[side], ply, move: "pass" };
    // If it is refused, the game has gone on without it, or the person still has the button.
    await call("SubmitMove", move).catch(() => {});
  }

  /**
   * The latest forced pass, until a person here moves again.
   * @param {GameRecord} record
   */
  toExplain({ moves }) {
    const pass = this.#latest;
    return pass && !moves.slice(pass.ply + 1).some(({ side }) => this.tokens[side]) ? pass : undefined;
  }

  /** A hidden tab has closed the game's stream, so it polls for as long as a pass may come before a choice does. */
  async pollWhileHidden() {
    if (this.#isPolling) return;
    this.#isPolling = true;
    // The game's stream gets the same refusal and shows it.
    while (document.hidden && (await this.#pollSeats().catch(() => false))) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    this.#isPolling = false;
  }

  /** Returns whether to go on. */
  async #pollSeats() {
    const seats = /** @type {[Side, string][]} */ (Object.entries(this.tokens));
    for (const [side, token] of seats) {
      const hints = await fetchHints(this.gameId, token);
      await this.sendIfDue(side, hints);
      if (!hints.forcedPass && !hints.mayHaveToPassNext) return false;
    }
    return seats.length > 0;
  }
}
