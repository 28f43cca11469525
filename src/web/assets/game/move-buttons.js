// Buttons for the moves that no click on the board can tell apart, such as "take 3".

import { h } from "../lib/dom.js";
import { button } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { MoveInput } from "./move-input.js" */

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

// This many short buttons fit on one line of a phone.
const FEW = 4;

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
    const buttons = moves.map((move) => button(move, () => moveInput?.send(move), { key: move }));
    const kind = this.#mostMoves > FEW ? "move-buttons" : "move-buttons few";
    return this.#mostMoves > 0 && h("div", { class: kind, role: "group", "aria-label": "Moves" }, buttons);
  }
}
