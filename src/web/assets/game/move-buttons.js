// Buttons for the moves that no click on the board can tell apart, such as "take 3".

import { h } from "../lib/dom.js";
import { button } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { MoveInput, Turn } from "./move-input.js" */

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

// This many short buttons fit on one line of a phone.
const FEW = 4;

/**
 * The mover's piece whose mark follows a move's last point, as in "e7e8q".
 * @type {(move: string, turn: Turn) => string | undefined}
 */
function glyphNamedBy(move, { board, side }) {
  const letter = move.toLowerCase().match(/[a-z]\d+([a-z])$/)?.[1];
  return board.drawing?.pieces?.find((piece) => piece.side === side && piece.mark.toLowerCase() === letter)?.glyph;
}

/** The row keeps its space once any turn has needed it, so that the board does not shift from turn to turn. */
export class MoveButtons {
  #mostMoves = 0;

  /**
   * A single button, such as "pass", is shown in the prompt instead.
   * @param {MoveInput | undefined} moveInput
   * @returns {Child}
   */
  view(moveInput) {
    const moves = moveInput && moveInput.buttons.length > 1 ? moveInput.buttons.sort(naturalOrder) : [];
    this.#mostMoves = Math.max(this.#mostMoves, moves.length);
    const buttons = moves.map((move) => {
      const glyph = moveInput && glyphNamedBy(move, moveInput.turn);
      const props = glyph && { class: "glyph", "aria-label": move, title: move };
      return button(glyph ?? move, () => moveInput?.send(move), { key: move, ...props });
    });
    const kind = this.#mostMoves > FEW ? "move-buttons" : "move-buttons few";
    return this.#mostMoves > 0 && h("div", { class: kind, role: "group", "aria-label": "Moves" }, buttons);
  }
}
