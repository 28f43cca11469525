// The figures of a game that can be plotted against its moves: evaluations, scores and think times.

import { duration, formatEvaluation, formatPoints, seatsOf, secondsOf } from "../lib/format.js";
import { roundUp } from "../lib/plot.js";
import { scoreOf } from "../lib/sides.js";

/** @import { Sample } from "../lib/plot.js" */
/** @import { Evaluation, Move, Seat, Side } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

/**
 * A sample's x is a number of moves.
 * @typedef {object} Series
 * @property {"evaluation" | "score" | "time"} kind
 * @property {number} low
 * @property {number} high
 * @property {(value: number) => string} label For the axis.
 * @property {{ seat: Seat, samples: Sample[] }[]} lines
 * @property {(ply: number, value: number) => string} describe For a sample.
 */

// In pawns. A decided game's evaluations are so large that they would flatten the rest.
const USUAL_LARGEST_EVALUATION = 10;

/** @type {(lines: Series["lines"]) => number[]} */
const valuesOf = (lines) => lines.flatMap(({ samples }) => samples.map(([, value]) => value));

/** @type {(values: number[]) => number} */
const largestOf = (values) => values.reduce((largest, value) => Math.max(largest, value), 0);

/** @type {(record: GameRecord, valueFor: (move: Move) => number | undefined) => Series["lines"]} */
function linesByMover({ game, moves }, valueFor) {
  const lines = seatsOf(game).map((seat) => {
    /** @type {Sample[]} */
    const samples = [];
    for (const [index, move] of moves.entries()) {
      const value = move.side === seat.side ? valueFor(move) : undefined;
      if (value !== undefined) samples.push([index + 1, value]);
    }
    return { seat, samples };
  });
  return lines.filter(({ samples }) => samples.length > 0);
}

/**
 * In pawns, for the mover. A mate is infinite.
 * @type {(evaluation: Evaluation) => number | undefined}
 */
function pawnsOf({ centipawns, mate }) {
  if (mate !== undefined) return mate > 0 ? Infinity : -Infinity;
  return centipawns === undefined ? undefined : centipawns / 100;
}

/**
 * Whose point of view evaluations are plotted from. With more than two sides, one's gain is not another's loss, so
 * each keeps its own.
 * @type {(record: GameRecord) => Side | undefined}
 */
export function pointOfView({ game }) {
  const seats = seatsOf(game);
  return seats.length <= 2 ? seats[0].side : undefined;
}

/** @type {(record: GameRecord) => Series} */
function evaluations(record) {
  const viewpoint = pointOfView(record);
  const lines = linesByMover(record, ({ side, evaluation }) => {
    const pawns = evaluation && pawnsOf(evaluation);
    return pawns && viewpoint && side !== viewpoint ? -pawns : pawns;
  });
  const sizes = valuesOf(lines).filter(Number.isFinite).map(Math.abs);
  sizes.sort((one, other) => one - other);
  const median = sizes[Math.floor(sizes.length / 2)] ?? 0;
  // The margin keeps other evaluations away from the edge, where mates are.
  const high = roundUp(Math.min(1.1 * largestOf([0.5, ...sizes]), Math.max(USUAL_LARGEST_EVALUATION, 2 * median)));
  /** @type {Series["describe"]} */
  const describe = (ply, value) => {
    if (Number.isFinite(value)) return formatEvaluation({ centipawns: Math.round(100 * value) });
    return `#${value < 0 ? "−" : ""}${Math.abs(record.moves[ply - 1].evaluation?.mate ?? 0)}`;
  };
  const label = (/** @type {number} */ value) => `${value > 0 ? "+" : ""}${formatPoints(value)}`;
  return { kind: "evaluation", low: -high, high, label, lines, describe };
}

/** @type {(record: GameRecord) => Series} */
function scores({ game, boards }) {
  const all = seatsOf(game).map((seat) => {
    /** @type {Sample[]} */
    const samples = [];
    for (const [ply, board] of boards.entries()) {
      const score = scoreOf(board, seat.side);
      if (score !== undefined) samples.push([ply, score]);
    }
    return { seat, samples };
  });
  const lines = all.filter(({ samples }) => samples.length > 0);
  const values = valuesOf(lines);
  const deepest = largestOf(values.map((value) => -value));
  const high = roundUp(Math.max(largestOf(values), deepest / 2, 1));
  // The margin keeps the label of 0 apart from that of the lowest score.
  const low = deepest > 0 ? -roundUp(Math.max(deepest, high / 2)) : 0;
  const label = (/** @type {number} */ value) => value.toLocaleString("en", { notation: "compact" }).replace("-", "−");
  return { kind: "score", low, high, label, lines, describe: (_, value) => formatPoints(value) };
}

/** @type {(record: GameRecord) => Series} */
function thinkTimes(record) {
  const lines = linesByMover(record, ({ thinkTime }) => (thinkTime ? secondsOf(thinkTime) : undefined));
  const high = roundUp(Math.max(largestOf(valuesOf(lines)), 0.001));
  const label = (/** @type {number} */ seconds) => {
    if (seconds === 0) return "0";
    return seconds < 1 ? `${formatPoints(seconds * 1000)} ms` : `${formatPoints(seconds)} s`;
  };
  return { kind: "time", low: 0, high, label, lines, describe: (_, seconds) => duration(seconds) };
}

/**
 * Only those that the game has figures for.
 * @type {(record: GameRecord) => Series[]}
 */
export function seriesOf(record) {
  if (record.moves.length === 0) return [];
  return [evaluations(record), scores(record), thinkTimes(record)].filter(({ lines }) => lines.length > 0);
}
