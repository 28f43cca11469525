// Formats values as text.

import { SIDES } from "./sides.js";

/** @import { AwaitedPlayer, Evaluation, Outcome, RulesInfo, Seat, Side, TimeControl, Tournament } from "../types.js" */

// The `gamesTotal` of a match that has no limit on games, and that only its SPRT ends.
const OPEN_ENDED = 2e9;

const LIST = new Intl.ListFormat("en");
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

/**
 * The words for each detail code that does not read well as it is.
 * @type {Record<string, string>}
 */
const ENDINGS = {
  line: "completed a line",
  board_full: "board is full",
  no_capture: "too long with no capture",
  fifty_moves: "fifty-move rule",
  area: "area counted",
  discs: "discs counted",
  seeds: "seeds counted",
  points: "on points",
  target: "reached the target",
  move_limit: "move limit reached",
  max_plies: "move limit reached",
  too_long: "move limit reached",
  move_timeout: "out of time",
  clock: "out of time",
  illegal: "illegal move",
  malformed: "unreadable move",
  cannot_start: "could not start",
  start_timeout: "did not start in time",
  exited: "quit early",
  closed_output: "closed its output",
  line_too_long: "wrote too long a line",
  bad_option: "refused an option",
  call_failed: "answered with an error",
  rules_error: "error in the rules",
  join_timeout: "did not join",
  reported: "failed",
  organizer: "aborted",
  tournament: "aborted",
  shutdown: "server stopped",
  resources: "server overloaded",
  internal: "server error",
};

/** @type {Record<string, string>} */
const REASONS = {
  END_REASON_RULES: "outplayed",
  END_REASON_TIMEOUT: "out of time",
  END_REASON_PLAYER_FAILED: "failed",
  END_REASON_NO_SHOW: "did not join",
};

/**
 * Such as "X".
 * @type {(side: Side) => string}
 */
export const markOf = (side) => side.replace("SIDE_", "");

/**
 * The seats in the order of their sides.
 * @type {(game: { player1: Seat, player2?: Seat, morePlayers?: Seat[] }) => Seat[]}
 */
export const seatsOf = ({ player1, player2, morePlayers = [] }) =>
  [player1, player2 ?? [], morePlayers]
    .flat()
    .sort((one, other) => SIDES.indexOf(one.side) - SIDES.indexOf(other.side));

/** @type {(items: string[]) => string} */
export const listOf = (items) => LIST.format(items);

/** @type {(points: number) => string} */
export const formatPoints = (points) => String(Number(points.toFixed(2))).replace("-", "−");

/**
 * Such as "+0.46/12", or "#3/20" for a mate in three.
 * @type {(evaluation: Evaluation) => string}
 */
export function formatEvaluation({ centipawns, mate, depth }) {
  const pawns = centipawns === undefined ? "" : `${centipawns > 0 ? "+" : ""}${(centipawns / 100).toFixed(2)}`;
  const score = (mate === undefined ? pawns : `#${mate}`).replace("-", "−");
  if (depth === undefined) return score;
  return score ? `${score}/${depth}` : `depth ${depth}`;
}

/** @type {(count: number, noun: string) => string} */
export const countWithNoun = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(text: string) => string} */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(code: string) => string} */
export const inWords = (code) => code.toLowerCase().replaceAll("_", " ");

/**
 * How a game ended, in a few words, such as "out of time".
 * @type {(ending: Pick<Outcome, "detail">) => string}
 */
export const describeEnding = ({ detail }) => (Object.hasOwn(ENDINGS, detail) ? ENDINGS[detail] : inWords(detail));

/**
 * Why a player lost, where only the `EndReason` is known.
 * @type {(reason: string) => string}
 */
export const describeReason = (reason) => REASONS[reason] ?? inWords(reason.replace("END_REASON_", ""));

/** @type {(parameter: string) => string} */
function describeParameter(parameter) {
  const [key, ...rest] = parameter.split("=");
  const value = rest.join("=");
  if (value === "true") return inWords(key);
  return value === "false" ? `${inWords(key)} off` : `${inWords(key)} ${value}`;
}

