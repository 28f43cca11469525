// How the calls and streams that are under way are faring.

import { redraw } from "../lib/screen.js";

/** The server's own answer, as against a connection that failed. */
export class Refusal extends Error {
  /** @param {{ reason: string, message: string }} body @param {boolean} isPassing Whether waiting may cure it. */
  constructor({ reason, message }, isPassing) {
    super(message);
    this.reason = reason;
    this.isPassing = isPassing;
  }
}

/** @type {Map<object, "live" | "offline" | Refusal>} */
const states = new Map();
const recoveries = new EventTarget();

/** @type {number | undefined} */
let offlineSince;

/**
 * `who` stands for one call or stream, and no state says that it is over.
 * @type {(who: object, state?: "live" | "offline" | Refusal) => void}
 */
export function report(who, state) {
  if (state) states.set(who, state);
  else states.delete(who);
  offlineSince = [...states.values()].includes("offline") ? (offlineSince ?? Date.now()) : undefined;
  redraw();
}

export const isOffline = () => offlineSince !== undefined;

export const isLive = () => [...states.values()].includes("live");

export const passingRefusal = () => [...states.values()].find((state) => state instanceof Refusal);

/** It stands still while the page is offline, since the game may have gone on meanwhile. */
export const shownTime = () => offlineSince ?? Date.now();

/**
 * Says that a call has got through after failing, or else that a stream has.
 * @type {(kind: "call" | "stream") => void}
 */
export function announceRecovery(kind) {
  recoveries.dispatchEvent(new Event(kind));
}

/** @type {(kind: "call" | "stream", listener: () => void, signal: AbortSignal) => void} */
export function onRecovery(kind, listener, signal) {
  recoveries.addEventListener(kind, listener, { signal });
}

/**
 * Waits before another try: longer with each, and no longer once anything has got through.
 * @type {(tries: number) => Promise<void>}
 */
export async function backOff(tries) {
  const over = new AbortController();
  await new Promise((resolve) => {
    setTimeout(resolve, Math.min(125 * 2 ** tries, 1000) * (1 + Math.random() / 2));
    onRecovery("call", () => resolve(undefined), over.signal);
    onRecovery("stream", () => resolve(undefined), over.signal);
  });
  over.abort();
}

/** @type {(error: unknown) => string} */
export function describeError(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
