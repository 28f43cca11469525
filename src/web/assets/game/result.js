// The card with a game's result, its cause, each side's place, and the moves that were refused.

import { h } from "../lib/dom.js";
import { duration, formatPoints, inWords, mebibytes, seatsOf, secondsOf, withoutTerminalCodes } from "../lib/format.js";
import { button, card, cardHead, player, row, stderrPanel, table } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Finish, Hints, Rejection, Seat } from "../types.js" */
/** @import { History } from "./history.js" */

const REJECTIONS_SHOWN = 3;

/**
 * A move that is a secret has no text. Where moves are free text, only the message tells what was wrong.
 * @type {(rejection: Rejection, isFreeText: boolean) => Child}
 */
const rejectionLine = ({ text, message }, isFreeText) =>
  text && !isFreeText
    ? h("p", { class: "quiet", title: message }, "Rejected: ", h("code", {}, withoutTerminalCodes(text)))
    : h("p", { class: "quiet" }, `Rejected: ${message}`);

/** @type {(finish: Finish) => Child} */
function placesTable(finish) {
  const { places = [] } = finish.outcome;
  const seats = seatsOf(finish);
  const hasPoints = places.some(({ points }) => points !== undefined);
  if (places.length === 0 || (seats.length <= 2 && !hasPoints)) return false;
  const rows = places
    .toSorted((one, other) => one.rank - other.rank)
    .map(({ side, rank, points, forfeit }) => {
      const name = seats.find((seat) => seat.side === side)?.name ?? "";
      const note = forfeit && h("small", {}, ` ${inWords(forfeit.replace("END_REASON_", ""))}`);
      return row(side, [rank, [player({ name, side }), note], hasPoints && formatPoints(points ?? 0)]);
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

/** @type {(seat: Seat) => Child} */
function usageLine(seat) {
  if (!seat.usage) return false;
  const time = duration(secondsOf(seat.usage.cpuTime));
  const memory = mebibytes(seat.usage.peakMemoryBytes);
  return h("p", { class: "quiet" }, player(seat), ` used ${time} of CPU time and ${memory} of memory.`);
}

/** @type {(seat: Seat) => Child} */
const versionLine = (seat) =>
  seat.botVersion &&
  h("p", { class: "quiet" }, player(seat), " played as version ", h("bdi", {}, seat.botVersion), ".");

/** @type {(finish: Finish) => Child} */
const stderrPanels = (finish) =>
  seatsOf(finish).map(
    (seat) =>
      seat.stderrTail &&
      stderrPanel(["stderr of ", player(seat)], seat.stderrTail, seat.side !== finish.outcome.winner),
  );

/** @type {(history: History, hints: Hints | undefined) => Child} */
export function resultCard(history, hints) {
  const { game, finish, rejections } = history.record;
  if (!finish && rejections.length === 0) return false;
  return card(
    "verdict",
    cardHead(finish ? "Result" : "Refused moves"),
    finish && h("p", { class: "result" }, finish.outcome.message),
    finish && placesTable(finish),
    rejections.slice(-REJECTIONS_SHOWN).map((rejection) => rejectionLine(rejection, Boolean(game.kind?.freeText))),
    finish && seatsOf(finish).map(versionLine),
    finish && [seatsOf(finish).map(usageLine), stderrPanels(finish), losingMove(history, hints)],
  );
}
