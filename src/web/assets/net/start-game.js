// What the forms that start a game share.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { errorLine } from "../lib/widgets.js";
import { describeError } from "./connection.js";

/** @import { Child, View } from "../lib/dom.js" */

/** `crypto.randomUUID` is missing from pages that are served without TLS. */
export const newRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Accepts a decimal comma. `what` names the field in the error.
 * @type {(typed: string, what: string) => string}
 */
export function parseMoveTimeout(typed, what) {
  const seconds = Number(typed.replace(/^(\d*),(\d\d?)$/, "$1.$2"));
  if (!(seconds >= 0.001 && seconds < 1e9)) throw new Error(`${what} must be a number from 0.001, such as 30 or 0.5`);
  return `${seconds.toFixed(3)}s`;
}

/** Starts one game, however often the form is sent, and opens its page. */
export class GameStarter {
  #isStarting = false;
  #error = "";

  constructor() {
    // Back may restore this page from the browser's cache, with the form still busy.
    addEventListener("pageshow", ({ persisted }) => {
      if (persisted) location.reload();
    });
  }

  /** @param {Event} event @param {() => Promise<string>} start */
  async #submit(event, start) {
    event.preventDefault();
    if (this.#isStarting) return;
    this.#isStarting = true;
    this.#error = "";
    try {
      location.assign(`/games/${await start()}`);
    } catch (error) {
      this.#isStarting = false;
      this.#error = describeError(error);
      redraw();
    }
  }

  /**
   * `start` creates the game, and returns its id.
   * @type {(label: string, start: () => Promise<string>, ...fields: Child[]) => View}
   */
  form(label, start, ...fields) {
    return h(
      "form",
      { class: "stacked", onsubmit: (/** @type {Event} */ event) => this.#submit(event, start) },
      fields,
      h("button", { class: "primary", "aria-busy": String(this.#isStarting) }, this.#isStarting ? "Starting…" : label),
      errorLine(this.#error),
    );
  }
}
