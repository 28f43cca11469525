// Components that several pages share.

import { h } from "./dom.js";
import { markOf, withoutTerminalCodes } from "./format.js";
import { redraw } from "./render.js";
import { followInPlace } from "./url.js";

/** @import { Child, Props, View } from "./dom.js" */
/** @import { Seat } from "../types.js" */

/**
 * A card takes the focus when the focused element inside it is removed.
 * @type {(kind: string, ...children: Child[]) => View}
 */
export const card = (kind, ...children) =>
  h("section", { class: `card ${kind}`, tabindex: -1, "data-focus-fallback": true }, children);

/** @type {(title: string, ...beside: Child[]) => View} */
export const cardHead = (title, ...beside) => h("div", { class: "card-head" }, h("h2", {}, title), beside);

/** @type {(text: Child) => View} */
export const placeholder = (text) => h("p", { class: "placeholder" }, text);

/** @type {(text: string | undefined) => View} */
export const errorLine = (text) => h("p", { class: "error", role: "alert" }, text);

/** @type {(text: string, control: View) => View} */
export const field = (text, control) => h("label", { class: "field" }, h("span", {}, text), control);

/**
 * A form control that keeps `values[name]` up to date with what is typed.
 * @type {(tag: string, values: Record<string, string>, name: string, props?: Props, ...children: Child[]) => View}
 */
export function boundControl(tag, values, name, props = {}, ...children) {
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    values[name] = target.value;
    redraw();
  };
  return h(
    tag,
    { name, autocomplete: "off", ...props, value: values[name] ?? "", oninput, onchange: oninput },
    ...children,
  );
}

/**
 * With no `action`, the button is only marked `aria-disabled`, since `disabled` would take the focus away.
 * @type {(text: Child, action: (() => void) | false, props?: Props) => View}
 */
export const button = (text, action, props = {}) =>
  h("button", { type: "button", ...props, "aria-disabled": String(!action), onclick: action || undefined }, text);

/**
 * A link to another page of a list.
 * @type {(text: string, href: string | false) => View}
 */
export const pageLink = (text, href) =>
  h(
    "a",
    { class: "button", href, role: "link", tabindex: 0, "aria-disabled": String(!href), onclick: followInPlace },
    text,
  );

/** @type {(seat: Pick<Seat, "name" | "side">) => View} */
export const player = ({ name, side }) =>
  h(
    "span",
    { class: "player", title: name },
    h("b", { class: `mark ${markOf(side)}` }, markOf(side)),
    h("bdi", {}, name),
  );

/**
 * A game's players, on two lines.
 * @type {(seats: Seat[], draw?: (seat: Seat) => View) => View}
 */
export function playerList(seats, draw = player) {
  const shown = seats.length > 4 ? seats.slice(0, 3) : seats;
  const rest = seats.length - shown.length;
  return h("div", { class: "player-list" }, shown.map(draw), rest > 0 && h("small", {}, `${rest} more`));
}

/** @type {(headings: Child[], rows: View[], kind?: string) => View} */
export function table(headings, rows, kind = "") {
  const cells = headings.map((heading) => heading !== false && h("th", { scope: "col" }, heading));
  return h("table", { class: kind }, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows));
}

/**
 * A cell that is `false` is left out, like a heading that is `false`.
 * @type {(key: string, cells: Child[]) => View}
 */
export function row(key, cells) {
  const shown = cells.map((cell) => cell !== false && h("td", {}, cell));
  return h("tr", { key }, shown);
}

/** @type {WeakSet<Element>} */
const scrolledToEnd = new WeakSet();

/**
 * A collapsible panel of a bot's output. It scrolls to its end the first time that it is opened.
 * @type {(title: Child, output: string, isOpen: boolean) => View}
 */
export function stderrPanel(title, output, isOpen) {
  const showEnd = (/** @type {HTMLDetailsElement} */ details) => {
    const text = details.querySelector("pre");
    if (!details.open || !text || scrolledToEnd.has(text)) return;
    scrolledToEnd.add(text);
    text.scrollTop = text.scrollHeight;
  };
  const ontoggle = (/** @type {{ currentTarget: HTMLDetailsElement }} */ event) => showEnd(event.currentTarget);
  const text = h("pre", { tabindex: 0 }, withoutTerminalCodes(output));
  return h("details", { open: isOpen, after: showEnd, ontoggle }, h("summary", {}, title), text);
}
