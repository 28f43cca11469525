// The seats that this browser holds, and the links that give one to a friend.

import { markOf } from "../lib/format.js";

/** @import { Side } from "../types.js" */
/** @typedef {Partial<Record<Side, string>>} Tokens */
/** @typedef {{ invites?: Tokens, isOver?: boolean }} Notes */
/** @typedef {[gameId: string, tokens: Tokens, notes?: Notes]} Holding */

const GAMES_KEPT = 100;

/** @type {Side[]} */
export const SIDES = ["SIDE_X", "SIDE_O"];

/**
 * The newest first.
 * @type {() => Holding[]}
 */
export const holdings = () => JSON.parse(localStorage.getItem("seats") ?? "[]");

/** @type {(gameId: string) => { tokens: Tokens, notes: Notes }} */
export function holdingIn(gameId) {
  const [, tokens = {}, notes = {}] = holdings().find(([id]) => id === gameId) ?? [];
  return { tokens, notes };
}

/**
 * Finished games are the first to make room.
 * @type {(gameId: string, tokens: Tokens, notes: Notes) => void}
 */
export function hold(gameId, tokens, notes) {
  const others = holdings().filter(([id]) => id !== gameId);
  others.sort(([, , first], [, , second]) => Number(first?.isOver ?? 0) - Number(second?.isOver ?? 0));
  localStorage.setItem("seats", JSON.stringify([[gameId, tokens, notes], ...others].slice(0, GAMES_KEPT)));
}

/** @type {(gameId: string) => void} */
export function noteEnd(gameId) {
  const held = holdings().find(([id]) => id === gameId);
  if (held && !held[2]?.isOver) hold(gameId, held[1], { isOver: true });
}

/**
 * The one that was taken last, since watching with it is what joins its seat.
 * @type {(tokens: Tokens) => string | undefined}
 */
export const latestToken = (tokens) => Object.values(tokens).find(Boolean);

/**
 * The token is in the fragment, which no server or log is sent.
 * @type {(gameId: string, side: Side, token: string) => string}
 */
export const inviteLink = (gameId, side, token) =>
  `${location.origin}/games/${gameId}#${new URLSearchParams({ seat: markOf(side), token })}`;

/**
 * The seat that the address offers. It stays there until `clearInvite`.
 * @type {() => { side: Side, token: string } | undefined}
 */
export function offeredSeat() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const side = SIDES.find((side) => markOf(side) === fragment.get("seat"));
  const token = fragment.get("token");
  return side && token ? { side, token } : undefined;
}

export function clearInvite() {
  history.replaceState(null, "", location.pathname + location.search);
}
