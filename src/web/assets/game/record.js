// The state of a game, built up from its events.

/** @import { Board, Departure, Finish, Game, GameEvent, Move, Rejection, Side, TurnStarted } from "../types.js" */
/** @typedef {TurnStarted & { time: string }} OpenTurn */

export class GameRecord {
  /** @type {Move[]} */
  moves = [];
  /** The number of moves at the start, and after each step. Moves that were made at once are one step. */
  stepEnds = [0];
  /** @type {Rejection[]} */
  rejections = [];
  /**
   * The sides that have yet to move in this step.
   * @type {Map<Side, OpenTurn>}
   */
  turns = new Map();
  /**
   * The moves that wait for the other sides'. One that is a secret is empty.
   * @type {Map<Side, string>}
   */
  sealed = new Map();
  /**
   * The sides that have left, each with the number of moves that had been played by then.
   * @type {Map<Side, Departure & { ply: number }>}
   */
  departures = new Map();
  /** @type {Finish | undefined} */
  finish;
  /**
   * The sides that were to move when the game ended.
   * @type {Side[]}
   */
  lastToMove = [];
  eventCount = 0;
  /** Grows with every change. */
  revision = 0;
  #hasStarted = false;
  #wasLastEventMove = false;

  /** @param {Game} game As it was created. */
  constructor(game) {
    this.game = game;
    /**
     * The board after each number of moves.
     * @type {Board[]}
     */
    this.boards = [game.board];
  }

  get isWaiting() {
    return !this.#hasStarted && !this.finish;
  }

  /** The events of a running game have no evaluations. An opening's moves never do. */
  get mayLackEvaluations() {
    return this.moves.some(({ thinkTime, evaluation }) => thinkTime && !evaluation);
  }

  /** @param {Game} finished */
  addEvaluations({ moves = [] }) {
    for (const [ply, move] of this.moves.entries()) move.evaluation = moves[ply]?.evaluation;
    this.revision++;
  }

  /** @param {GameEvent} event */
  apply({ time, turnStarted, movePlayed, moveRejected, moveSealed, sideLeft, gameFinished }) {
    this.eventCount++;
    this.revision++;
    if (movePlayed) this.#play(movePlayed.move, movePlayed.board);
    this.#wasLastEventMove = Boolean(movePlayed);
    if (moveRejected) this.rejections.push(moveRejected);
    if (turnStarted) {
      this.#hasStarted = true;
      this.turns.set(turnStarted.side, { ...turnStarted, time });
    }
    if (moveSealed) {
      this.turns.delete(moveSealed.side);
      this.sealed.set(moveSealed.side, moveSealed.notation ?? "");
    }
    if (sideLeft) {
      this.turns.delete(sideLeft.side);
      this.departures.set(sideLeft.side, { ...sideLeft, ply: this.moves.length });
    }
    if (gameFinished) {
      this.finish = gameFinished;
      this.lastToMove = [...this.turns.keys()];
      this.turns.clear();
      this.sealed.clear();
    }
  }

  /** @param {Move} move @param {Board} board */
  #play(move, board) {
    if (this.#continuesStep()) this.stepEnds.pop();
    this.moves.push(move);
    this.boards.push(board);
    this.stepEnds.push(this.moves.length);
    this.turns.delete(move.side);
    this.sealed.delete(move.side);
  }

  /** A step's moves come with no event between them, and only the last changes the board. An opening has no turns. */
  #continuesStep() {
    const { kind } = this.game;
    if (!this.#wasLastEventMove || !kind?.ownOrder || !(this.#hasStarted || kind.simultaneous)) return false;
    return JSON.stringify(this.boards.at(-1)) === JSON.stringify(this.boards.at(-2));
  }
}
