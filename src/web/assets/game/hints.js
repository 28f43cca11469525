// What only the server can work out about a game. It is asked for again whenever the game moves on.

import { redraw } from "../lib/screen.js";
import { get, rest } from "../net/calls.js";

/** @import { Hints } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

const WAITING_POLL_MS = 1000;

export class HintSource {
  /** @type {Hints | undefined} */
  latest;
  #askedFor = "";
  #asking = new AbortController();

  /** @param {string} gameId @param {Record<string, string>} headers */
  constructor(gameId, headers) {
    this.url = `/page/hints/${gameId}`;
    this.headers = headers;
  }

  /** @param {GameRecord} record @param {boolean} isMyTurn */
  keepUpWith(record, isMyTurn) {
    const stage = [record.moves.length, record.isWaiting, Boolean(record.finish)].join();
    if (stage === this.#askedFor || !(isMyTurn || record.isWaiting || record.finish)) return;
    this.#askedFor = stage;
    this.#asking.abort();
    this.#asking = new AbortController();
    // A refusal that lasts ends the game's stream too, and is told there.
    this.#ask(record, this.#asking.signal).catch(() => {});
  }

  /** @param {GameRecord} record @param {AbortSignal} signal */
  async #ask(record, signal) {
    do {
      this.latest = await get(this.url, { headers: this.headers, signal });
      redraw();
      await rest(WAITING_POLL_MS);
    } while (record.isWaiting);
  }
}
