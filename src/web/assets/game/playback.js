// The timer that steps through a game by itself, and its speed.

import { redraw } from "../lib/render.js";

/** In moves a second. */
export const SPEEDS = [0.5, 1, 2, 5, 10, 50];
const DEFAULT_SPEED = 2;
const SHORTEST_TICK_MS = 40;

export class Playback {
  #speed = SPEEDS.find((speed) => speed === Number(localStorage.getItem("speed"))) ?? DEFAULT_SPEED;
  /** @type {number | undefined} */
  #timer;
  #advance;

  /** @param {(steps: number) => void} advance */
  constructor(advance) {
    this.#advance = advance;
  }

  get isRunning() {
    return this.#timer !== undefined;
  }

  get speed() {
    return this.#speed;
  }

  set speed(speed) {
    this.#speed = speed;
    localStorage.setItem("speed", String(speed));
    if (this.isRunning) this.start();
  }

  start() {
    this.stop();
    const stepsPerTick = Math.ceil((this.#speed * SHORTEST_TICK_MS) / 1000);
    const tick = () => {
      // Whoever has gone to another tab comes back to the same move.
      if (document.hidden) return;
      this.#advance(stepsPerTick);
      redraw();
    };
    this.#timer = setInterval(tick, (1000 * stepsPerTick) / this.#speed);
  }

  stop() {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
