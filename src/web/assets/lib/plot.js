// Draws a plot's axes, grid lines and curves as SVG.

import { h } from "./dom.js";

/** @import { Child, View } from "./dom.js" */
/** @typedef {{ span: number, low: number, high: number }} Scale The x axis runs from 0 to `span`. */
/** @typedef {[x: number, value: number]} Sample */
/** @typedef {{ value: number, label: string, kind?: string }} Level */

const STEPS = [5, 10, 25, 50, 100, 200, 400, 800];
const MAX_SAMPLES = 400;

/** @type {(scale: Scale, value: number) => number} */
const percentFromTop = ({ low, high }, value) => (100 * (high - Math.min(Math.max(value, low), high))) / (high - low);

/** @type {(scale: Scale, samples: Sample[]) => string} */
export const pointsOf = (scale, samples) =>
  samples
    .map(([x, value]) => `${((100 * x) / scale.span).toFixed(2)},${percentFromTop(scale, value).toFixed(2)}`)
    .join(" ");

/**
 * A few evenly spaced round numbers that enclose `values`, the lowest first.
 * @type {(values: number[]) => number[]}
 */
export function roundLevels(values) {
  const min = Math.min(...values);
  const max = Math.max(...values);
  const step = STEPS.find((step) => max - min <= 5 * step) ?? 1000;
  const first = Math.floor(min / step);
  const last = Math.ceil(max / step);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

/**
 * The least round number that is at least `value`, which must be above 0.
 * @type {(value: number) => number}
 */
export function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  const rounded = [1, 2, 3, 4, 5, 6, 8, 10].map((factor) => Number((factor * unit).toPrecision(1)));
  return rounded.find((round) => round >= value) ?? value;
}

/**
 * At most about `MAX_SAMPLES`, among them both ends and each stretch's lowest and highest, so that no spike is lost.
 * @type {(samples: Sample[]) => Sample[]}
 */
export function thinned(samples) {
  if (samples.length <= MAX_SAMPLES) return samples;
  const length = Math.ceil((2 * samples.length) / MAX_SAMPLES);
  const kept = new Set([samples[0], samples[samples.length - 1]]);
  for (let start = 0; start < samples.length; start += length) {
    const stretch = samples.slice(start, start + length);
    kept.add(stretch.reduce((lowest, sample) => (sample[1] < lowest[1] ? sample : lowest)));
    kept.add(stretch.reduce((highest, sample) => (sample[1] > highest[1] ? sample : highest)));
  }
  return samples.filter((sample) => kept.has(sample));
}

/** @type {(scale: Scale, upper: Sample[], lower: Sample[], estimate: Sample[]) => View[]} */
export const bandAndLine = (scale, upper, lower, estimate) => [
  h("polygon", { points: pointsOf(scale, [...upper, ...lower.toReversed()]) }),
  h("polyline", { points: pointsOf(scale, estimate) }),
];

/**
 * Only the shapes are stretched to fit, so the text has one size on any screen.
 * @type {(title: string, scale: Scale, levels: Level[], ends: string[], shapes: Child) => View}
 */
export function plot(title, scale, levels, [left, right], shapes) {
  const gridLines = levels.map(({ value, label, kind = "" }) => {
    const y = `${percentFromTop(scale, value)}%`;
    return [
      h("line", { class: kind, x1: 0, x2: "100%", y1: y, y2: y }),
      h("text", { class: "level-label", x: -6, y }, label),
    ];
  });
  return h(
    "svg",
    { class: "plot", role: "img", "aria-label": title },
    gridLines,
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, shapes),
    h("text", { x: 0, y: "100%", dy: 16 }, left),
    h("text", { x: "100%", y: "100%", dy: 16, "text-anchor": "end" }, right),
  );
}
