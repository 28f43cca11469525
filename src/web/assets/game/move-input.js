// Builds a person's move from their clicks, and sends it to the server.

import { markAt, pieceOf, pointsNamedBy, pointsOf, withMark } from "../board/points.js";
import { markOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { describeError, Refusal } from "../net/connection.js";
import { callExpectingEvent } from "../net/stream.js";
import { TextMove } from "./text-move.js";

/** @import { Board, Hints, Side } from "../types.js" */
/** @typedef {{ gameId: string, seatToken: string, side: Side, ply: number, board: Board, isFreeText: boolean }} Turn */

// In pixels. On smaller points a finger, or even a mouse, easily lands on a neighbour.
const MIN_TOUCH_TARGET = 40;
const MIN_MOUSE_TARGET = 24;

/**
 * Whether the clicked point is so small that the click may have been meant for a neighbour.
 * @type {(event: Event) => boolean}
 */
export function mayHaveMissed(event) {
  if (!(event instanceof MouseEvent && event.currentTarget instanceof Element)) return false;
  const isTouch =
    event instanceof PointerEvent ? event.pointerType === "touch" : matchMedia("(pointer: coarse)").matches;
  return event.currentTarget.getBoundingClientRect().width < (isTouch ? MIN_TOUCH_TARGET : MIN_MOUSE_TARGET);
}

/**
 * Whether a move is the letter of the column in which its points lie. All of that column is then its button.
 * @type {(notation: string, points: string[]) => boolean}
 */
const namesColumn = (notation, points) => points.length > 0 && points.every((point) => point[0] === notation);

/** The state of entering one move. Each turn has a new one. */
export class MoveInput {
  /**
   * The points clicked so far.
   * @type {string[]}
   */
  picks = [];
  /** @type {"picking" | "confirming" | "sending"} */
  stage = "picking";
  error = "";

  /** The move that is being sent. */
  sent = "";

  /** @param {Turn} turn @param {Hints} hints */
  constructor(turn, { legalMoves, points, suggestion }) {
    this.turn = turn;
    this.textMove = turn.isFreeText ? new TextMove(turn, suggestion ?? "") : undefined;
    /** An entry for each sequence of clicks that plays a move. An entry with no clicks becomes a button. */
    this.legal = legalMoves.flatMap((notation) => {
      const alternatives = points && Object.hasOwn(points, notation) ? points[notation] : [];
      if (namesColumn(notation, alternatives)) {
        const column = pointsOf(turn.board).filter(({ name }) => name[0] === notation);
        return column.map(({ name }) => ({ notation, clicks: [name] }));
      }
      const ways = [pointsNamedBy(turn.board, notation), ...alternatives.map((point) => [point])];
      const distinct = new Map(ways.map((clicks) => [clicks.join(), { notation, clicks }]));
      return [...distinct.values()];
    });
  }

  /** @param {string | undefined} name In lower case. */
  legalMoveNamed(name) {
    return this.legal.find(({ notation }) => notation.toLowerCase() === name)?.notation;
  }

  /** @param {string[]} picks */
  #movesAfter(picks) {
    return this.legal.filter(({ clicks }) => picks.every((point, index) => clicks[index] === point));
  }

  /** @param {string[]} picks */
  #pointsAfter(picks) {
    return this.#movesAfter(picks).flatMap(({ clicks }) => clicks[picks.length] ?? []);
  }

  /** The move that the picks make, if they can make no other. */
  get chosen() {
    const [only, ...others] = this.#movesAfter(this.picks);
    return others.length === 0 && only?.clicks.length === this.picks.length ? only.notation : undefined;
  }

  /** The moves that need no more clicks, but have yet to be chosen between. */
  get buttons() {
    const complete = this.#movesAfter(this.picks).filter(({ clicks }) => clicks.length === this.picks.length);
    return this.stage === "picking" ? complete.map(({ notation }) => notation) : [];
  }

  /**
   * The points that can be clicked now. Clicking a picked point again goes back.
   * While confirming, another point can replace the last pick.
   */
  get targets() {
    if (this.stage === "sending") return [];
    if (this.textMove) return this.textMove.targets;
    const settled = this.stage === "confirming" ? this.picks.slice(0, -1) : this.picks;
    return [...this.picks, ...this.#pointsAfter(settled)];
  }

  /**
   * What the next click is for.
   * @returns {"place" | "place or slide" | "slide" | "land" | "capture" | "go on"}
   */
  get step() {
    const marks = new Set(this.#pointsAfter(this.picks).map((point) => markAt(this.turn.board, point)));
    // Only Lasker Morris has hands. In other games, the page cannot know what a click means.
    if (this.turn.board.xInHand === undefined) return this.picks.length > 0 ? "go on" : "place";
    if (this.picks.length > 0) return marks.has(".") ? "land" : "capture";
    if (!marks.has(markOf(this.turn.side))) return "place";
    return marks.has(".") ? "place or slide" : "slide";
  }

  /**
   * Whether a point holds one of the mover's pieces, of those that the game defines.
   * @param {string} point
   */
  #hasOwnPiece(point) {
    const { board, side } = this.turn;
    return pieceOf(board, markAt(board, point))?.side === side;
  }

  /** The board with as much of the move as has been picked. */
  get preview() {
    const { board, side } = this.turn;
    const [from, to] = this.picks;
    if (to && this.#hasOwnPiece(from)) return withMark(withMark(board, from, "."), to, markAt(board, from));
    const destination = this.picks.find((point) => markAt(board, point) === ".");
    const isNamed = (/** @type {string} */ point) =>
      this.#movesAfter(this.picks).some(({ notation }) => pointsNamedBy(board, notation).includes(point));
    if (!destination || board.labels || !isNamed(destination)) return board;
    const emptied = this.picks.reduce((shown, point) => withMark(shown, point, "."), board);
    return withMark(emptied, destination, markOf(side));
  }

  /**
   * Whether a click that cannot go on with the move picks up another piece instead.
   * @param {string} point
   */
  #changesPiece(point) {
    if (this.stage === "sending" || this.targets.includes(point) || !this.#hasOwnPiece(point)) return false;
    return this.#pointsAfter([point]).length > 0;
  }

  /** @param {string} point @param {boolean} needsConfirming */
  pick(point, needsConfirming) {
    if (this.#changesPiece(point)) this.goBack();
    if (!this.targets.includes(point)) return;
    // The reason for a refusal stays while the text is put right.
    if (this.textMove) {
      this.textMove.enter(point);
      return;
    }
    this.error = "";
    if (this.stage === "confirming" && point === this.picks.at(-1)) {
      this.send();
      return;
    }
    if (this.picks.includes(point)) {
      this.goBack();
      return;
    }
    if (this.stage === "confirming") this.picks.pop();
    this.picks.push(point);
    this.stage = this.chosen ? "confirming" : "picking";
    if (this.chosen && (!needsConfirming || namesColumn(this.chosen, this.picks))) this.send();
  }

  goBack() {
    this.picks = [];
    this.stage = "picking";
  }

  send(move = this.chosen) {
    const { gameId, seatToken, ply } = this.turn;
    this.stage = "sending";
    this.error = "";
    this.sent = move ?? "";
    // The ply makes the call idempotent: a move that is sent twice is played once.
    callExpectingEvent("SubmitMove", { gameId, seatToken, ply, move }).catch((error) => {
      if (error instanceof Refusal && error.reason === "GAME_OVER") return;
      this.goBack();
      this.error = describeError(error);
      redraw();
    });
  }
}
