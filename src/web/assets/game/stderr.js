// Splits the bots' stderr by the move during which it was written, and shows the part for one position.

import { h } from "../lib/dom.js";
import { seatsOf, withoutTerminalCodes } from "../lib/format.js";
import { playerName } from "./names.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Move, Look, Seat } from "../types.js" */
/** @import { History } from "./history.js" */
/** @import { GameRecord } from "./record.js" */

/**
 * @typedef {object} StderrPart
 * @property {Seat} seat
 * @property {string} text
 * @property {number} ply The number of moves in the position with which it is shown.
 * @property {"move" | "unplayed" | "earlier"} during "unplayed" is a turn that ended with no move.
 * @property {number} turn The number of the move that it was written during, or before.
 */

/** @type {(seat: Seat, moves: Move[]) => StderrPart[]} */
function partsOf(seat, moves) {
  const { stderrTail = "", stderrTurns: turns = [] } = seat;
  if (turns.length === 0) return [];
  // The offsets count bytes.
  const bytes = new TextEncoder().encode(stderrTail);
  /** @type {(start: number, end: number) => string} */
  const textOf = (start, end) => withoutTerminalCodes(new TextDecoder().decode(bytes.subarray(start, end))).trimEnd();

  /** @type {StderrPart[]} */
  const parts = turns.map(({ ply = 0, start = 0 }, index) => {
    const next = turns[index + 1];
    const text = textOf(start, next ? (next.start ?? 0) : bytes.length);
    if (moves[ply]?.side === seat.side) return { seat, text, ply: ply + 1, during: "move", turn: ply + 1 };
    return { seat, text, ply: Math.min(ply, moves.length), during: "unplayed", turn: ply + 1 };
  });
  const [{ ply = 0, start = 0 }] = turns;
  parts.unshift({ seat, text: textOf(0, start), ply: 0, during: "earlier", turn: ply + 1 });
  return parts.filter(({ text }) => text);
}

/** @type {WeakMap<GameRecord, StderrPart[]>} */
const partsByRecord = new WeakMap();

/**
 * Empty until the game has finished, and for a viewer who may not see stderr.
 * @type {(record: GameRecord) => StderrPart[]}
 */
export function stderrParts(record) {
  if (!record.finish) return [];
  const parts = partsByRecord.get(record) ?? seatsOf(record.finish).flatMap((seat) => partsOf(seat, record.moves));
  partsByRecord.set(record, parts);
  return parts;
}

/** @type {(part: StderrPart) => string} */
function describeTime({ during, turn }) {
  if (during === "unplayed") return "in its last turn, which ended with no move";
  return `${during === "move" ? "during" : "before"} move ${turn}`;
}

/**
 * Keeps its height from move to move, so that a playback does not shake the page.
 * @type {(history: History, rules: Look | undefined) => Child}
 */
export function stderrOfStep({ record, ply, stepStart }, rules) {
  const parts = stderrParts(record);
  if (parts.length === 0) return false;
  const shown = parts.filter((part) => part.ply === ply || (part.ply > stepStart && part.ply < ply));
  // What a bot wrote as it failed matters most, and the rest may be long.
  shown.sort((one, other) => Number(other.during === "unplayed") - Number(one.during === "unplayed"));
  const entries = shown.map((part) => [
    h("small", {}, "stderr of ", playerName(rules, part.seat), ` ${describeTime(part)}`),
    h("pre", {}, part.text),
  ]);
  const nothing = h("small", {}, ply > 0 ? "No stderr was kept for this move." : "Pick a move to see its stderr.");
  const props = { class: "move-stderr", tabindex: 0, role: "group", "aria-label": "stderr at this move" };
  return h("div", props, entries.length > 0 ? entries : nothing);
}
