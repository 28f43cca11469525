// The form with which a team sets its bot against one that accepts challenges.

import { RulesPicker } from "../home/rules-picker.js";
import { h } from "../lib/dom.js";
import { markOf } from "../lib/format.js";
import { SIDES, sideName } from "../lib/sides.js";
import { boundControl, card, cardHead, field, placeholder } from "../lib/widgets.js";
import { call } from "../net/calls.js";
import { GameStarter, newRequestId, parseMoveTimeout } from "../net/start-game.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Bot, RulesInfo } from "../types.js" */

const DEFAULT_SECONDS = "5";

export class Challenge {
  #values = { opponent: "", side: "0", seconds: "" };
  #starter = new GameStarter();

  /** @param {string} team @param {RulesInfo[]} allRules @param {string} [spec] The game that is offered first. */
  constructor(team, allRules, spec) {
    this.team = team;
    this.rules = new RulesPicker(allRules, { spec, minPlayers: 2 });
  }

  async #start() {
    const { opponent, side, seconds } = this.#values;
    const bots = Array.from({ length: this.rules.playerCount }, () => opponent).with(Number(side), this.team);
    const [player1, player2, ...morePlayers] = bots.map((bot) => ({ bot }));
    const timeControl = { moveTimeout: parseMoveTimeout(seconds.trim() || DEFAULT_SECONDS, "the seconds") };
    const request = { requestId: newRequestId(), rules: this.rules.spec, player1, player2, morePlayers, timeControl };
    const { game } = await call("CreateGame", request, { failsOnAnyRefusal: true });
    return game.id;
  }

  /** @param {string[]} opponents @param {boolean} isConnected */
  #form(opponents, isConnected) {
    const values = this.#values;
    const { chosen, playerCount } = this.rules;
    values.opponent ||= opponents[0];
    if (Number(values.side) >= playerCount) values.side = "0";
    // An opponent that has just left stays chosen, so that no other is challenged by mistake.
    const names = [...new Set([...opponents, values.opponent])].map((name) =>
      h("option", { key: name, value: name }, name),
    );
    const sides = SIDES.slice(0, playerCount).map((side, index) =>
      h("option", { value: String(index) }, sideName(chosen, side) ?? markOf(side)),
    );
    const seconds = { inputmode: "decimal", placeholder: DEFAULT_SECONDS };
    return this.#starter.form(
      "Challenge",
      () => this.#start(),
      field("Opponent", boundControl("select", values, "opponent", {}, names)),
      this.rules.view(),
      h(
        "div",
        { class: "seat-row" },
        field("Your bot plays", boundControl("select", values, "side", {}, sides)),
        field("Seconds a move", boundControl("input", values, "seconds", seconds)),
      ),
      h(
        "small",
        {},
        "The game is unrated, and gives way if a rated game needs either bot.",
        playerCount > 2 && " The opponent takes every other seat.",
        !isConnected && " Your bot is not connected, so the game will wait for it.",
      ),
    );
  }

  /** @type {(bots: Bot[], only?: string) => View} */
  view(bots, only) {
    const opponents = bots
      .filter(({ name, acceptsChallenges }) => acceptsChallenges && name !== this.team && (!only || name === only))
      .map(({ name }) => name);
    const isConnected = bots.some(({ name, available }) => name === this.team && available);
    const none = only ? "This bot does not accept challenges now." : "No bot accepts challenges now.";
    const body = opponents.length > 0 ? this.#form(opponents, isConnected) : placeholder(none);
    return card("challenge", cardHead(only ? "Challenge this bot" : "Challenge a bot"), body);
  }
}
