// The line above the board, which says what is going on and what to do next.

import { lookFor } from "../board/look.js";
import { h } from "../lib/dom.js";
import { describeWait, listOf, seatsOf } from "../lib/format.js";
import { button } from "../lib/widgets.js";
import { isOffline } from "../net/connection.js";
import { sideInWords, withSideNames } from "./names.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { AwaitedPlayer, Side } from "../types.js" */
/** @import { ForcedPass } from "./forced-passes.js" */
/** @import { HeldSeats } from "./held-seats.js" */
/** @import { History } from "./history.js" */
/** @import { MoveInput } from "./move-input.js" */
/** @import { GameRecord } from "./record.js" */
/** @typedef {{ text: string, kind?: string, action?: Child }} Prompt */

const INSTRUCTIONS = {
  place: "Your move.",
  "place or slide": "Your move. Pick an empty point, or a stone to slide.",
  slide: "Your move. Pick a stone to slide.",
  "go on": "Pick the rest of the move.",
  land: "Pick the point to move it to.",
  capture: "You have a mill. Pick a stone to capture.",
};

/** @type {(record: GameRecord, side: Side) => string} */
const nameOf = ({ game }, side) =>
  `${seatsOf(game).find((seat) => seat.side === side)?.name} (${sideInWords(lookFor(game.rules), side)})`;

/** @type {(record: GameRecord, moveInput: MoveInput) => string} */
function instruction({ game, rejections }, moveInput) {
  if (moveInput.legal.length === 1 && moveInput.legalMoveNamed("pass")) return "Your only move is to pass.";
  if (!moveInput.textMove) return INSTRUCTIONS[moveInput.step];
  const refused = rejections.filter(({ side }) => side === moveInput.turn.side).length;
  return refused < (game.illegalMovesAllowed ?? 0) ? "Your move." : "Your move. An illegal one forfeits the game.";
}

/** @type {(record: GameRecord, moveInput: MoveInput, seats: HeldSeats) => Prompt} */
function promptForMove(record, moveInput, seats) {
  if (moveInput.error) return { text: moveInput.error, kind: "failed" };
  if (moveInput.stage === "sending") {
    return {
      text: isOffline()
        ? `Offline. ${moveInput.sent} will be sent as soon as it can be.`
        : `Sending ${moveInput.sent}…`,
    };
  }
  if (moveInput.stage === "confirming") {
    const action = button(`Play ${moveInput.chosen}`, () => moveInput.send(), { class: "primary" });
    return { text: "Pick it again to play it, or pick another.", kind: "yours", action };
  }
  const [only, another] = moveInput.buttons;
  const action = [
    only && !another && button(only, () => moveInput.send(only), { key: "move", class: "primary" }),
    moveInput.picks.length > 0 && button("Go back", () => moveInput.goBack(), { key: "back" }),
  ];
  // In a classic game the sides alternate, so people who share a screen know whose move it is.
  const who = record.game.kind && seats.sides.length > 1 ? `${nameOf(record, moveInput.turn.side)}: ` : "";
  return { text: who + instruction(record, moveInput), kind: "yours", action };
}

/** @type {(record: GameRecord, seats: HeldSeats) => Prompt} */
function promptToWait(record, seats) {
  const movers = [...record.turns.keys()];
  if (movers.length === 0) return { text: "Playing the move…" };
  const text = `${listOf(movers.map((side) => nameOf(record, side)))} to move.`;
  const unseen = record.game.kind?.hidden && !seats.turnIn(record) && movers.find((side) => seats.tokens[side]);
  if (unseen && seats.sides.length > 1) {
    const action = button(`Show ${sideInWords(lookFor(record.game.rules), unseen)}'s view`, () => seats.show(unseen), {
      key: "show",
      class: "primary",
    });
    return { text, kind: "yours", action };
  }
  const own = seats.sides.length === 1 && record.sealed.get(seats.sides[0]);
  return { text: own ? `${text} You have played ${own}.` : text };
}

/**
 * @param {History} history
 * @param {MoveInput | undefined} moveInput
 * @param {HeldSeats} seats
 * @param {AwaitedPlayer[]} awaited
 * @returns {Prompt}
 */
function choosePrompt(history, moveInput, seats, awaited) {
  const { record, ply } = history;
  if (!history.isLatest) {
    const text = `An earlier position: move ${ply} of ${record.moves.length}.${moveInput ? " It is your move." : ""}`;
    return { text, kind: "past", action: button("Show the latest", () => history.goTo(Infinity)) };
  }
  const { game, finish } = record;
  if (finish) return { text: withSideNames(lookFor(game.rules), game, finish.outcome.message), kind: "over" };
  if (record.isWaiting) return { text: `${describeWait(awaited)}.` };
  return moveInput ? promptForMove(record, moveInput, seats) : promptToWait(record, seats);
}

/** @type {(record: GameRecord, seats: HeldSeats, pass: ForcedPass) => string} */
function explainPass(record, seats, { side, movesAgain }) {
  const who = seats.sides.length > 1 ? nameOf(record, side) : "You";
  if (movesAgain) return `${who} passed, since ${nameOf(record, movesAgain)} earned another move.`;
  return `${who} had no legal move, and so passed.`;
}

/**
 * @param {History} history
 * @param {MoveInput | undefined} moveInput
 * @param {HeldSeats} seats
 * @param {AwaitedPlayer[]} awaited
 * @param {ForcedPass} [pass] One that was sent for the person.
 * @returns {View}
 */
export function promptBar(history, moveInput, seats, awaited, pass) {
  const { text: usual, kind = "", action } = choosePrompt(history, moveInput, seats, awaited);
  const explains = pass && ["", "yours"].includes(kind) && !moveInput?.picks.length && moveInput?.turn.ply !== pass.ply;
  const text = explains ? `${explainPass(history.record, seats, pass)} ${usual}` : usual;
  return h("div", { class: `prompt ${kind}` }, h("p", { "aria-live": "polite", title: text }, text), action);
}
