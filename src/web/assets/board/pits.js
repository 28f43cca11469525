// Draws a board of pits. A label that is a number counts seeds, and a label where there is no point is a store.

import { h } from "../lib/dom.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Point } from "./points.js" */

const RADIUS = 0.43;
// The label tells the rest.
const MAX_SEEDS = 72;
const SEED_SHADES = 3;
const SEED_SPACING = 0.092;
// In a spiral that turns by this, each seed keeps its place as others are added.
const GOLDEN_ANGLE = 2.39996;

/** @type {(point: Point | undefined) => number | undefined} */
const seedsAt = (point) => (point && /^\d+$/.test(point.label) ? Number(point.label) : undefined);

/**
 * `stretch` is how many times as tall as wide the heap may be.
 * @type {(count: number, stretch: number, turn: number) => View[]}
 */
function heap(count, stretch, turn) {
  const shown = Math.min(count, MAX_SEEDS);
  const spacing = Math.min(SEED_SPACING / Math.sqrt(stretch), 0.31 / Math.sqrt(shown));
  const shades = Array.from({ length: SEED_SHADES }, () => "");
  for (let seed = 0; seed < shown; seed++) {
    const distance = spacing * Math.sqrt(seed + 0.5);
    const angle = turn + seed * GOLDEN_ANGLE;
    const place = [distance * Math.cos(angle), distance * Math.sin(angle) * stretch];
    const slant = [0.04 * Math.cos(3 * angle), 0.04 * Math.sin(3 * angle)];
    shades[seed % SEED_SHADES] += `M${place.map((it) => it.toFixed(3))}l${slant.map((it) => it.toFixed(3))}`;
  }
  return shades.map((d, shade) => h("path", { class: `seeds shade-${shade}`, d }));
}

/**
 * On a board of two rows, a count lies on the rim beside its pit.
 * @type {(point: Point, gain: number, height: number) => View}
 */
function count({ x, y, label }, gain, height) {
  const outward = y < height / 2 ? -0.68 : 0.68;
  const isOnRim = height <= 2;
  const place = { x, y: isOnRim ? y + outward : y, "font-size": Math.min(0.34, 1.3 / [...label].length) };
  return h(
    "text",
    { class: isOnRim ? "label on-rim" : "label", ...place },
    label,
    gain !== 0 && h("tspan", { class: "gain", dx: 0.04 }, gain > 0 ? `+${gain}` : `−${-gain}`),
  );
}

/**
 * `earlier` has the points as they were before the last move, by name.
 * @type {(points: Point[], earlier: Map<string, Point>, marked: string[], height: number) => Child}
 */
export function drawPits(points, earlier, marked, height) {
  return points.map((point) => {
    const { name, mark, label, x, y, column, row } = point;
    const isStore = mark === " " && !points.some((other) => other !== point && other.x === x);
    const length = (isStore ? height : 1) - 1 + 2 * RADIUS;
    const seeds = seedsAt(point) ?? 0;
    const gain = seeds - (seedsAt(earlier.get(name)) ?? seeds);
    const kind = ["pit", isStore && "store", marked.includes(name) ? "picked" : gain !== 0 && "sown"];
    const hollow = { x: -RADIUS, y: -length / 2, width: 2 * RADIUS, height: length, rx: RADIUS };
    return h(
      "g",
      { key: name, "data-point": name },
      h(
        "g",
        { transform: `translate(${x} ${isStore ? height / 2 : y})` },
        h("rect", { class: kind.filter(Boolean).join(" "), ...hollow }),
        heap(seeds, length / (2 * RADIUS), column + 4 * row),
      ),
      label && count(point, marked.includes(name) ? 0 : gain, height),
    );
  });
}
