// The points of a board, by name. "a1" is at the bottom left.

/** @import { Board } from "../types.js" */
/** @typedef {{ name: string, mark: string, x: number, y: number }} Point */

const LETTER_A = "a".charCodeAt(0);

/** @type {(column: number) => string} */
export const letterOf = (column) => String.fromCharCode(LETTER_A + column);

/** @type {(board: Board, name: string) => [column: number, top: number]} */
const placeOf = ({ rows }, name) => [name.charCodeAt(0) - LETTER_A, rows.length - Number(name.slice(1))];

/**
 * In a drawing with one unit to a point.
 * @type {(board: Board, name: string) => number[]}
 */
export const centreOf = (board, name) => placeOf(board, name).map((offset) => offset + 0.5);

/**
 * "X", "O", "." for an empty point, and " " where there is none.
 * @type {(board: Board, name: string) => string}
 */
export function markAt(board, name) {
  const [column, top] = placeOf(board, name);
  return board.rows[top]?.[column] ?? " ";
}

/** @type {(board: Board, name: string, mark: string) => Board} */
export function withMark(board, name, mark) {
  const [column, top] = placeOf(board, name);
  const row = board.rows[top];
  return { ...board, rows: board.rows.with(top, row.slice(0, column) + mark + row.slice(column + 1)) };
}

/** @type {(board: Board) => Point[]} */
export function pointsOf({ rows }) {
  const inRow = (/** @type {string} */ row, /** @type {number} */ top) =>
    [...row].map((mark, column) => ({
      name: letterOf(column) + (rows.length - top),
      mark,
      x: column + 0.5,
      y: top + 0.5,
    }));
  return rows.flatMap(inRow).filter(({ mark }) => mark !== " ");
}

/**
 * The points that a move's notation names, in order. These are the clicks that play it.
 * @type {(board: Board, notation: string) => string[]}
 */
export const pointsNamedBy = (board, notation) => notation.split(" ").filter((word) => markAt(board, word) !== " ");
