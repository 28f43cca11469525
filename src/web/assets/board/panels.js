// Draws the parts of a view that are not on its board: panels of cards, dice and texts, and free text.

import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { colourBoard } from "../lib/sides.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Board, Look, Panel } from "../types.js" */

// For each face, the places of its pips on a grid of three by three.
const PIPS = [[], [4], [2, 6], [2, 4, 6], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]];

/** @type {(name: string) => View} */
function playingCard(name) {
  if (name === "?") return h("span", { class: "playing-card face-down", role: "img", "aria-label": "face-down card" });
  const [, rank, suit] = name.match(/^(.{1,2})([♠♥♦♣])$/) ?? [];
  const face = suit ? [h("span", { class: "rank" }, rank), h("span", { class: "suit" }, suit)] : name;
  return h("span", { class: /[♥♦]/.test(name) ? "playing-card red" : "playing-card" }, face);
}

/** @type {(face: number) => View} */
function die(face) {
  if (face >= PIPS.length) return h("span", { class: "die" }, face);
  const pips = PIPS[face].map((place) => `M${1 + (place % 3)} ${1 + Math.floor(place / 3)}h0`);
  const kind = face
    ? { class: "die", "aria-label": `die: ${face}` }
    : { class: "die face-down", "aria-label": "covered die" };
  const unknown = !face && h("path", { class: "unknown", d: "M1.4 1.45c0-.8 1.2-.8 1.2 0 0 .5-.6.4-.6 1M2 3.1h0" });
  return h("svg", { ...kind, viewBox: "0 0 4 4", role: "img" }, h("path", { d: pips.join("") }), unknown);
}

/** @type {(panel: Panel) => View} */
function drawPanel({ title, side, texts = [], cards = [], dice = [] }) {
  const mark = side && markOf(side);
  const hasThings = cards.length + dice.length > 0;
  return h(
    "div",
    { class: `panel ${mark ?? ""}`.trim(), role: "group", "aria-label": title ?? mark },
    h("small", {}, mark && h("b", { class: `mark ${mark}` }, mark), title !== mark && h("bdi", {}, title)),
    hasThings && h("div", { class: "things" }, cards.map(playingCard), dice.map(die)),
    h(
      "div",
      { class: "texts" },
      texts.map((text) => h("bdi", {}, text)),
    ),
  );
}

/** @type {(board: Board, look: Look) => Child} */
export function drawPanels({ rows, drawing }, look) {
  const { panels = [], text } = drawing ?? {};
  if (panels.length === 0 && !text) return false;
  return h(
    "div",
    { class: look.boardColour && !rows?.length ? "off-board table" : "off-board", after: colourBoard(look) },
    panels.length > 0 && h("div", { class: "panels" }, panels.map(drawPanel)),
    text && h("p", { class: text.includes("\n") ? "view-text preformatted" : "view-text" }, text),
  );
}
