// Why a bot has lost.

import { h } from "../lib/dom.js";
import { capitalized, dateAndTime, describeReason, markOf, withoutTerminalCodes } from "../lib/format.js";
import { isInUse } from "../lib/render.js";
import { SIDES } from "../lib/sides.js";
import { card, cardHead, placeholder, row, table } from "../lib/widgets.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { LadderGame, LossCause } from "../types.js" */

/** @type {(causes: LossCause[]) => View} */
export function causesCard(causes) {
  const total = causes.reduce((sum, { losses }) => sum + losses, 0);
  const rows = causes.map(({ reason = "END_REASON_UNSPECIFIED", losses }) => {
    const cause = capitalized(describeReason(reason));
    const bar = h("progress", { max: total, value: losses, "aria-label": `${losses} of ${total}` });
    return row(reason, [cause, losses, bar]);
  });
  const body = rows.length > 0 ? table(["Cause", "Losses", "Share"], rows, "causes") : placeholder("It has not lost.");
  return card("", cardHead("Why it lost"), body);
}

export class RecentLosses {
  /** @type {LadderGame[]} */
  #shown = [];

  /** @param {string} bot */
  constructor(bot) {
    this.bot = bot;
  }

  /** @param {LadderGame} game */
  #link({ gameId, xBot, oBot, moreBots = [], outcome, endTime }) {
    const bots = oBot ? [xBot, oBot, ...moreBots] : [xBot];
    const opponents = bots.filter((bot) => bot !== this.bot);
    const names = opponents.map((name, index) => [index === 0 ? " against " : ", ", h("bdi", {}, name)]);
    return h(
      "a",
      { key: gameId, href: `/games/${gameId}` },
      h("span", { title: opponents.join(", ") }, `As ${markOf(SIDES[bots.indexOf(this.bot)])}`, names),
      h("small", {}, h("time", { datetime: endTime }, dateAndTime(endTime).join(", "))),
      h("small", { class: "whole-row" }, withoutTerminalCodes(outcome.message ?? "")),
    );
  }

  /** @param {LadderGame[]} losses @returns {Child} */
  view(losses) {
    if (!isInUse(".losses .list")) this.#shown = losses;
    const isFrozen = this.#shown[0]?.gameId !== losses[0]?.gameId;
    const links = this.#shown.map((game) => this.#link(game));
    const head = cardHead("Recent losses", h("small", {}, isFrozen && "held still"));
    return links.length > 0 && card("losses", head, h("div", { class: "list" }, links));
  }
}
