// The field for a move that is free text. Clicks on the board and suggestions write into it.

import { pointsNamedBy, pointsOf } from "../board/points.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { boundControl, button } from "../lib/widgets.js";
import { fetchHints } from "./hints.js";

/** @import { View } from "../lib/dom.js" */
/** @import { MoveInput, Turn } from "./move-input.js" */

const MAX_LENGTH = 4096;
const POINT = /[a-z]\d+/gi;

/** The text of one move, as it is being written. */
export class TextMove {
  values = { move: "" };

  /** @param {Turn} turn @param {string} example A legal move, or nothing. */
  constructor(turn, example) {
    this.turn = turn;
    this.example = example;
  }

  get text() {
    return this.values.move.trim();
  }

  get namedPoints() {
    return pointsNamedBy(this.turn.board, this.text);
  }

  get targets() {
    return pointsOf(this.turn.board).map(({ name }) => name);
  }

  /**
   * The example shows what goes between two points, as in "a1-e1 a3-d3". If it is one point, a click replaces another.
   * @param {string} point
   */
  enter(point) {
    const typed = this.values.move;
    const gaps = this.example.split(POINT).slice(1, -1);
    const gap = gaps[(typed.match(POINT)?.length ?? 0) - 1] ?? " ";
    if ([this.example, typed].every((text) => /^[a-z]\d+$/i.test(text))) this.values.move = point;
    else this.values.move = typed + (/[a-z\d]$/i.test(typed) ? gap : "") + point;
  }

  async suggest() {
    const { gameId, seatToken } = this.turn;
    // The game's stream gets the same refusal and shows it.
    const hints = await fetchHints(gameId, seatToken).catch(() => undefined);
    this.values.move = hints?.suggestion ?? this.example;
    redraw();
  }
}

/**
 * The form stays between turns, so that the field keeps the focus.
 * @type {(moveInput: MoveInput | undefined) => View}
 */
export function textMoveForm(moveInput) {
  const draft = moveInput?.textMove;
  const isOpen = Boolean(draft) && moveInput?.stage !== "sending";
  const canSend = isOpen && Boolean(draft?.text);
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (draft?.text && moveInput?.stage !== "sending") moveInput?.send(draft.text);
  };
  const field = boundControl("input", draft?.values ?? {}, "move", {
    "aria-label": "Your move",
    placeholder: draft?.example && `such as ${draft.example}`,
    readonly: !isOpen,
    maxlength: MAX_LENGTH,
    autocapitalize: "off",
    spellcheck: "false",
  });
  const clear = () => Object.assign(draft?.values ?? {}, { move: "" });
  return h(
    "form",
    { class: "text-move", onsubmit },
    field,
    button("Clear", canSend && clear),
    button("Suggest", isOpen && Boolean(draft?.example) && (() => draft?.suggest())),
    h("button", { class: canSend && "primary", "aria-disabled": String(!canSend) }, "Play"),
  );
}
