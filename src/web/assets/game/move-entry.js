// Passes a person's clicks and arrow keys to the move that is being entered, even before its legal moves are known.

import { isPlainKey } from "../lib/dom.js";
import { MoveInput } from "./move-input.js";

/** @import { Hints } from "../types.js" */
/** @import { Turn } from "./move-input.js" */

/** @type {Record<string, string | undefined>} */
const ARROW_MOVES = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right" };

export class MoveEntry {
  /**
   * Set while it is this browser's turn, once the legal moves are known.
   * @type {MoveInput | undefined}
   */
  input;
  /** @type {Turn | undefined} */
  #turn;
  /**
   * What the person did in this turn before its legal moves came.
   * @type {((input: MoveInput) => void) | undefined}
   */
  #earlyAction;
  #hasArrowMoves = false;

  /** @param {Turn | undefined} turn @param {Hints | undefined} hints */
  update(turn, hints) {
    if (turn?.ply !== this.#turn?.ply) {
      this.input = undefined;
      this.#earlyAction = undefined;
    }
    this.#turn = turn;
    if (this.input || !turn || hints?.ply !== turn.ply) return;

    this.input = new MoveInput(turn, hints);
    this.#hasArrowMoves = Object.values(ARROW_MOVES).some((name) => this.input?.legalMoveNamed(name));
    this.#earlyAction?.(this.input);
  }

  /** @param {(input: MoveInput) => void} action */
  #act(action) {
    if (this.input) action(this.input);
    else if (this.#turn) this.#earlyAction = action;
  }

  /** @param {string} point @param {boolean} needsConfirming */
  pick(point, needsConfirming) {
    this.#act((input) => input.pick(point, needsConfirming));
  }

  /**
   * Takes the arrow keys between turns too, or a key that comes early would step through the history.
   * @param {KeyboardEvent} event
   */
  onKey(event) {
    const name = ARROW_MOVES[event.key];
    if (!name || !this.#hasArrowMoves || !isPlainKey(event)) return;
    event.preventDefault();
    if (event.repeat) return;
    this.#act((input) => {
      const move = input.legalMoveNamed(name);
      if (move && input.stage !== "sending") input.send(move);
    });
  }
}
