// The Elo and the LLR of a match, against the games played.

import { h } from "../lib/dom.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Milestone, Sprt } from "../types.js" */
/** @typedef {{ games: number, low: number, high: number }} Scale */
/** @typedef {[games: number, value: number]} Sample */
/** @typedef {{ value: number, label: string, kind?: string }} Level */

const ELO_STEPS = [5, 10, 25, 50, 100, 200, 400, 800];

/** @type {(scale: Scale, value: number) => number} */
const percentFromTop = ({ low, high }, value) => (100 * (high - Math.min(Math.max(value, low), high))) / (high - low);

/** @type {(scale: Scale, samples: Sample[]) => string} */
const pointsOf = (scale, samples) =>
  samples
    .map(([games, value]) => `${((100 * games) / scale.games).toFixed(2)},${percentFromTop(scale, value).toFixed(2)}`)
    .join(" ");

/** @type {(value: number) => string} */
const signed = (value) => (value > 0 ? `+${value}` : String(value).replace("-", "−"));

/**
 * Only the shapes are stretched to fit, so the text has one size on any screen.
 * @type {(title: string, scale: Scale, levels: Level[], shapes: Child) => View}
 */
function plot(title, scale, levels, shapes) {
  const rules = levels.map(({ value, label, kind = "" }) => {
    const y = `${percentFromTop(scale, value)}%`;
    return [
      h("line", { class: kind, x1: 0, x2: "100%", y1: y, y2: y }),
      h("text", { class: "level-label", x: -6, y }, label),
    ];
  });
  return h(
    "svg",
    { class: "plot", role: "img", "aria-label": title },
    rules,
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, shapes),
    h("text", { x: 0, y: "100%", dy: 16 }, "0"),
    h("text", { x: "100%", y: "100%", dy: 16, "text-anchor": "end" }, `${scale.games.toLocaleString("en")} games`),
  );
}

/** @type {(history: Milestone[]) => number} */
const gamesIn = (history) => history.at(-1)?.games ?? 2;

/**
 * The scale fits the later part, since the first intervals are far wider than any that matter.
 * @type {(history: Milestone[]) => View}
 */
export function eloPlot(history) {
  const later = history.slice(Math.floor(history.length / 4)).flatMap(({ elo }) => [elo.low, elo.value, elo.high]);
  const known = later.filter((value) => value !== null);
  const [least, most] = [Math.min(-5, ...known), Math.max(5, ...known)];
  const step = ELO_STEPS.find((step) => most - least <= 5 * step) ?? 1000;
  const scale = { games: gamesIn(history), low: Math.floor(least / step) * step, high: Math.ceil(most / step) * step };
  const levels = Array.from({ length: (scale.high - scale.low) / step + 1 }, (_, index) => {
    const value = scale.low + index * step;
    return { value, label: signed(value), kind: value === 0 ? "zero" : "" };
  });
  /** @type {Sample[][]} */
  const [upper, lower, estimate] = [
    history.map(({ games, elo }) => [games, elo.high ?? scale.high]),
    history.map(({ games, elo }) => [games, elo.low ?? scale.low]),
    history.flatMap(({ games, elo }) => (elo.value === null ? [] : [[games, elo.value]])),
  ];
  return plot("Elo with its 95% interval, by games played", scale, levels, [
    h("polygon", { points: pointsOf(scale, [...upper, ...lower.toReversed()]) }),
    h("polyline", { points: pointsOf(scale, estimate) }),
  ]);
}

/** @type {(history: Milestone[], sprt: Sprt) => View} */
export function llrPlot(history, { lower, upper }) {
  /** @type {Sample[]} */
  const samples = history.map(({ games, llr }) => [games, llr ?? 0]);
  const values = samples.map(([, llr]) => llr);
  const scale = {
    games: gamesIn(history),
    low: Math.min(1.15 * lower, ...values),
    high: Math.max(1.15 * upper, ...values),
  };
  const levels = [
    { value: upper, label: "H1", kind: "accepts" },
    { value: 0, label: "0", kind: "zero" },
    { value: lower, label: "H0", kind: "rejects" },
  ];
  const line = h("polyline", { points: pointsOf(scale, [[0, 0], ...samples]) });
  return plot("Log-likelihood ratio, by games played", scale, levels, line);
}
