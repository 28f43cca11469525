// The seats that this browser holds in one game: when they join it, whose view is shown, and which of them moves.

import { h } from "../lib/dom.js";
import { seatsOf } from "../lib/format.js";
import { SIDES } from "../lib/sides.js";
import { button } from "../lib/widgets.js";
import { storedSeatsOf } from "../net/seats.js";
import { GameFeed } from "./feed.js";
import { sideInWords } from "./names.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { AwaitedPlayer, Look, Session, Side } from "../types.js" */
/** @import { Viewer } from "./feed.js" */
/** @import { GameRecord, OpenTurn } from "./record.js" */

export class HeldSeats {
  #hasJoined = false;
  /**
   * The seat that was last on turn with its view shown.
   * @type {Side | undefined}
   */
  #lastMover;

  /** @param {string} gameId @param {Session} session */
  constructor(gameId, { mayRead }) {
    const { tokens, notes } = storedSeatsOf(gameId);
    this.tokens = tokens;
    this.invites = notes.invites ?? {};
    /** The one that was taken last comes first. */
    this.sides = /** @type {Side[]} */ (Object.keys(tokens)).filter((side) => SIDES.includes(side));
    this.mayWatchInPublic = mayRead;
    const hasInvited = Object.keys(this.invites).length > 0;
    const startsInPublic = mayRead && (hasInvited || this.sides.length > 1);
    this.feed = new GameFeed(gameId, this.#viewer(startsInPublic ? undefined : this.sides[0]));
  }

  /** @type {(side: Side | undefined) => Viewer} */
  #viewer(side) {
    return side ? { side, token: this.tokens[side] ?? this.tokens[this.sides[0]] } : {};
  }

  /** @param {Side | undefined} side */
  show(side) {
    this.feed.watchAs(this.#viewer(side));
  }

  /** @param {GameRecord} record @param {AwaitedPlayer[] | undefined} awaited */
  update(record, awaited) {
    // Someone who has invited a friend may have left the page to send the link. So the inviter's seats join last,
    // and only while the page is visible.
    const hasInvited = Object.keys(this.invites).length > 0;
    const isFriendAwaited = hasInvited && (!awaited || this.othersAwaited(record, awaited).some((it) => it.isAway));
    if (!this.#hasJoined && !(record.isWaiting && isFriendAwaited)) this.#join(record);
    if (record.game.kind?.hidden) this.#hideBeforeHandingOver(record);
  }

  /** @param {GameRecord} record */
  #join({ game, isWaiting }) {
    this.#hasJoined = true;
    const needsRequest = game.kind?.hidden && this.sides.length > 1;
    if (!needsRequest && this.feed.wanted.side !== this.sides[0]) this.show(this.sides[0]);
    if (!isWaiting) return;
    for (const [side, token] of Object.entries(this.tokens)) {
      if (side !== this.feed.wanted.side) this.feed.join(token);
    }
  }

  /**
   * People who share a screen pass it on after a move, so the mover's secrets go away by themselves.
   * @param {GameRecord} record
   */
  #hideBeforeHandingOver(record) {
    const turn = this.turnIn(record);
    if (turn) this.#lastMover = turn.side;
    if (turn || !this.sides.some((side) => record.turns.has(side))) return;
    if (this.mayWatchInPublic && this.#lastMover && this.#lastMover === this.feed.wanted.side) this.show(undefined);
    this.#lastMover = undefined;
  }

  /**
   * The players that the game is waiting for, except the seats that this page has yet to join.
   * @type {(record: GameRecord, awaited: AwaitedPlayer[]) => AwaitedPlayer[]}
   */
  othersAwaited({ game }, awaited) {
    const others = [...awaited];
    for (const { side, name } of seatsOf(game)) {
      const index = others.findIndex((player) => player.isAway && player.name === name);
      if (!this.#hasJoined && this.tokens[side] && index >= 0) others.splice(index, 1);
    }
    return others;
  }

  /**
   * The turn that can be played on this page now. In a hidden game, its seat's view must be the one that is shown.
   * @type {(record: GameRecord) => OpenTurn | undefined}
   */
  turnIn({ game, turns }) {
    const { shown, wanted } = this.feed;
    const isShown = (/** @type {Side} */ side) => side === shown.side && side === wanted.side;
    return [...turns.values()].find(({ side }) => this.tokens[side] && (!game.kind?.hidden || isShown(side)));
  }

  /**
   * The buttons that choose a view of a hidden game: a seat that is held, or any side once the game has ended.
   * @type {(record: GameRecord, rules: Look | undefined) => Child}
   */
  viewPicker({ game, finish }, rules) {
    const sides = seatsOf(game).flatMap(({ side }) => (finish || this.tokens[side] ? side : []));
    if (!game.kind?.hidden || !(finish || sides.length > 1)) return false;
    /** @type {(text: Child, side: Side | undefined) => View} */
    const choice = (text, side) =>
      button(text, () => this.show(side), { class: "small", "aria-pressed": String(side === this.feed.wanted.side) });
    return h(
      "div",
      {
        class: "views",
        role: "group",
        "aria-label": "Whose view",
        "aria-busy": String(this.feed.shown !== this.feed.wanted),
      },
      h("small", {}, "View"),
      this.mayWatchInPublic && choice("Public", undefined),
      sides.map((side) => choice(sideInWords(rules, side), side)),
    );
  }
}
