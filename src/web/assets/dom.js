// Builds elements. Strings only ever become text nodes or attribute values, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, ...children);
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces the children, and keeps the keyboard's focus on the one with the same `data-key`.
export function show(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return parent;
}

const shown = new WeakMap();

// Redraws only if `data` has changed, so that a click or a selection is not lost to an update.
export function showIfChanged(parent, data, draw) {
  const text = JSON.stringify(data);
  if (shown.get(parent) === text) return;
  shown.set(parent, text);
  show(parent, draw(data));
}

export const link = (href, ...children) => h("a", { href, "data-key": href }, ...children);

export const table = (headings, rows) =>
  h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))))));

// The total of a match that only its SPRT ends.
const OPEN_ENDED = 2e9;

export const outOf = (played, total) => (total === OPEN_ENDED ? `${played}` : `${played} of ${total}`);

export const markOf = (side) => (side === "SIDE_O" ? "O" : "X");

export const seatsOf = (game) => [game.player1, game.player2].sort((a) => (a.side === "SIDE_X" ? -1 : 1));

export const player = (seat) =>
  h("span", { class: "player" }, h("b", { class: markOf(seat.side) }, markOf(seat.side)), h("bdi", {}, seat.name));

export const mebibytes = (bytes = 0) => `${Math.ceil((Number(bytes) * 10) / 2 ** 20) / 10} MiB`;

export function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  return seconds < 60 ? `${seconds.toFixed(1)} s` : `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}
