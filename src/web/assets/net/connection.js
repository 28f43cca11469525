// Tracks the state of the calls and streams in progress: live, offline or refused.

import { describeRefusal } from "../lib/refusals.js";
import { redraw } from "../lib/render.js";

/** An error that the server itself returned, as opposed to a failed connection. */
export class Refusal extends Error {
  /** @param {{ reason: string, message: string }} body @param {boolean} isTransient Whether a retry may succeed. */
  constructor({ reason, message }, isTransient) {
    super(message);
    this.reason = reason;
    this.isTransient = isTransient;
  }
}

/** @type {Map<object, "live" | "offline" | Refusal>} */
const states = new Map();
const recoveries = new EventTarget();

/** @type {number | undefined} */
let offlineSince;

/**
 * Records the state of one call or stream, which `owner` identifies. Omit `state` once it has ended.
 * @type {(owner: object, state?: "live" | "offline" | Refusal) => void}
 */
export function reportState(owner, state) {
  if (state) states.set(owner, state);
  else states.delete(owner);

  if ([...states.values()].includes("offline")) offlineSince ??= Date.now();
  else offlineSince = undefined;
  redraw();
}

export const isOffline = () => offlineSince !== undefined;

export const isLive = () => [...states.values()].includes("live");

export const transientRefusal = () => [...states.values()].find((state) => state instanceof Refusal);

/** The time that clocks show. It stands still while the page is offline, since the game may have gone on meanwhile. */
export const shownTime = () => offlineSince ?? Date.now();

/**
 * Tells listeners that a call has succeeded after failing, or that a stream has connected.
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
 * Waits before a retry, with exponential backoff. Returns early once any other call or stream recovers.
 * @type {(failures: number) => Promise<void>}
 */
export async function backOff(failures) {
  const listeners = new AbortController();
  await new Promise((resolve) => {
    setTimeout(resolve, Math.min(125 * 2 ** failures, 1000) * (1 + Math.random() / 2));
    onRecovery("call", () => resolve(undefined), listeners.signal);
    onRecovery("stream", () => resolve(undefined), listeners.signal);
  });
  listeners.abort();
}

/** @type {(error: unknown) => string} */
export function describeError(error) {
  const message = error instanceof Error ? error.message : String(error);
  const text = error instanceof Refusal ? describeRefusal(error) : message;
  return text.charAt(0).toUpperCase() + text.slice(1);
}