/**
 * Such as "Go, size 9" for `go:size=9`. Rules that are not among `allRules`, or have no title, go by their name.
 * @type {(allRules: Pick<RulesInfo, "name" | "title">[], spec: string) => string}
 */
export function gameTitle(allRules, spec) {
  const [name, ...rest] = spec.split(":");
  const title = allRules.find((rules) => rules.name === name)?.title || name;
  return [title, ...rest.join(":").split(",").filter(Boolean).map(describeParameter)].join(", ");
}

/** @type {(duration: string) => number} */
export const secondsOf = (duration) => Number.parseFloat(duration);

/** @type {(seconds: number) => string} */
export function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  return formatClock(seconds);
}

/** @type {(seconds: number) => string} */
export function formatClock(seconds) {
  const left = Math.max(seconds, 0);
  if (left < 60) return `${(Math.floor(left * 10) / 10).toFixed(1)} s`;
  const hours = Math.floor(left / 3600);
  const minutes = Math.floor((left / 60) % 60);
  const wholeSeconds = Math.floor(left % 60);
  const padded = (/** @type {number} */ number) => String(number).padStart(2, "0");
  if (hours) return `${hours}:${padded(minutes)}:${padded(wholeSeconds)}`;
  return `${minutes}:${padded(wholeSeconds)}`;
}

/** @type {(bytes: string | number | undefined) => string} */
export const mebibytes = (bytes) => `${Math.ceil((Number(bytes ?? 0) * 10) / 2 ** 20) / 10} MiB`;

/** @type {(time: string) => [string, string]} */
export const dateAndTime = (time) => [DATE.format(new Date(time)), TIME.format(new Date(time))];

/** @type {(duration: string) => string} */
function describeLimit(duration) {
  const seconds = secondsOf(duration);
  return seconds >= 120 && seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
}

/**
 * Such as "30 s each, plus 0.5 s a move".
 * @type {(control: TimeControl) => string}
 */
export function describeTimeControl({ moveTimeout, initial, increment }) {
  if (!initial) return moveTimeout ? `${describeLimit(moveTimeout)} a move` : "no time limit";
  const added = increment && secondsOf(increment) > 0 && `plus ${describeLimit(increment)} a move`;
  const longest = moveTimeout && `at most ${describeLimit(moveTimeout)} for one move`;
  return [`${describeLimit(initial)} each`, added, longest].filter(Boolean).join(", ");
}

/** @type {(names: string[]) => string} */
export function waitingFor(names) {
  const shown = names.length > 4 ? [...names.slice(0, 3), `${names.length - 3} others`] : names;
  return `Waiting for ${LIST.format(shown)}`;
}

/** @type {(awaited: AwaitedPlayer[]) => string} */
export function describeWait(awaited) {
  if (awaited.length === 0) return "Waiting to start";
  return `${waitingFor(awaited.map(({ name }) => name))} ${awaited[0].isAway ? "to join" : "to be ready"}`;
}

/** @type {(tournament: Tournament) => string} */
export const stateOf = ({ state }) => inWords(state.replace("TOURNAMENT_STATE_", ""));

/** @type {(tournament: Tournament) => boolean} */
export const isOpenEnded = ({ gamesTotal }) => gamesTotal === OPEN_ENDED;

/** @type {(tournament: Tournament) => string} */
export function progressOf(tournament) {
  const played = tournament.gamesPlayed ?? 0;
  if (isOpenEnded(tournament)) return countWithNoun(played, "game");
  return `${played.toLocaleString("en")} of ${countWithNoun(tournament.gamesTotal, "game")}`;
}

// The colour codes and other commands for a terminal that a bot may write.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes.
const TERMINAL_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\0-\x08\x0b-\x1f\x7f]/g;

/** @type {(output: string) => string} */
export const withoutTerminalCodes = (output) => output.replace(/\r\n?/g, "\n").replace(TERMINAL_CODES, "");
