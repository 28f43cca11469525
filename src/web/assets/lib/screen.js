// Decides when the page is drawn. Nothing moves while a button or a finger is down.

import { patch } from "./dom.js";

/** @import { Child } from "./dom.js" */

// A menu can swallow the end of a press.
const LONGEST_PRESS_MS = 2000;
// After a tap, the click comes a little later than the finger's lifting.
const CLICK_DELAY_MS = 60;
const FRAME_MS = 16;
// So that a large page leaves time for its reader, it rests for this many times as long as it took to draw.
const REST_FACTOR = 4;
// A pointer that has rested for longer is no longer aiming at anything.
const AIMING_MS = 2500;

/** @type {() => void} */
let draw = () => {};
let timer = 0;
let heldUntil = 0;
let drawingTime = 0;
const pointer = { target: /** @type {EventTarget | null} */ (null), time: 0 };

/** @type {(delay: number) => void} */
function drawIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = 0;
    if (performance.now() < heldUntil) drawIn(FRAME_MS);
    else draw();
  }, delay);
}

/** Call it after any change that does not come straight from a click or a key. */
export function redraw() {
  if (!timer) drawIn(Math.max(FRAME_MS, REST_FACTOR * drawingTime));
}

/** @type {(root: Element, view: () => Child) => void} */
export function mount(root, view) {
  draw = () => {
    const start = performance.now();
    patch(root, view());
    // This lays the page out, which is part of the cost.
    root.getBoundingClientRect();
    drawingTime = performance.now() - start;
  };
  root.replaceChildren();
  for (const type of ["click", "input", "submit", "keydown"]) {
    addEventListener(type, () => {
      heldUntil = 0;
      drawIn(0);
    });
  }
  addEventListener("pointerdown", () => hold(LONGEST_PRESS_MS));
  addEventListener("pointerup", () => hold(CLICK_DELAY_MS));
  addEventListener("pointercancel", () => hold(0));
  for (const type of ["pointerdown", "pointermove", "wheel"]) {
    addEventListener(type, ({ target }) => Object.assign(pointer, { target, time: performance.now() }), {
      passive: true,
    });
  }
  draw();
}

/** @type {(span: number) => void} */
function hold(span) {
  heldUntil = performance.now() + span;
}

/**
 * Whether a person is aiming at, has tabbed to, or has selected something in an element that `selector` matches.
 * A list that is in use keeps its rows where they are, and is drawn again soon in case that is over.
 * @type {(selector: string) => boolean}
 */
export function isInUse(selector) {
  const selection = getSelection();
  const places = [
    performance.now() - pointer.time < AIMING_MS && pointer.target,
    document.querySelector(":focus-visible"),
    selection?.type === "Range" && selection.anchorNode?.parentElement,
  ];
  const isUsed = places.some((place) => place instanceof Element && place.closest(selector));
  if (isUsed) lookAgainSoon();
  return isUsed;
}

let recheck = 0;

function lookAgainSoon() {
  clearTimeout(recheck);
  recheck = setTimeout(redraw, 250);
}
