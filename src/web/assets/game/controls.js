// The buttons and keys that step through a game and play it back.

import { h, isPlainKey } from "../lib/dom.js";
import { countWithNoun } from "../lib/format.js";
import { button } from "../lib/widgets.js";
import { SPEEDS } from "./playback.js";

/** @import { View } from "../lib/dom.js" */
/** @import { History } from "./history.js" */

const USES_SPACE = "button, [role=button], select, summary, textarea, .point";
const ICONS = {
  Play: "M3 1v10l8-5z",
  Pause: "M2 1h3v10H2zM7 1h3v10H7z",
  Replay: "M1 1h2v10H1zM4.5 1v10L12 6z",
};

/** @type {(event: KeyboardEvent) => boolean} */
function isSpaceFree(event) {
  const { target } = event;
  if (!(target instanceof Element)) return isPlainKey(event);
  // The slider, a step or a move keeps the focus after a click, and playing on from there is what comes next.
  return (
    target.matches(".steps input, .steps button, .moves button") || (isPlainKey(event) && !target.closest(USES_SPACE))
  );
}

/** @type {(history: History, event: KeyboardEvent) => void} */
export function onHistoryKey(history, event) {
  if (event.key === " " && isSpaceFree(event) && history.canToggle) {
    event.preventDefault();
    if (!event.repeat) history.toggle();
    return;
  }
  /** @type {Record<string, number | undefined>} */
  const steps = { ArrowLeft: history.stepStart, ArrowRight: history.nextPly, Home: 0, End: Infinity };
  const ply = steps[event.key];
  if (ply === undefined || !isPlainKey(event)) return;
  event.preventDefault();
  history.goTo(ply);
}

/** @type {(history: History) => View} */
function playButton(history) {
  const { isPlaying, isLatest, canToggle, record } = history;
  const start = isLatest && record.finish ? "Replay" : "Play";
  const name = isPlaying ? "Pause" : start;
  const icon = h("svg", { viewBox: "0 0 12 12", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
  return button([icon, name], canToggle && (() => history.toggle()), {
    class: canToggle && record.finish ? "play primary" : "play",
    title: `${name} (Space)`,
    "aria-keyshortcuts": "Space",
  });
}

/** @type {(history: History) => View} */
function speedMenu({ playback }) {
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ { target }) => {
    playback.speed = Number(target.value);
  };
  const options = SPEEDS.map((speed) => h("option", { value: speed }, `${countWithNoun(speed, "move")}/s`));
  return h("select", { name: "speed", "aria-label": "Speed", value: String(playback.speed), onchange }, options);
}

/** @type {(history: History) => View} */
export function historyControls(history) {
  const { ply, isLatest } = history;
  /** @type {(text: string, name: string, ply: number, canGo: boolean) => View} */
  const step = (text, name, ply, canGo) => button(text, canGo && (() => history.goTo(ply)), { "aria-label": name });
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
    history.goTo(history.plyAfter(target.valueAsNumber));
  const max = history.record.stepEnds.length - 1;
  return h(
    "nav",
    { class: "history", "aria-label": "History" },
    h(
      "div",
      { class: "steps" },
      step("«", "First move", 0, ply > 0),
      step("‹", "Previous move", history.stepStart, ply > 0),
      h("input", { type: "range", min: 0, max, value: history.step, "aria-label": "Move", oninput }),
      step("›", "Next move", history.nextPly, !isLatest),
      step("»", "Latest move", Infinity, !isLatest),
    ),
    h("div", { class: "playback" }, playButton(history), speedMenu(history)),
  );
}
