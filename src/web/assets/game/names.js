// How a game's page names its sides and players, and where a player's name leads.

import { anyBotPath, botPath } from "../ladder/paths.js";
import { meanPointsOf, ranksByPoints } from "../ladder/summary.js";
import { h } from "../lib/dom.js";
import { markOf, seatsOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { sideName } from "../lib/sides.js";
import { call } from "../net/calls.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Game, Ladder, Look, Seat, Side } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

/**
 * Such as "Black", or else "X".
 * @type {(rules: Look | undefined, side: Side) => string}
 */
export const sideInWords = (rules, side) => sideName(rules, side) || markOf(side);

/**
 * A dot of the side's colour if the rules give it a name and a colour, and else its letter.
 * @type {(rules: Pick<Look, "sideStyles"> | undefined, side: Side) => View}
 */
export function sideMark(rules, side) {
  const { name, colour } = rules?.sideStyles?.find((style) => style.side === side) ?? {};
  if (!name || !colour) return h("b", { class: `mark ${markOf(side)}` }, markOf(side));
  return h("b", { class: `mark side-dot ${markOf(side)}`, role: "img", "aria-label": name, title: name });
}

/** @type {(rules: Pick<Look, "sideStyles"> | undefined, seat: Pick<Seat, "name" | "side">, href?: string) => View} */
export function playerName(rules, { name, side }, href) {
  const text = h("bdi", {}, name);
  return h("span", { class: "player", title: name }, sideMark(rules, side), href ? h("a", { href }, text) : text);
}

/**
 * Turns "alice (X) wins" in one of the server's messages into "alice (White) wins".
 * @type {(rules: Look | undefined, game: Game, message: string) => string}
 */
export function withSideNames(rules, game, message) {
  let text = message;
  for (const { name, side } of seatsOf(game)) {
    text = text.split(`${name} (${markOf(side)})`).join(`${name} (${sideInWords(rules, side)})`);
  }
  return text;
}

/** The links and ratings of a game's bots. */
export class BotLinks {
  /** @type {Ladder | undefined} */
  #ladder;
  /** @type {"running" | "finished" | undefined} */
  #fetchedWhile;
  #mayRead;

  /** @param {boolean} mayRead A guest who has only a seat may open no other page. */
  constructor(mayRead) {
    this.#mayRead = mayRead;
  }

  /**
   * Fetches the ladder, and again when the game ends.
   * @param {GameRecord} record
   */
  update({ game, finish }) {
    const stage = finish ? "finished" : "running";
    if (!game.ladder || !this.#mayRead || stage === this.#fetchedWhile) return;
    this.#fetchedWhile = stage;
    const keep = (/** @type {{ ladder: Ladder }} */ { ladder }) => {
      if (stage === this.#fetchedWhile) this.#ladder = ladder;
      redraw();
    };
    // A game can be shown without ratings, as when its ladder has been removed.
    call("GetLadder", { name: game.ladder }, { failsOnAnyRefusal: true }).then(keep, () => {});
  }

  /** @param {Seat} seat */
  #standingOf({ bot }) {
    return this.#ladder?.standings?.find((standing) => standing.bot === bot);
  }

  /** @param {Seat} seat */
  href(seat) {
    if (!seat.bot || !this.#mayRead) return undefined;
    if (this.#ladder && this.#standingOf(seat)) return botPath(this.#ladder.name, seat.bot);
    return anyBotPath(seat.bot);
  }

  /** @type {(seat: Seat) => Child} */
  rating(seat) {
    const standing = this.#standingOf(seat);
    if (!this.#ladder || !standing || standing.isDisqualified) return false;
    const byPoints = ranksByPoints(this.#ladder);
    const title = `Its ${byPoints ? "mean points" : "rating"} on the ladder now`;
    return h("span", { class: "rating", title }, byPoints ? meanPointsOf(standing) : Math.round(standing.rating ?? 0));
  }
}
