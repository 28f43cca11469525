// The card with a game's result, its cause, each side's place, and the moves that were refused.

import { h } from "../lib/dom.js";
import {
  describeReason,
  duration,
  formatPoints,
  mebibytes,
  seatsOf,
  secondsOf,
  withoutTerminalCodes,
} from "../lib/format.js";
import { button, card, cardHead, row, stderrPanel, table } from "../lib/widgets.js";
import { playerName, withSideNames } from "./names.js";
import { stderrParts } from "./stderr.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Finish, Hints, Rejection, Look, Seat } from "../types.js" */
/** @import { History } from "./history.js" */
/** @import { GameRecord } from "./record.js" */

const REJECTIONS_SHOWN = 3;

/**
 * A move that is a secret has no text. Where moves are free text, only the message tells what was wrong.
 * @type {(rejection: Rejection, isFreeText: boolean) => Child}
 */
const rejectionLine = ({ text, message }, isFreeText) =>
  text && !isFreeText
    ? h("p", { class: "quiet", title: message }, "Refused: ", h("code", {}, withoutTerminalCodes(text)))
    : h("p", { class: "quiet" }, `Refused: ${message}`);

/** @type {(finish: Finish, rules: Look | undefined) => Child} */
function placesTable(finish, rules) {
  const { places = [] } = finish.outcome;
  const seats = seatsOf(finish);
  const hasPoints = places.some(({ points }) => points !== undefined);
  if (places.length === 0 || (seats.length <= 2 && !hasPoints)) return false;
  const rows = places
    .toSorted((one, other) => one.rank - other.rank)
    .map(({ side, rank, points, forfeit }) => {
      const name = seats.find((seat) => seat.side === side)?.name ?? "";
      const note = forfeit && h("small", {}, ` ${describeReason(forfeit)}`);
      return row(side, [rank, [playerName(rules, { name, side }), note], hasPoints && formatPoints(points ?? 0)]);
    });
  return table(["Place", "Player", hasPoints && "Points"], rows, "places");
}

/** @type {(history: History, hints: Hints | undefined) => Child} */
function losingMove(history, hints) {
  const blunder = hints?.losingMove;
  const move = blunder && history.record.moves[blunder.ply];
  if (!move) return false;
  const number = blunder.ply + 1;
  const betterMoves = blunder.holding.join(" or ");
  const text = `The losing move was move ${number}, ${move.notation}; ${betterMoves} would have held the game. `;
  const show = button("Show it", () => history.goTo(number), { class: "small" });
  return h("p", {}, text, show);
}

/** @type {(seat: Seat, rules: Look | undefined) => Child} */
function usageLine(seat, rules) {
  if (!seat.usage) return false;
  const time = duration(secondsOf(seat.usage.cpuTime));
  const memory = mebibytes(seat.usage.peakMemoryBytes);
  return h("p", { class: "quiet" }, playerName(rules, seat), ` used ${time} of CPU time and ${memory} of memory.`);
}

/** @type {(seat: Seat, rules: Look | undefined) => Child} */
const versionLine = (seat, rules) =>
  seat.botVersion &&
  h("p", { class: "quiet" }, playerName(rules, seat), " played as version ", h("bdi", {}, seat.botVersion), ".");

/**
 * A loser's is open, unless the list of moves shows what it wrote as it failed.
 * @type {(record: GameRecord, seat: Seat, rules: Look | undefined) => Child}
 */
function wholeStderr(record, seat, rules) {
  if (!seat.stderrTail) return false;
  const isShown = stderrParts(record).some((part) => part.seat.side === seat.side && part.during === "unplayed");
  const isOpen = !isShown && seat.side !== record.finish?.outcome.winner;
  return stderrPanel(["stderr of ", playerName(rules, seat)], seat.stderrTail, isOpen);
}

/** @type {(history: History, hints: Hints | undefined, rules: Look | undefined) => Child} */
export function resultCard(history, hints, rules) {
  const { record } = history;
  const { game, finish, rejections } = record;
  if (!finish && rejections.length === 0) return false;
  const seats = finish ? seatsOf(finish) : [];
  return card(
    "verdict",
    cardHead(finish ? "Result" : "Refused moves"),
    finish && h("p", { class: "result" }, withSideNames(rules, game, finish.outcome.message)),
    finish && placesTable(finish, rules),
    rejections.slice(-REJECTIONS_SHOWN).map((rejection) => rejectionLine(rejection, Boolean(game.kind?.freeText))),
    seats.map((seat) => versionLine(seat, rules)),
    seats.map((seat) => usageLine(seat, rules)),
    seats.map((seat) => wholeStderr(record, seat, rules)),
    finish && losingMove(history, hints),
  );
}
