// Fetches what only the server can work out about a game, such as its legal moves, whenever the game changes.

import { redraw } from "../lib/render.js";
import { get, waitToPoll } from "../net/calls.js";

/** @import { Hints } from "../types.js" */
/** @import { GameRecord, OpenTurn } from "./record.js" */

const WAITING_POLL_MS = 1000;

/** @type {(gameId: string, token: string | undefined, signal?: AbortSignal) => Promise<Hints>} */
export const fetchHints = (gameId, token, signal) =>
  get(`/page/hints/${gameId}`, { headers: token ? { "seat-token": token } : {}, signal });

export class HintsFetcher {
  /** @type {Hints | undefined} */
  latest;
  #fetchedFor = "";
  #request = new AbortController();

  /**
   * `turn` is the one that is played on this page, and `token` is then its seat's.
   * @param {GameRecord} record @param {OpenTurn | undefined} turn @param {string | undefined} token
   */
  update(record, turn, token) {
    const stage = [turn && (turn.ply ?? 0), record.isWaiting, Boolean(record.finish)].join();
    const needsHints = turn || record.isWaiting || record.finish;
    if (stage === this.#fetchedFor) return;

    this.#fetchedFor = stage;
    this.#request.abort();
    this.#request = new AbortController();
    // These may have been another seat's.
    this.latest = undefined;
    // The error is ignored, since the game's stream gets the same refusal and shows it.
    if (needsHints) this.#fetch(record, token, this.#request.signal).catch(() => {});
  }

  /** @param {GameRecord} record @param {string | undefined} token @param {AbortSignal} signal */
  async #fetch(record, token, signal) {
    do {
      const hints = await fetchHints(record.game.id, token, signal);
      signal.throwIfAborted();
      this.latest = hints;
      redraw();
      await waitToPoll(WAITING_POLL_MS);
    } while (record.isWaiting);
  }
}
