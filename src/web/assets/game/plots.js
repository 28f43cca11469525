// The plots of a game. They mark the move that is shown, and a click goes to another.

import { h } from "../lib/dom.js";
import { countWithNoun, markOf } from "../lib/format.js";
import { plot, pointsOf, thinned } from "../lib/plot.js";
import { hasOwnColours } from "../lib/sides.js";
import { card } from "../lib/widgets.js";
import { playerName, sideInWords } from "./names.js";
import { pointOfView, seriesOf } from "./series.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Scale } from "../lib/plot.js" */
/** @import { Look } from "../types.js" */
/** @import { History } from "./history.js" */
/** @import { GameRecord } from "./record.js" */
/** @import { Series } from "./series.js" */
/** @typedef {Series & { scale: Scale, curves: string[] }} Figure */

/** @type {WeakMap<GameRecord, { revision: number, figures: Figure[] }>} */
const figuresByRecord = new WeakMap();

/**
 * Worked out once for each change to the game, so that stepping through it only moves the cursor.
 * @type {(record: GameRecord) => Figure[]}
 */
function figuresOf(record) {
  const known = figuresByRecord.get(record);
  if (known?.revision === record.revision) return known.figures;
  const figures = seriesOf(record).map((series) => {
    const scale = { span: record.moves.length, low: series.low, high: series.high };
    // The first sample is repeated, so that one alone is drawn as a dot.
    const curves = series.lines.map(({ samples }) => pointsOf(scale, [samples[0], ...thinned(samples)]));
    return { ...series, scale, curves };
  });
  figuresByRecord.set(record, { revision: record.revision, figures });
  return figures;
}

/** @type {(kind: Series["kind"], record: GameRecord, rules: Look | undefined) => string} */
function titleOf(kind, record, rules) {
  if (kind !== "evaluation") return kind === "score" ? "Score" : "Think time";
  const side = pointOfView(record);
  return side ? `Evaluation, for ${sideInWords(rules, side)}` : "Each player's own evaluation";
}

/**
 * Each side's latest figure in the position after `ply` moves.
 * @type {(figure: Figure, ply: number, rules: Look | undefined) => View}
 */
function legend({ lines, describe }, ply, rules) {
  const entries = lines.map(({ seat, samples }) => {
    const sample = samples.findLast(([x]) => x <= ply);
    return h("li", {}, playerName(rules, seat), h("b", {}, sample ? describe(...sample) : "–"));
  });
  return h("ul", { class: "readings" }, entries);
}

/** @type {(figure: Figure, history: History, rules: Look | undefined) => View} */
function gamePlot(figure, history, rules) {
  const { kind, scale, lines, curves, label } = figure;
  const { ply, record } = history;
  const title = titleOf(kind, record, rules);
  const levels = [...new Set([scale.low, 0, scale.high])].map((value) => ({
    value,
    label: label(value),
    kind: value === 0 ? "zero" : "",
  }));
  // A side's own colour may be that of the card, so its line gets an outline.
  const shapes = lines.map(({ seat }, index) => [
    hasOwnColours(rules) && h("polyline", { class: "outline", points: curves[index] }),
    h("polyline", { class: `curve ${markOf(seat.side)}`, points: curves[index] }),
  ]);
  const x = (100 * ply) / scale.span;
  const cursor = h("line", { class: "cursor", x1: x, x2: x, y1: 0, y2: 100 });
  const onclick = (/** @type {MouseEvent & { currentTarget: Element }} */ { clientX, currentTarget }) => {
    const axis = currentTarget.querySelector(".plot > line")?.getBoundingClientRect();
    if (axis) history.goTo(Math.round((scale.span * (clientX - axis.left)) / axis.width));
  };
  const drawing = plot(`${title}, by move`, scale, levels, ["0", countWithNoun(scale.span, "move")], [cursor, shapes]);
  return h(
    "div",
    { key: kind, class: "game-plot", "data-kind": kind },
    h("h2", {}, title),
    h("div", { class: "plot-area", onclick }, drawing),
    legend(figure, ply, rules),
  );
}

/** @type {(history: History, rules: Look | undefined) => Child} */
export function plotsCard(history, rules) {
  const plots = figuresOf(history.record).map((figure) => gamePlot(figure, history, rules));
  return plots.length > 0 && card("plots-card", plots);
}
