// The Elo, the difference in points and the LLR of a match, against the games played.

import { h } from "../lib/dom.js";
import { bandAndLine, plot, pointsOf, roundLevels } from "../lib/plot.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Sample, Scale } from "../lib/plot.js" */
/** @import { Elo, MatchSample, Sprt } from "../types.js" */

/** @type {(value: number) => string} */
const signed = (value) => (value > 0 ? `+${value}` : String(value).replace("-", "−"));

/** @type {(scale: Scale) => string[]} */
const endsOf = ({ span }) => ["0", `${span.toLocaleString("en")} games`];

/** @type {(history: MatchSample[]) => number} */
const gamesIn = (history) => history.at(-1)?.games ?? 2;

/**
 * The scale fits the later part, since the first intervals are far wider than any that matter.
 * @type {(title: string, history: MatchSample[], estimates: Elo[], levelsFor: (values: number[]) => number[]) => View}
 */
function intervalPlot(title, history, estimates, levelsFor) {
  const later = estimates.slice(Math.floor(estimates.length / 4)).flatMap(({ low, value, high }) => [low, value, high]);
  const values = levelsFor(later.filter((value) => value !== null));
  const scale = { span: gamesIn(history), low: values[0], high: values[values.length - 1] };
  const levels = values.map((value) => ({ value, label: signed(value), kind: value === 0 ? "zero" : "" }));
  /** @type {Sample[]} */
  const upper = estimates.map(({ high }, index) => [history[index].games, high ?? scale.high]);
  /** @type {Sample[]} */
  const lower = estimates.map(({ low }, index) => [history[index].games, low ?? scale.low]);
  /** @type {Sample[]} */
  const line = estimates.flatMap(({ value }, index) => (value === null ? [] : [[history[index].games, value]]));
  const shapes = bandAndLine(scale, upper, lower, line);
  return plot(`${title} with its 95% interval, by games played`, scale, levels, endsOf(scale), shapes);
}

/** @type {(history: MatchSample[]) => View} */
export function eloPlot(history) {
  const estimates = history.map(({ elo }) => elo);
  return intervalPlot("Elo", history, estimates, (values) => roundLevels([-5, 5, ...values]));
}

/**
 * Round levels that include 0. A point may be worth anything, so they are found for values scaled to a few hundred.
 * @type {(values: number[]) => number[]}
 */
function pointLevels(values) {
  const largest = Math.max(0, ...values.map(Math.abs)) || 1;
  const unit = 10 ** (Math.floor(Math.log10(largest / 2.5)) - 1);
  const levels = roundLevels([-5, 5, ...values.map((value) => value / unit)]);
  return levels.map((level) => Number((level * unit).toPrecision(4)));
}

/** @type {(history: MatchSample[]) => View} */
export function pointsPlot(history) {
  const estimates = history.map(({ pointsDifference }) => pointsDifference ?? { value: null, low: null, high: null });
  return intervalPlot("Difference in points", history, estimates, pointLevels);
}

/** @type {(history: MatchSample[], sprt: Sprt) => View} */
export function llrPlot(history, { lower, upper }) {
  /** @type {Sample[]} */
  const samples = history.map(({ games, llr }) => [games, llr ?? 0]);
  const values = samples.map(([, llr]) => llr);
  const scale = {
    span: gamesIn(history),
    low: Math.min(1.15 * lower, ...values),
    high: Math.max(1.15 * upper, ...values),
  };
  const levels = [
    { value: upper, label: "H1", kind: "accepts" },
    { value: 0, label: "0", kind: "zero" },
    { value: lower, label: "H0", kind: "rejects" },
  ];
  const line = h("polyline", { points: pointsOf(scale, [[0, 0], ...samples]) });
  return plot("Log-likelihood ratio, by games played", scale, levels, endsOf(scale), line);
}
