// The page of one of the server's bots: how it stands on each ladder, its games, and a form to play it.

import { describeAvailability } from "../home/bots.js";
import { NewGame } from "../home/new-game.js";
import { botPath } from "../ladder/paths.js";
import { describeSettings } from "../ladder/summary.js";
import { h } from "../lib/dom.js";
import { gameTitle, listOf } from "../lib/format.js";
import { card, cardHead } from "../lib/widgets.js";
import { GameLists } from "../lists/games.js";
import { loadRules } from "../net/rules.js";
import { Challenge } from "./challenge.js";
import { BotDirectory, shortRating } from "./directory.js";

/** @import { Page } from "../app.js" */
/** @import { LadderList } from "../ladder/list.js" */
/** @import { Child, View } from "../lib/dom.js" */
/** @import { Bot, RulesInfo, Session } from "../types.js" */
/** @import { Membership } from "./directory.js" */

/** @type {Record<string, string>} */
const KINDS = {
  BOT_KIND_BUILT_IN: "It is built into the server.",
  BOT_KIND_PROCESS: "It is a program that the server runs.",
  BOT_KIND_ENDPOINT: "It is a service that the server calls.",
  BOT_KIND_CONNECTED: "It connects from its owner's machine.",
};

/** @type {(bot: Bot, allRules: RulesInfo[]) => string} */
function describeBot({ kind, rules = [], acceptsChallenges }, allRules) {
  const titles = rules.map((pattern) => gameTitle(allRules, pattern.replace(/:\*$/, "")));
  const plays = titles.length > 0 && `It plays ${listOf(titles)}.`;
  return [KINDS[kind], plays, acceptsChallenges && "It accepts challenges."].filter(Boolean).join(" ");
}

/** @type {(name: string, bot: Bot | undefined, allRules: RulesInfo[]) => View} */
function heading(name, bot, allRules) {
  const badge = bot && h("span", { class: bot.available ? "badge urgent" : "badge" }, describeAvailability(bot));
  return card(
    "heading",
    h("div", { class: "card-head" }, h("h1", {}, h("bdi", {}, name)), badge),
    h("p", { class: "quiet" }, bot ? describeBot(bot, allRules) : "The server has no bot of this name now."),
  );
}

/** @type {(memberships: Membership[], allRules: RulesInfo[]) => Child} */
function laddersCard(memberships, allRules) {
  const links = memberships.map((membership) => {
    const { ladder, standing } = membership;
    const place = standing.isDisqualified ? "disqualified" : `rank ${standing.rank}`;
    return h(
      "a",
      { key: ladder.name, href: botPath(ladder.name, standing.bot) },
      h("bdi", {}, ladder.name),
      h("span", {}, h("b", {}, shortRating(membership)), " ", h("small", {}, place)),
      h("small", { class: "whole-row" }, describeSettings(ladder, allRules)),
    );
  });
  return links.length > 0 && card("ladders", cardHead("Ladders"), h("div", { class: "tiles" }, links));
}

/** @type {(name: string, session: Session, ladders: LadderList) => Promise<Page>} */
export async function botPage(name, { team, mayStartGames }, ladders) {
  const [allRules] = await Promise.all([loadRules(), ladders.firstLoad]);
  const directory = new BotDirectory();
  const games = new GameLists({ bot: name }, allRules, directory);
  /** @type {Challenge | NewGame | undefined} */
  let form;

  /** @type {(bot: Bot, bots: Bot[]) => Child} */
  function playCard(bot, bots) {
    const spec = ladders.rulesOfAny(bot.ladders) ?? bot.rules?.[0]?.replace(/:\*$/, "");
    if (mayStartGames) form ??= new NewGame(allRules, { opponent: name, spec });
    else if (team && team !== name) form ??= new Challenge(team, allRules, spec ?? ladders.all[0]?.rules);
    return form?.view(bots, name);
  }

  function view() {
    const { bots } = games;
    if (!bots) return games.failure();
    const bot = bots.find((bot) => bot.name === name);
    const aside = bot && playCard(bot, bots);
    return h(
      "div",
      { class: "ladder" },
      heading(name, bot, allRules),
      laddersCard(directory.membershipsOf(name), allRules),
      h(
        "div",
        { class: aside && "home" },
        h("div", {}, games.boardsCard(), games.recentCard(name)),
        aside && h("aside", {}, aside),
      ),
    );
  }

  games.follow();
  return { view, title: () => name, work: directory.poll(ladders.all.map((ladder) => ladder.name)) };
}
