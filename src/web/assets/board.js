// Draws any board as SVG, one unit to a point.

import { get } from "./api.js";
import { svg } from "./dom.js";

const linesByRules = new Map();

// The lines that the rules draw between points; none for a plain grid.
export async function linesFor(rules) {
  if (!linesByRules.has(rules)) linesByRules.set(rules, await get(`/page/lines?${new URLSearchParams({ rules })}`).catch(() => undefined));
  const lines = linesByRules.get(rules);
  if (!lines) linesByRules.delete(rules);
  return lines ?? [];
}

function stone(mark, x, y, isDisc) {
  if (isDisc) return [svg("circle", { class: `disc ${mark}`, cx: x, cy: y, r: 0.36 }), svg("text", { class: "letter", x, y }, mark)];
  if (mark === "O") return svg("circle", { class: "stone O", cx: x, cy: y, r: 0.27 });
  return svg("path", { class: "stone X", d: `M${x - 0.25} ${y - 0.25}l.5 .5m0 -.5l-.5 .5` });
}

function target(name, x, y, onPick) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onPick(name);
  };
  const attributes = { class: "target", role: "button", tabindex: 0, "aria-label": name, "data-key": name };
  return svg("circle", { ...attributes, cx: x, cy: y, r: 0.44, onclick: () => onPick(name), onkeydown });
}

export function drawBoard({ rows }, { lines, marked = [], winning = [], targets = [], onPick, hasLabels = false }) {
  const [width, height, hasLines] = [rows[0].length, rows.length, lines.length > 0];
  const centre = (name) => [name.charCodeAt(0) - 96.5, height - Number(name.slice(1)) + 0.5];
  const segment = (kind, from, to) => svg("path", { class: kind, d: `M${centre(from)}L${centre(to)}` });
  const letter = (column) => String.fromCharCode(97 + column);
  const points = rows.flatMap((row, top) => [...row].map((mark, column) => ({ mark, name: letter(column) + (height - top) })));
  const [back, front] = [[], []];
  for (const { mark, name } of points.filter((point) => point.mark !== " ")) {
    const [x, y] = centre(name);
    const kind = marked.includes(name) ? " marked" : "";
    if (hasLines) back.push(kind && svg("circle", { class: kind, cx: x, cy: y, r: 0.47 }), svg("circle", { class: "dot", cx: x, cy: y, r: 0.09 }));
    else back.push(svg("rect", { class: `cell${kind}`, x: x - 0.47, y: y - 0.47, width: 0.94, height: 0.94, rx: 0.1 }));
    if (mark !== ".") back.push(stone(mark, x, y, hasLines));
    if (targets.includes(name)) front.push(target(name, x, y, onPick));
  }
  const margin = hasLabels ? Math.max(width, height) * 0.035 + 0.15 : 0;
  const label = (x, y, text) => svg("text", { class: "label", x, y, "font-size": margin * 0.62 }, text);
  const labels = hasLabels && [
    rows.map((_, top) => label(-margin / 2, top + 0.5, String(height - top))),
    [...rows[0]].map((_, column) => label(column + 0.5, height + margin / 2, letter(column))),
  ];
  const described = ["X", "O"].map((side) => `${side}: ${points.filter(({ mark }) => mark === side).map(({ name }) => name).join(" ") || "none"}`);
  return svg("svg",
    { class: "board", viewBox: `${-margin} 0 ${width + margin} ${height + margin}`, role: "group", "aria-label": `Board. ${described.join(". ")}` },
    lines.map(([from, to]) => segment("line", from, to)), back, labels,
    winning.length > 0 && segment("winning", winning[0], winning.at(-1)), front);
}
