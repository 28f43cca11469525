// The form that starts a game.

import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { SIDES, sideName } from "../lib/sides.js";
import { boundControl, card, cardHead, field } from "../lib/widgets.js";
import { call } from "../net/calls.js";
import { storeSeats } from "../net/seats.js";
import { GameStarter, newRequestId, parseMoveTimeout } from "../net/start-game.js";
import { RulesPicker } from "./rules-picker.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Tokens } from "../net/seats.js" */
/** @import { Bot, RulesInfo, Side, TimeControl } from "../types.js" */

const ME = "me";
const FRIEND = "friend";
// Goes before a bot's name, so that a bot named "me" or "friend" is not mistaken for a person.
const BOT_PREFIX = "bot:";
const DEFAULT_BOT_SECONDS = 5;
const FRIEND_JOIN_TIMEOUT = "3600s";
// A person who types a move can make a slip, which a click on a legal move cannot.
const SLIPS_ALLOWED = 100;

/** The fields of one seat, as "x", "xName" and "xSeconds". */
class SeatFields {
  #nameOwner = "";
  /** @type {string} */
  #usualPlayer;

  /** @param {Side} side @param {string} who */
  constructor(side, who) {
    this.side = side;
    this.prefix = markOf(side).toLowerCase();
    this.values = { [this.prefix]: who };
    this.#usualPlayer = who;
  }

  /**
   * Puts `who` in the seat, unless the person has chosen another player.
   * @param {string} who
   */
  setUsualPlayer(who) {
    if (this.who === this.#usualPlayer) this.values[this.prefix] = who;
    this.#usualPlayer = who;
  }

  /** A name belongs to the person, so it is reset when someone else takes the seat. */
  #resetNameIfPlayerChanged() {
    if (this.#nameOwner === this.who) return;
    this.#nameOwner = this.who;
    this.values[`${this.prefix}Name`] = this.who === ME ? (localStorage.getItem("name") ?? "") : "";
  }

  get who() {
    return this.values[this.prefix];
  }

  get name() {
    return this.values[`${this.prefix}Name`].trim();
  }

  get #bot() {
    return this.who.startsWith(BOT_PREFIX) ? this.who.slice(BOT_PREFIX.length) : undefined;
  }

  get #defaultName() {
    const friend = SIDES.indexOf(this.side) < 2 ? "Friend" : `Friend ${markOf(this.side)}`;
    return this.#bot ?? (this.who === FRIEND ? friend : `Player ${markOf(this.side)}`);
  }

  /**
   * A bot always has a limit, so that it cannot keep a person waiting for ever.
   * @returns {TimeControl}
   */
  get #timeControl() {
    const typed = (this.values[`${this.prefix}Seconds`] ?? "").trim();
    if (!typed) return this.#bot ? { moveTimeout: `${DEFAULT_BOT_SECONDS}s` } : { unlimited: true };
    return { moveTimeout: parseMoveTimeout(typed, `the seconds for ${markOf(this.side)}`) };
  }

  toPlayer() {
    return { bot: this.#bot, name: this.#bot ?? (this.name || this.#defaultName), timeControl: this.#timeControl };
  }

  /** @type {(bots: Bot[], rules: RulesInfo) => View} */
  view(bots, rules) {
    this.#resetNameIfPlayerChanged();
    const { values, prefix } = this;
    const options = bots.map(({ name }) => h("option", { key: name, value: BOT_PREFIX + name }, name));
    const people = [h("option", { value: ME }, "me"), h("option", { value: FRIEND }, "a friend")];
    const name = { placeholder: this.#defaultName, maxlength: 60 };
    const seconds = { inputmode: "decimal", placeholder: this.#bot ? String(DEFAULT_BOT_SECONDS) : "no limit" };
    return h(
      "div",
      { class: "seat-row", role: "group", "aria-label": markOf(this.side) },
      field(
        `${sideName(rules, this.side) ?? markOf(this.side)} is`,
        boundControl("select", values, prefix, {}, people, h("optgroup", { label: "Bots" }, options)),
      ),
      !this.#bot && field("Name", boundControl("input", values, `${prefix}Name`, name)),
      field("Seconds a move", boundControl("input", values, `${prefix}Seconds`, seconds)),
    );
  }
}

export class NewGame {
  #allSeats = SIDES.map((side) => new SeatFields(side, side === "SIDE_X" ? ME : `${BOT_PREFIX}minimax`));
  #starter = new GameStarter();

  /** @param {RulesInfo[]} rules @param {{ opponent?: string, spec?: string }} offered What the form starts with. */
  constructor(rules, { opponent, spec } = {}) {
    this.rules = new RulesPicker(rules, { spec });
    this.opponent = opponent;
  }

  get #seats() {
    return this.#allSeats.slice(0, this.rules.playerCount);
  }

  #request() {
    const players = this.#seats.map((seat) => seat.toPlayer());
    const hasFriend = this.#seats.some(({ who }) => who === FRIEND);
    const hasTypist = this.rules.chosen.kind?.freeText && players.some(({ bot }) => !bot);
    // A time control that all the players have is set on the game instead.
    const isShared = new Set(players.map(({ timeControl }) => JSON.stringify(timeControl))).size === 1;
    const [player1, player2, ...morePlayers] = players.map((player) =>
      isShared ? { ...player, timeControl: undefined } : player,
    );
    return {
      requestId: newRequestId(),
      rules: this.rules.spec,
      player1,
      player2,
      morePlayers: morePlayers.length > 0 ? morePlayers : undefined,
      timeControl: isShared ? players[0].timeControl : undefined,
      joinTimeout: hasFriend ? FRIEND_JOIN_TIMEOUT : undefined,
      illegalMovesAllowed: hasTypist ? SLIPS_ALLOWED : undefined,
    };
  }

  async #start() {
    const roles = this.#seats.map(({ who }) => who);
    const myName = this.#seats.find(({ who }) => who === ME)?.name;
    const {
      game,
      player1Token,
      player2Token,
      moreTokens = [],
    } = await call("CreateGame", this.#request(), {
      failsOnAnyRefusal: true,
    });
    const seats = [player1Token, player2Token, ...moreTokens].map((token, index) => ({
      side: SIDES[index],
      role: roles[index],
      token,
    }));
    /** @type {(wanted: string) => Tokens} */
    const tokensOf = (wanted) =>
      Object.fromEntries(seats.filter(({ role }) => role === wanted).map(({ side, token }) => [side, token]));
    if (seats.some(({ token }) => token)) storeSeats(game.id, tokensOf(ME), { invites: tokensOf(FRIEND) });
    if (myName) localStorage.setItem("name", myName);
    return game.id;
  }

  /** @type {(bots: Bot[]) => View} */
  view(bots) {
    const { hidden, simultaneous, freeText } = this.rules.chosen.kind ?? {};
    const suitsMinimax = !(hidden || simultaneous || freeText) && this.rules.playerCount === 2;
    const opponent = this.opponent ?? (suitsMinimax ? "minimax" : "random");
    for (const seat of this.#allSeats.slice(1)) seat.setUsualPlayer(BOT_PREFIX + opponent);
    const seats = this.#seats.map((seat) => seat.view(bots, this.rules.chosen));
    const form = this.#starter.form("Start game", () => this.#start(), this.rules.view(), seats);
    return card("new-game", cardHead("New game"), form);
  }
}
