// The panels of the players, with their clocks, scores and stones in hand.

import { h } from "../lib/dom.js";
import { describeEnding, describeTimeControl, formatClock, seatsOf, secondsOf } from "../lib/format.js";
import { scoreOf, sideName } from "../lib/sides.js";
import { serverNow } from "../net/session.js";
import { playerName } from "./names.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Tokens } from "../net/seats.js" */
/** @import { Board, Look, Seat, Side } from "../types.js" */
/** @import { BotLinks } from "./names.js" */
/** @import { GameRecord } from "./record.js" */
/** @typedef {{ left?: number, note: string }} ClockReading */

const SHORT_OF_TIME_SECONDS = 5;

/**
 * The seat's remaining time for the whole game, after its last move before `ply`.
 * @type {(record: GameRecord, seat: Seat, ply: number) => number | undefined}
 */
function wholeGameClock({ moves }, { side, clock }, ply) {
  const latest = moves.slice(0, ply).findLast((move) => move.side === side)?.clock ?? clock;
  return latest ? secondsOf(latest) : undefined;
}

/**
 * How the side had left, if it had by the position after `ply` moves.
 * @param {GameRecord} record @param {Side} side @param {number} ply
 */
function departureBy({ departures, moves }, side, ply) {
  const departure = departures.get(side);
  return departure && (ply > departure.ply || ply === moves.length) ? departure : undefined;
}

/**
 * What a seat's clock shows. `left` is the time until whichever limit would end the turn first.
 * @type {(record: GameRecord, seat: Seat, ply: number) => ClockReading}
 */
function readClock(record, seat, ply) {
  const control = seat.timeControl ?? record.game.timeControl;
  const perMove = control.moveTimeout ? secondsOf(control.moveTimeout) : undefined;
  const clock = wholeGameClock(record, seat, ply);
  const isLatest = ply === record.moves.length;
  const turn = isLatest ? record.turns.get(seat.side) : undefined;
  const outcome = isLatest ? record.finish?.outcome : undefined;
  // The limits that all seats share are shown once, above the panels.
  const limits = seat.timeControl ? describeTimeControl(control) : "";

  const departure = departureBy(record, seat.side, ply);
  const forfeit = departure?.reason ?? outcome?.places?.find(({ side }) => side === seat.side)?.forfeit;
  // Running out of time is a draw, and so no forfeit, if the opponent could not have won.
  const drawnBy = outcome?.draw && record.lastToMove.includes(seat.side) ? outcome.reason : undefined;
  if ((forfeit ?? drawnBy) === "END_REASON_TIMEOUT" && !control.unlimited) return { left: 0, note: limits };
  if (outcome || departure || !isLatest) return { left: clock, note: limits };

  const left = turn?.deadline ? (Date.parse(turn.deadline) - serverNow()) / 1000 : undefined;
  if (perMove === undefined || clock === undefined || clock <= perMove) {
    return { left: left ?? clock ?? perMove, note: limits };
  }

  // The limit per move comes first, so the note shows the time for the whole game.
  const spent = turn ? (serverNow() - Date.parse(turn.time)) / 1000 : 0;
  return { left: left ?? perMove, note: `${formatClock(clock - Math.max(spent, 0))} for the game` };
}

/** @type {(board: Board, side: Side) => (string | false)[]} */
function holdings(board, side) {
  const score = scoreOf(board, side);
  const hand = side === "SIDE_X" ? board.xInHand : board.oInHand;
  return [score !== undefined && `score ${score}`, hand !== undefined && `${hand} in hand`];
}

/**
 * The limits of the seats that have none of their own, if there are such seats.
 * @type {(record: GameRecord) => string | false}
 */
export const sharedLimits = ({ game }) =>
  seatsOf(game).some((seat) => !seat.timeControl) && describeTimeControl(game.timeControl);

/** @type {(record: GameRecord, ply: number, tokens: Tokens, rules: Look | undefined, bots: BotLinks) => View[]} */
export function seatPanels(record, ply, tokens, rules, bots) {
  const isLatest = ply === record.moves.length;
  return seatsOf(record.game).map((seat) => {
    const { side } = seat;
    const isToMove = isLatest && record.turns.has(side);
    const { left, note } = readClock(record, seat, ply);
    const departure = departureBy(record, side, ply);
    const state = departure ? `left: ${describeEnding(departure)}` : isLatest && record.sealed.has(side) && "has moved";
    const who = [tokens[side] && "you", sideName(rules, side)];
    const [score, hand] = holdings(record.boards[ply], side);
    const facts = [...who, state, score, hand, note].filter(Boolean);
    if (facts.length === 0) facts.push(seat.bot ? "bot" : "player");
    const isShort = isToMove && left !== undefined && left < SHORT_OF_TIME_SECONDS;
    return h(
      "div",
      { class: ["seat", isToMove && "to-move", departure && "has-left"].filter(Boolean).join(" ") },
      h("div", { class: "who" }, playerName(rules, seat, bots.href(seat)), bots.rating(seat)),
      h("time", { class: isShort && "short" }, left !== undefined && formatClock(left)),
      h(
        "small",
        { title: facts.join(" · ") },
        facts.map((fact, index) => [index > 0 && " · ", fact === score ? h("b", {}, fact) : fact]),
      ),
    );
  });
}
