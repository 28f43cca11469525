// The page of one bot on a ladder.

import { Challenge } from "../bot/challenge.js";
import { BotDirectory } from "../bot/directory.js";
import { hostBotPanel } from "../host/panels.js";
import { h } from "../lib/dom.js";
import { card, cardHead, placeholder, row, table } from "../lib/widgets.js";
import { GameLists } from "../lists/games.js";
import { loadRules } from "../net/rules.js";
import { causesCard, RecentLosses } from "./losses.js";
import { anyBotPath, gamesPath } from "./paths.js";
import { ratingCard } from "./plot.js";
import { Poller } from "./poller.js";
import {
  countsOf,
  figuresOf,
  linkToBot,
  linkToLadder,
  meanPointsOf,
  noSuchLadder,
  ranksByPoints,
  ratingOf,
} from "./summary.js";

/** @import { Page } from "../app.js" */
/** @import { Child, View } from "../lib/dom.js" */
/** @import { LadderList } from "./list.js" */
/** @import { LadderBot, LadderStanding, OpponentRecord, Session, VersionRecord } from "../types.js" */

/** @type {(ladder: string, standing: LadderStanding, isOwn: boolean, byPoints: boolean) => View} */
function heading(ladder, standing, isOwn, byPoints) {
  const { bot, isPresent } = standing;
  const [wins, draws, losses] = countsOf(standing);
  const [rank, score, estimate] = figuresOf(standing, byPoints);
  const facts = Object.entries({
    Rank: rank,
    Score: score,
    [byPoints ? "Mean points" : "Rating"]: estimate,
    Won: wins,
    Drawn: draws,
    Lost: losses,
  });
  const entries = facts.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value)));
  const badge = h("span", { class: isPresent ? "badge urgent" : "badge" }, isPresent ? "present" : "away");
  const games = h("a", { href: gamesPath(ladder, bot) }, "See its games");
  return card(
    "heading",
    h("div", { class: "card-head" }, h("h1", {}, h("bdi", {}, bot)), badge),
    h(
      "p",
      { class: "quiet" },
      isOwn ? "Your bot on the ladder " : "On the ladder ",
      linkToLadder(ladder),
      " · ",
      games,
      " · ",
      h("a", { href: anyBotPath(bot) }, "About this bot"),
    ),
    h("dl", {}, entries),
  );
}

/** @type {(ladder: string, opponents: OpponentRecord[], playersPerGame: number) => Child} */
function opponentsCard(ladder, opponents, playersPerGame) {
  if (playersPerGame === 1) return false;
  const rows = opponents.map((record) => {
    const [wins, draws, losses] = countsOf(record);
    const share = `${Math.round((100 * (wins + draws / 2)) / (wins + draws + losses))}%`;
    return row(record.opponent, [linkToBot(ladder, record.opponent), wins, draws, losses, share]);
  });
  const title = "Results against each opponent";
  const scroller = { class: "opponents", tabindex: 0, role: "region", "aria-label": title };
  const results = [
    h("div", scroller, table(["Opponent", "Won", "Drawn", "Lost", "Share"], rows)),
    h("small", {}, "Share is the part of the games that it won, with a draw as half."),
    playersPerGame > 2 && h("small", {}, " Here a win is a better place than that opponent's."),
  ];
  return card("", cardHead(title), rows.length > 0 ? results : placeholder("It has met none yet."));
}

/** @type {(versions: VersionRecord[], byPoints: boolean) => Child} */
function versionsCard(versions, byPoints) {
  if (versions.length === 0) return false;
  const rows = versions.map((record) => {
    const { version = "", performance, deviation } = record;
    const name = version ? h("bdi", { title: version }, version) : h("i", {}, "none given");
    const estimate = byPoints ? meanPointsOf(record) : ratingOf({ rating: performance, deviation });
    return row(version, [name, ...countsOf(record), estimate]);
  });
  const meaning = !byPoints && " Performance is the rating that a version's own games would give it.";
  const results = table(
    ["Version", "Won", "Drawn", "Lost", byPoints ? "Mean points" : "Performance"],
    rows,
    "versions",
  );
  return card("", cardHead("Versions"), results, h("small", {}, "The latest is first.", meaning));
}

/** @type {(ladder: string, bot: string) => View} */
const notOnLadder = (ladder, bot) =>
  card(
    "narrow",
    h("h1", {}, "Not on this ladder"),
    h(
      "p",
      {},
      "No bot named “",
      h("bdi", {}, bot),
      "” is on the ladder ",
      linkToLadder(ladder),
      " or has played there.",
    ),
    h("p", {}, "This page will show it once it joins. The ladder's page has the command for that."),
  );

/** @type {(ladder: string, bot: string, session: Session, ladders: LadderList) => Promise<Page>} */
export async function ladderBotPage(ladder, bot, session, ladders) {
  const { team } = session;
  const [allRules] = await Promise.all([loadRules(), ladders.firstLoad]);
  const directory = new BotDirectory();
  const games = new GameLists({ ladder, bot }, allRules, directory);
  const challenge = team && team !== bot && new Challenge(team, allRules, ladders.rulesOfAny([ladder]));
  /** @type {Poller<LadderBot>} */
  const poller = new Poller("GetLadderBot", { ladder, bot });
  const losses = new RecentLosses(bot);

  /** @type {() => Child} */
  function view() {
    if (poller.notFoundReason)
      return poller.notFoundReason === "NOT_ON_LADDER" ? notOnLadder(ladder, bot) : noSuchLadder(ladder);
    if (!poller.latest) return undefined;
    const { standing, history = [], opponents = [], lossCauses = [], recentLosses = [], versions = [] } = poller.latest;
    const byPoints = ranksByPoints(poller.latest);
    directory.setStanding(ladder, standing);
    games.follow();
    const main = h(
      "div",
      {},
      ratingCard(history, byPoints),
      versionsCard(versions, byPoints),
      opponentsCard(ladder, opponents, poller.latest.playersPerGame ?? 2),
      games.boardsCard(),
      games.recentCard(bot),
    );
    const aside = h(
      "aside",
      {},
      hostBotPanel(session, ladder, standing, () => poller.load()),
      challenge && games.bots && challenge.view(games.bots, bot),
      causesCard(lossCauses),
      losses.view(recentLosses),
    );
    const body = h("div", { class: "home career" }, main, aside);
    return h("div", { class: "ladder" }, heading(ladder, standing, bot === team, byPoints), body);
  }

  return {
    view,
    title: () => `${bot} · ${ladder}`,
    work: Promise.all([poller.loadAndPoll(), directory.poll([ladder])]),
  };
}
