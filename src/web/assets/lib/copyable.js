// Text with a button that copies it.

import { h } from "./dom.js";
import { redraw } from "./render.js";
import { button } from "./widgets.js";

/** @import { Child, View } from "./dom.js" */

let lastCopy = { text: "", label: "" };

/**
 * A page that is served without TLS has no clipboard, so the text is selected instead.
 * @type {(text: string, shown: Element | null) => Promise<void>}
 */
async function copy(text, shown) {
  try {
    await navigator.clipboard.writeText(text);
    lastCopy = { text, label: "Copied" };
  } catch {
    if (shown) getSelection()?.selectAllChildren(shown);
    lastCopy = { text, label: document.execCommand("copy") ? "Copied" : "Selected" };
  }
  redraw();
}

/** @type {(text: string, ...moreButtons: Child[]) => View} */
export function copyable(text, ...moreButtons) {
  /** @type {Element | null} */
  let shown = null;
  const remember = (/** @type {Element} */ element) => {
    shown = element;
  };
  const label = lastCopy.text === text ? lastCopy.label : "Copy";
  return h(
    "div",
    { class: "copyable" },
    h("pre", { tabindex: 0, after: remember }, text),
    h(
      "div",
      { class: "inline" },
      button(label, () => copy(text, shown), { class: "small" }),
      moreButtons,
    ),
  );
}
