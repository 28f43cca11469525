// Tracks which position of a game is shown, as someone steps through it or plays it back.

import { currentQuery, replaceQuery } from "../lib/url.js";
import { Playback } from "./playback.js";

/** @import { GameRecord } from "./record.js" */

export class History {
  /**
   * The number of moves shown. Undefined shows the latest position.
   * @type {number | undefined}
   */
  pinnedPly;
  /** Counts the changes of position that the viewer asked for, as opposed to those that new moves cause. */
  jumps = 0;
  playback = new Playback((steps) => this.#advance(steps));
  #isSpectator;

  /** @param {GameRecord} record @param {boolean} isSpectator */
  constructor(record, isSpectator) {
    this.record = record;
    this.#isSpectator = isSpectator;
    const given = currentQuery().get("ply") ?? "";
    this.pinnedPly = /^\d+$/.test(given) ? Number(given) : undefined;
  }

  /** The number of steps shown. A ply within a step shows all of that step. */
  get step() {
    const { stepEnds } = this.record;
    const pinned = this.pinnedPly;
    const step = pinned === undefined ? -1 : stepEnds.findIndex((end) => end >= pinned);
    return step < 0 ? stepEnds.length - 1 : step;
  }

  /** @param {number} step */
  plyAfter(step) {
    return this.record.stepEnds[Math.max(step, 0)] ?? Infinity;
  }

  get ply() {
    return this.plyAfter(this.step);
  }

  /** The ply before the step that is shown. */
  get stepStart() {
    return this.plyAfter(this.step - 1);
  }

  get nextPly() {
    return this.plyAfter(this.step + 1);
  }

  get isLatest() {
    return this.ply === this.record.moves.length;
  }

  /** Whether the position moves on by itself: in a playback, or for a spectator who follows a running game. */
  get isPlaying() {
    return this.playback.isRunning || (this.#isSpectator && !this.record.finish && this.pinnedPly === undefined);
  }

  /** A player at the latest position cannot pause, since that would hide their turn while their clock runs. */
  get canToggle() {
    if (this.record.finish) return this.record.moves.length > 0;
    return this.#isSpectator || !this.isLatest;
  }

  /** Plays or pauses. At the end of a finished game, it plays from the start. */
  toggle() {
    if (!this.canToggle) return;
    if (this.isPlaying) {
      this.playback.stop();
      this.#pin(this.ply);
    } else if (this.isLatest && !this.record.finish) {
      this.#pin(undefined);
    } else {
      if (this.isLatest) this.#pin(0);
      this.playback.start();
    }
  }

  /**
   * Also ends a playback.
   * @param {number} ply
   */
  goTo(ply) {
    this.playback.stop();
    this.#show(ply);
  }

  /** @param {number} steps */
  #advance(steps) {
    this.#show(this.plyAfter(this.step + steps));
    if (this.isLatest) this.playback.stop();
  }

  /** @param {number} ply */
  #show(ply) {
    const lastStepStart = this.record.stepEnds.at(-2) ?? -1;
    this.#pin(ply <= lastStepStart ? Math.max(ply, 0) : undefined);
  }

  /** @param {number | undefined} ply */
  #pin(ply) {
    this.pinnedPly = ply;
    this.jumps++;
    replaceQuery(ply === undefined ? {} : { ply: String(ply) });
  }
}
