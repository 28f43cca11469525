// A bot's rating, or its mean points, over time.

import { h } from "../lib/dom.js";
import { countWithNoun, dateAndTime } from "../lib/format.js";
import { bandAndLine, plot, roundLevels } from "../lib/plot.js";
import { card, cardHead, placeholder } from "../lib/widgets.js";
import { pointsText } from "./summary.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Sample } from "../lib/plot.js" */
/** @import { RatingPoint } from "../types.js" */

// The time axis goes a little past the last game, so that the last step can be seen.
const ROOM_FOR_LAST = 1.02;

/**
 * What is plotted.
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} legend
 * @property {(point: RatingPoint, edge: number) => number} valueAt `edge` is 0 for the line, and ±1 for the band.
 * @property {(values: number[]) => number[]} levels
 * @property {(value: number) => string} text
 */

/** @type {Measure} */
const RATING = {
  title: "Rating over time",
  legend: "The band reaches two deviations each way, so its lower edge is the score.",
  valueAt: ({ rating = 0, deviation }, edge) => rating + 2 * edge * deviation,
  levels: roundLevels,
  text: (value) => String(Math.round(value)),
};

/** @type {Measure} */
const MEAN_POINTS = {
  title: "Mean points over time",
  legend: "The band is the 95% interval.",
  valueAt: ({ meanPoints = 0, meanPointsMargin = 0 }, edge) => meanPoints + edge * meanPointsMargin,
  levels: levelsOfPoints,
  text: (value) => pointsText(value),
};

/**
 * Points may be of any size, so they are brought to the size of ratings first.
 * @type {(values: number[]) => number[]}
 */
function levelsOfPoints(values) {
  const min = Math.min(...values);
  const spread = Math.max(Math.max(...values) - min, Math.abs(min) / 1000, 0.1);
  const factor = 10 ** (2 - Math.floor(Math.log10(spread)));
  return roundLevels([min * factor, (min + spread) * factor]).map((level) => level / factor);
}

/**
 * The scale fits the whole line, but leaves out the start of the uncertainty band, which is very wide.
 * @type {(history: RatingPoint[], measure: Measure) => View}
 */
function ratingPlot(history, measure) {
  const { valueAt, text } = measure;
  const line = history.map((point) => valueAt(point, 0));
  const later = history.slice(Math.floor(history.length / 4));
  const values = measure.levels([...line, ...later.flatMap((point) => [valueAt(point, -1), valueAt(point, 1)])]);
  const first = history[0];
  const last = history[history.length - 1];
  const sinceFirst = (/** @type {RatingPoint} */ { time }) => Date.parse(time) - Date.parse(first.time);
  const scale = {
    span: Math.max(sinceFirst(last), 1) * ROOM_FOR_LAST,
    low: values[0],
    high: values[values.length - 1],
  };

  /**
   * Only a game changes the figure, so it stays level until the next point, however long the bot is away.
   * @type {(edge: number) => Sample[]}
   */
  const curve = (edge) =>
    history.flatMap((point, index) => {
      const next = history[index + 1];
      const times = [sinceFirst(point), next ? sinceFirst(next) : scale.span];
      return times.map((time) => /** @type {Sample} */ ([time, valueAt(point, edge)]));
    });

  const [firstDate, firstTime] = dateAndTime(first.time);
  const [lastDate, lastTime] = dateAndTime(last.time);
  const ends = firstDate === lastDate ? [`${firstDate}, ${firstTime}`, lastTime] : [firstDate, lastDate];
  const [from, to] = [first, last].map((point) => text(valueAt(point, 0)));
  const title = `${measure.title}: ${from} after ${countWithNoun(first.games, "game")}, and ${to} after ${last.games}`;
  const levels = values.map((value) => ({ value, label: text(value) }));
  return plot(title, scale, levels, ends, bandAndLine(scale, curve(1), curve(-1), curve(0)));
}

/** @type {(history: RatingPoint[], byPoints: boolean) => View} */
export function ratingCard(history, byPoints) {
  const measure = byPoints ? MEAN_POINTS : RATING;
  const shown = byPoints ? history.filter(({ meanPoints }) => meanPoints !== undefined) : history;
  const legend = h("small", {}, measure.legend);
  const body = shown.length > 0 ? [ratingPlot(shown, measure), legend] : placeholder("It has no rated game yet.");
  return card("", cardHead(measure.title), body);
}
