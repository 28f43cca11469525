// Buttons that change something on the server. One whose change cannot be undone asks first.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { button, errorLine } from "../lib/widgets.js";
import { call } from "../net/calls.js";
import { describeError } from "../net/connection.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Session } from "../types.js" */

// A change may wait for the store, and a repeat of a call that makes a key would be refused.
const TIMEOUT_MS = 30000;

/**
 * On a server with no keys nobody is signed in, so a visitor gets no such buttons.
 * @type {(session: Session) => boolean}
 */
export const isHost = ({ role }) => role === "organizer";

/** @type {(method: string, message: object) => Promise<any>} */
export const change = (method, message) => call(method, message, { timeoutMs: TIMEOUT_MS, failsOnAnyRefusal: true });

/** One at a time is asked about, or under way. */
export class HostActions {
  #asking = "";
  #running = "";
  #failure = { id: "", text: "" };

  /** @param {string} id @param {() => Promise<unknown>} action */
  async run(id, action) {
    if (this.#running) return;
    this.#asking = "";
    this.#running = id;
    this.#failure = { id: "", text: "" };
    try {
      await action();
    } catch (error) {
      this.#failure = { id, text: describeError(error) };
    }
    this.#running = "";
    redraw();
  }

  /** @param {string} id */
  error(id) {
    return this.#failure.id === id && errorLine(this.#failure.text);
  }

  /**
   * With a `question`, the action waits for a second button elsewhere, so a double click does nothing.
   * @param {string} label
   * @param {() => Promise<unknown>} action
   * @param {{ id?: string, question?: Child }} options `id` tells apart buttons that have one label.
   * @returns {Child}
   */
  button(label, action, { id = label, question } = {}) {
    const isAsking = this.#asking === id;
    const run = () => this.run(id, action);
    const toggle = () => {
      this.#asking = this.#asking === id ? "" : id;
    };
    const confirmation = h(
      "div",
      { class: "confirm", role: "alert" },
      h("p", {}, question),
      button(`Yes, ${label.toLowerCase()}`, run, { class: "small danger" }),
      button("No", toggle, { class: "small" }),
    );
    const props = { class: "small", "aria-expanded": question ? String(isAsking) : undefined };
    return [
      button(label, !this.#running && (question ? toggle : run), props),
      isAsking && confirmation,
      this.error(id),
    ];
  }
}
