// The points of a board, by the names that moves and people use. "a1" is at the bottom left.
// A game may have its own column letters. The points of its labels, lines and regions still use the plain alphabet.

/** @import { Board, Piece } from "../types.js" */
/** @typedef {Board & { isTurned?: boolean }} ShownBoard A turned board has "a1" at the top right. */

/**
 * @typedef {object} Point
 * @property {string} name
 * @property {string} mark
 * @property {string} label
 * @property {number} column From 0, for "a".
 * @property {number} row From 0, for "1".
 * @property {number} x Of its centre, in SVG units.
 * @property {number} y
 */

const ALPHABET = "abcdefghijklmnopqrstuvwxyz";

/** @type {(board: Board) => string} */
export const columnLetters = ({ drawing }) => drawing?.columns ?? ALPHABET;

/** @type {(board: Board, name: string, letters?: string) => [column: number, top: number]} */
const indexOfPoint = (board, name, letters = columnLetters(board)) => [
  letters.indexOf(name[0]),
  (board.rows?.length ?? 0) - Number(name.slice(1)),
];

/**
 * The centre of a point, in SVG units.
 * @type {(board: ShownBoard, column: number, top: number) => number[]}
 */
export const centreAt = ({ rows = [], isTurned }, column, top) =>
  isTurned ? [rows[0].length - column - 0.5, rows.length - top - 0.5] : [column + 0.5, top + 0.5];

/**
 * The centre of a point of a line or a region.
 * @type {(board: ShownBoard, name: string) => number[]}
 */
export const centreOf = (board, name) => centreAt(board, ...indexOfPoint(board, name, ALPHABET));

/**
 * The mark of a side or a piece, "." for an empty point, and " " where there is none.
 * @type {(board: Board, name: string) => string}
 */
export function markAt(board, name) {
  const [column, top] = indexOfPoint(board, name);
  return board.rows?.[top]?.[column] ?? " ";
}

/** @type {(board: Board, name: string, mark: string) => Board} */
export function withMark(board, name, mark) {
  const [column, top] = indexOfPoint(board, name);
  const marked = (/** @type {string} */ row) => row.slice(0, column) + mark + row.slice(column + 1);
  return { ...board, rows: board.rows?.map((row, index) => (index === top ? marked(row) : row)) };
}

/** @type {(board: Board) => Map<string, string>} */
const labelsOf = ({ labels = [] }) => new Map(labels.map((label) => [label.split("=")[0], label.replace(/^\w+=/, "")]));

/**
 * The points that can hold a stone or that have a label.
 * @type {(board: ShownBoard) => Point[]}
 */
export function pointsOf(board) {
  const rows = board.rows ?? [];
  const labels = labelsOf(board);
  const inRow = (/** @type {string} */ row, /** @type {number} */ top) =>
    [...row].map((mark, column) => {
      const number = rows.length - top;
      const label = labels.get(ALPHABET[column] + number) ?? "";
      const [x, y] = centreAt(board, column, top);
      return { name: columnLetters(board)[column] + number, mark, label, column, row: number - 1, x, y };
    });
  return rows.flatMap(inRow).filter(({ mark, label }) => mark !== " " || label);
}

/**
 * The points that a move's notation names, in order, as "a1 b2", "a1-b2", "a1xb2" and "a1b2" all do.
 * These are the clicks that play it.
 * @type {(board: Board, notation: string) => string[]}
 */
export function pointsNamedBy(board, notation) {
  const runs = notation.toLowerCase().match(/(?<![a-z])[a-z]\d+(?:x?[a-z]\d+)*/g) ?? [];
  const isLabelled = (/** @type {string} */ name) => {
    const plainName = ALPHABET[indexOfPoint(board, name)[0]] + name.slice(1);
    return board.labels?.some((label) => label.startsWith(`${plainName}=`));
  };
  return runs
    .flatMap((run) => run.match(/[a-z]\d+/g) ?? [])
    .filter((name) => markAt(board, name) !== " " || isLabelled(name));
}

/**
 * What a mark stands for, if the game defines it.
 * @type {(board: Board, mark: string) => Piece | undefined}
 */
export const pieceOf = ({ drawing }, mark) => drawing?.pieces?.find((piece) => piece.mark === mark);

/** @type {(point: Point) => boolean} */
export const hasPiece = ({ mark }) => mark !== "." && mark !== " ";

/**
 * What to mark after a step: the points that its moves name, or else the pieces that it has added.
 * @type {(before: Board, after: Board, notations: string[]) => string[]}
 */
export function pointsOfStep(before, after, notations) {
  const named = notations.flatMap((notation) => pointsNamedBy(after, notation));
  if (named.length > 0) return named;

  const added = pointsOf(after).filter((point) => hasPiece(point) && markAt(before, point.name) !== point.mark);
  return added.map(({ name }) => name);
}
