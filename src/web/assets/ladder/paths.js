// The URLs of the ladders' pages, which hold names that users chose.

import { buildUrl } from "../lib/url.js";

// A browser resolves "." and ".." in a path, even if they are percent-encoded. So each gets a "~" in front,
// as does any name that would then be mistaken for an escaped one.
const NEEDS_TILDE = /^~*\.\.?$/;

/** @type {(name: string) => string} */
const encodeName = (name) => encodeURIComponent(NEEDS_TILDE.test(name) ? `~${name}` : name);

/** @type {(segment: string) => string} */
export function decodeName(segment) {
  try {
    const name = decodeURIComponent(segment);
    return NEEDS_TILDE.test(name) ? name.replace(/^~/, "") : name;
  } catch {
    // Someone has typed a "%" that stands for itself.
    return segment;
  }
}

/** @type {(ladder: string) => string} */
export const ladderPath = (ladder) => `/ladders/${encodeName(ladder)}`;

/** @type {(ladder: string, bot: string) => string} */
export const botPath = (ladder, bot) => `${ladderPath(ladder)}/bots/${encodeName(bot)}`;

/**
 * The bot's page on the server, as opposed to that on one ladder.
 * @type {(bot: string) => string}
 */
export const anyBotPath = (bot) => `/bots/${encodeName(bot)}`;

/** @type {(ladder: string, bot?: string) => string} */
export const gamesPath = (ladder, bot) => buildUrl("/", { ladder, ...(bot && { bot }) });
