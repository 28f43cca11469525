// The resign button, and its confirmation.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { SIDES } from "../lib/sides.js";
import { button, errorLine } from "../lib/widgets.js";
import { describeError } from "../net/connection.js";
import { callExpectingEvent } from "../net/stream.js";
import { sideInWords } from "./names.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Tokens } from "../net/seats.js" */
/** @import { Look, Side } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

export class Resignation {
  /**
   * The side whose resignation is waiting for confirmation.
   * @type {Side | undefined}
   */
  #confirmingSide;
  /** @type {Side | undefined} */
  #sentSide;
  #error = "";

  /** @param {string} gameId @param {Tokens} tokens */
  constructor(gameId, tokens) {
    this.gameId = gameId;
    this.tokens = tokens;
  }

  /** @param {Side | undefined} side */
  #confirm(side) {
    this.#confirmingSide = side;
    this.#error = "";
  }

  /** @param {Side} side */
  #send(side) {
    this.#confirmingSide = undefined;
    this.#sentSide = side;
    callExpectingEvent("Resign", { gameId: this.gameId, seatToken: this.tokens[side] }).catch((error) => {
      this.#sentSide = undefined;
      this.#error = describeError(error);
      redraw();
    });
  }

  /**
   * "Play on" takes the place of "Resign", so a double click resigns nothing.
   * @type {(record: GameRecord, preferred: Side | undefined, rules: Look | undefined) => View | undefined}
   */
  view({ departures }, preferred, rules) {
    const side = [preferred, ...SIDES].find((side) => side && this.tokens[side] && !departures.has(side));
    const isSent = this.#sentSide && !departures.has(this.#sentSide);
    if (!side) return undefined;
    const confirming = this.#confirmingSide;
    const label = isSent ? "Resigning…" : "Resign";
    const toggle = () => this.#confirm(confirming ? undefined : side);
    return h(
      "div",
      { class: "resign" },
      button(confirming ? "Play on" : label, !isSent && toggle),
      confirming &&
        button(`Yes, resign as ${sideInWords(rules, confirming)}`, () => this.#send(confirming), { class: "danger" }),
      errorLine(this.#error),
    );
  }
}
