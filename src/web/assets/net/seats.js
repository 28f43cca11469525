// The seat tokens that this browser keeps in local storage, and the links that give a seat to a friend.

import { markOf } from "../lib/format.js";
import { SIDES } from "../lib/sides.js";

/** @import { Side } from "../types.js" */
/** @typedef {Partial<Record<Side, string>>} Tokens */
/** @typedef {{ invites?: Tokens, isOver?: boolean }} Notes */
/** @typedef {[gameId: string, tokens: Tokens, notes?: Notes]} StoredSeats */

const MAX_STORED_GAMES = 100;

/**
 * The seats of every stored game, newest first.
 * @type {() => StoredSeats[]}
 */
export const allStoredSeats = () => JSON.parse(localStorage.getItem("seats") ?? "[]");

/** @type {(gameId: string) => { tokens: Tokens, notes: Notes }} */
export function storedSeatsOf(gameId) {
  const [, tokens = {}, notes = {}] = allStoredSeats().find(([id]) => id === gameId) ?? [];
  return { tokens, notes };
}

/**
 * Stores a game's seats. When there are too many games, finished ones are dropped first.
 * @type {(gameId: string, tokens: Tokens, notes: Notes) => void}
 */
export function storeSeats(gameId, tokens, notes) {
  const others = allStoredSeats().filter(([id]) => id !== gameId);
  others.sort(([, , first], [, , second]) => Number(first?.isOver ?? 0) - Number(second?.isOver ?? 0));
  localStorage.setItem("seats", JSON.stringify([[gameId, tokens, notes], ...others].slice(0, MAX_STORED_GAMES)));
}

/** @type {(gameId: string) => void} */
export function markFinished(gameId) {
  const held = allStoredSeats().find(([id]) => id === gameId);
  if (!held) return;
  const [, tokens, notes] = held;
  if (!notes?.isOver) storeSeats(gameId, tokens, { isOver: true });
}

/**
 * The token that was stored last. Pages use this one, since watching with a token is what joins its seat.
 * @type {(tokens: Tokens) => string | undefined}
 */
export const latestToken = (tokens) => Object.values(tokens).find(Boolean);

/**
 * The token is in the fragment, which browsers do not send, so it reaches no server or log.
 * @type {(gameId: string, side: Side, token: string) => string}
 */
export const inviteLink = (gameId, side, token) =>
  `${location.origin}/games/${gameId}#${new URLSearchParams({ seat: markOf(side), token })}`;

/**
 * The seat that the URL's fragment offers. It stays in the URL until `clearInvite`.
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
