// The button that gives a game up, and its question.

import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { redraw } from "../lib/screen.js";
import { button, errorLine } from "../lib/widgets.js";
import { describeError } from "../net/connection.js";
import { SIDES } from "../net/seats.js";
import { callAndListen } from "../net/stream.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Tokens } from "../net/seats.js" */
/** @import { Side } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

export class Resignation {
  /**
   * The side that it is asking about.
   * @type {Side | undefined}
   */
  #asking;
  #isSent = false;
  #error = "";

  /** @param {string} gameId @param {Tokens} tokens */
  constructor(gameId, tokens) {
    this.gameId = gameId;
    this.tokens = tokens;
  }

  /** @param {Side | undefined} side */
  #ask(side) {
    this.#asking = side;
    this.#error = "";
  }

  /** @param {Side} side */
  #send(side) {
    this.#asking = undefined;
    this.#isSent = true;
    callAndListen("Resign", { gameId: this.gameId, seatToken: this.tokens[side] }).catch((error) => {
      this.#isSent = false;
      this.#error = describeError(error);
      redraw();
    });
  }

  /**
   * "Play on" takes the place of "Resign", so a double click resigns nothing.
   * @type {(record: GameRecord) => View | undefined}
   */
  view({ turn }) {
    const side = [turn?.side, ...SIDES].find((side) => side && this.tokens[side]);
    if (!side) return undefined;
    const asking = this.#asking;
    const usual = this.#isSent ? "Resigning…" : "Resign";
    return h(
      "div",
      { class: "resign" },
      button(asking ? "Play on" : usual, !this.#isSent && (() => this.#ask(asking ? undefined : side))),
      asking && button(`Yes, resign as ${markOf(asking)}`, () => this.#send(asking), { class: "danger" }),
      errorLine(this.#error),
    );
  }
}
