// Follows a game's events as one viewer sees them. In a hidden game, another viewer needs them all again.

import { markOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { buildUrl } from "../lib/url.js";
import { call } from "../net/calls.js";
import { Refusal } from "../net/connection.js";
import { markFinished, storeSeats } from "../net/seats.js";
import { follow } from "../net/stream.js";
import { GameRecord } from "./record.js";

/** @import { GameEvent, Side } from "../types.js" */

/**
 * The public has no side and no token.
 * @typedef {object} Viewer
 * @property {Side} [side] Whose view it is. While the game runs, this must be the token's side.
 * @property {string} [token] Following a game with a token joins its seat.
 */

export class GameFeed {
  /** @type {GameRecord | undefined} */
  record;
  #following = new AbortController();
  /** @type {(error: unknown) => void} */
  #fail = () => {};

  /** @param {string} gameId @param {Viewer} viewer */
  constructor(gameId, viewer) {
    this.gameId = gameId;
    /** The viewer that `record` is for. */
    this.shown = viewer;
    /** The viewer that was asked for last. It is shown once its events have caught up. */
    this.wanted = viewer;
    this.work = new Promise((_, reject) => {
      this.#fail = reject;
    });
    this.watchAs(viewer);
  }

  /** @param {Viewer} viewer */
  watchAs(viewer) {
    this.wanted = viewer;
    this.#following.abort();
    this.#following = new AbortController();
    this.#follow(viewer, this.#following.signal).catch((error) => this.#onRefusal(error));
  }

  /**
   * Joins a seat without showing its view.
   * @param {string} token
   */
  join(token) {
    const joined = new AbortController();
    const options = { headers: { "seat-token": token }, signal: joined.signal };
    follow(`/api/games/${this.gameId}/events`, () => joined.abort(), options).catch((error) => this.#onRefusal(error));
  }

  /** @param {Viewer} viewer @param {AbortSignal} signal */
  async #follow(viewer, signal) {
    const isReplay = Boolean(this.record?.finish);
    const query = new URLSearchParams(isReplay && viewer.side ? { view_as: markOf(viewer.side) } : {});
    const headers = viewer.token ? { "seat-token": viewer.token } : undefined;
    /** @type {GameRecord | undefined} */
    let record;
    const onMessage = (/** @type {{ event?: GameEvent }} */ { event }) => {
      if (event?.gameCreated) record = new GameRecord(event.gameCreated.game);
      if (!event || !record) return;
      record.apply(event);
      if (record.eventCount < (this.record?.eventCount ?? 0)) return;
      this.record = record;
      this.shown = viewer;
    };
    await follow(buildUrl(`/api/games/${this.gameId}/events`, query), onMessage, { headers, signal });
    if (signal.aborted) return;
    markFinished(this.gameId);
    if (isReplay || !record) return;
    // The moves that were secret are open now, and so are the evaluations.
    if (record.game.kind?.hidden) this.watchAs({ ...viewer });
    // Without its evaluations the game can still be shown.
    else if (record.mayLackEvaluations) await this.#fetchEvaluations(record, viewer, signal).catch(() => {});
  }

  /** @param {GameRecord} record @param {Viewer} viewer @param {AbortSignal} signal */
  async #fetchEvaluations(record, { token }, signal) {
    const { game } = await call("GetGame", { gameId: this.gameId, seatToken: token }, { signal });
    record.addEvaluations(game);
    redraw();
  }

  /** @param {unknown} error */
  #onRefusal(error) {
    const reason = error instanceof Refusal ? error.reason : "";
    // The server has a new secret, or it has been restored from a backup and knows less than this page.
    if (reason === "BAD_SEAT_TOKEN") storeSeats(this.gameId, {}, { isOver: true });
    if (reason === "BAD_SEAT_TOKEN" || reason === "SEQUENCE_OUT_OF_RANGE") location.reload();
    else this.#fail(error);
  }
}
