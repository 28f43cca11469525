// Puts the server's refusals into a person's words. Its own messages are for programmers, and name calls and fields.

/** @type {Record<string, string>} */
const BY_REASON = {
  GAME_NOT_FOUND: "there is no such game. The link may be cut short, or the game may be too old to be kept",
  TOURNAMENT_NOT_FOUND: "there is no such tournament. The link may be cut short, or it may be too old to be kept",
  NOT_ON_LADDER: "that bot is not on this ladder",
  KEY_NOT_FOUND: "there is no API key of that name",
  BAD_SEAT_TOKEN: "this browser no longer holds a seat in this game",
  BAD_ORGANIZER_TOKEN: "only an organizer may do this",
  PLY_MISMATCH: "the game has moved on, so look at the board again",
  REQUEST_ID_REUSED: "this has been sent once already, so reload the page",
  KEY_CHANGED: "the server's API keys have changed. Reconnecting…",
  STORE_UNAVAILABLE: "the server cannot reach its database just now",
  NODE_UNAVAILABLE: "a part of the server is out of reach just now",
};

/**
 * For the messages that say something which the page cannot know, so that only a part is replaced.
 * @type {Record<string, [RegExp, string][] | undefined>}
 */
const REWORDINGS = {
  BAD_API_KEY: [
    [/; send a key as .*$/s, ""],
    [/ for this call$/, " for this, so sign in"],
  ],
  ROLE_NOT_ALLOWED: [[/^this call needs .*; this (\S+) key lacks it$/s, "the API key's role, $1, does not allow this"]],
  CHALLENGE_REFUSED: [[/; `referee bots`.*$/s, ""]],
  UNKNOWN_RULES: [
    [/^there are no rules named (.*); the rules are .*$/s, "there is no game named $1"],
    [/^bad parameters for [^:]*: (.*); an example is .*$/s, "$1"],
  ],
  // The message starts with the field's path, such as "player1.name".
  INVALID_FIELD: [
    [/^\S*\bname: /, "the name: "],
    [/^\S*time_control\S*: /, "the time limit: "],
    [/^start_position: /, "the starting position: "],
  ],
};

/** @type {(refusal: { reason: string, message: string }) => string} */
export function describeRefusal({ reason, message }) {
  if (Object.hasOwn(BY_REASON, reason)) return BY_REASON[reason];
  return (REWORDINGS[reason] ?? []).reduce((text, [pattern, words]) => text.replace(pattern, words), message);
}
