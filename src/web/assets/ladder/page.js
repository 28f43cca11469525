// The page of one ladder: its standings and games, its rules, and how to join it.

import { BotDirectory } from "../bot/directory.js";
import { hostLadderPanel } from "../host/panels.js";
import { csvButton } from "../lib/csv.js";
import { h } from "../lib/dom.js";
import { dateAndTime } from "../lib/format.js";
import { stableOrder } from "../lib/stable-order.js";
import { card, cardHead, placeholder, table } from "../lib/widgets.js";
import { GameLists } from "../lists/games.js";
import { loadRules } from "../net/rules.js";
import { warningCard } from "../tournament/summary.js";
import { JoinCommand } from "./join.js";
import { gamesPath } from "./paths.js";
import { Poller } from "./poller.js";
import { rulesCard } from "./rules.js";
import {
  countsOf,
  describeActivity,
  describeSettings,
  figuresOf,
  linkToBot,
  noSuchLadder,
  ranksByPoints,
} from "./summary.js";

/** @import { Page } from "../app.js" */
/** @import { Child, View } from "../lib/dom.js" */
/** @import { Ladder, LadderStanding, RulesInfo, Session } from "../types.js" */

/** @type {(ladder: Ladder, team: string) => View} */
function teamLine({ name, standings = [] }, team) {
  const own = standings.find(({ bot }) => bot === team);
  const ranked = standings.filter(({ isDisqualified }) => !isDisqualified).length.toLocaleString("en");
  let place = "has not joined yet";
  if (own) place = own.isDisqualified ? "is disqualified" : `is ranked ${own.rank} of ${ranked}`;
  return h("p", { class: "own-place" }, "Your bot, ", linkToBot(name, team), `, ${place}.`);
}

/** @type {(ladder: Ladder) => Child} */
function scheduleLine({ isPaused, endTime, hasEnded }) {
  const sentences = [];
  if (isPaused && !hasEnded) sentences.push("It is paused, and makes no new pairings.");
  if (endTime) sentences.push(`It ${hasEnded ? "ended" : "ends"} on ${dateAndTime(endTime).join(", at ")}.`);
  return sentences.length > 0 && h("p", { class: "schedule" }, sentences.join(" "));
}

/** @type {(ladder: Ladder, team: string | null, allRules: RulesInfo[]) => View} */
function heading(ladder, team, allRules) {
  const games = h("a", { href: gamesPath(ladder.name) }, "See the games");
  return card(
    "heading",
    h("div", { class: "card-head" }, h("h1", {}, h("bdi", {}, ladder.name)), games),
    h("p", { class: "quiet" }, describeSettings(ladder, allRules)),
    h("p", {}, describeActivity(ladder)),
    scheduleLine(ladder),
    team && teamLine(ladder, team),
  );
}

/**
 * The row has no `key`, since rewriting a thousand rows is much quicker than moving them.
 * @type {(ladder: Ladder, standing: LadderStanding, isOwn: boolean) => View}
 */
function standingRow(ladder, standing, isOwn) {
  const { bot, isPresent } = standing;
  const [rank, score, rating] = figuresOf(standing, ranksByPoints(ladder));
  return h(
    "tr",
    { class: isOwn && "own" },
    h("td", {}, rank),
    h("th", { scope: "row" }, isOwn && h("span", { class: "badge urgent" }, "you"), linkToBot(ladder.name, bot)),
    [score, rating, ...countsOf(standing)].map((figure) => h("td", {}, figure)),
    h("td", { class: isPresent ? "present" : "quiet" }, isPresent ? "yes" : "no"),
  );
}

/** @type {(ladder: Ladder) => Record<string, import("../lib/csv.js").Cell>[]} */
function csvRows(ladder) {
  return (ladder.standings ?? []).map((standing) => {
    const { rank, bot, rating = 0, deviation, cautiousRating = 0, isDisqualified = false } = standing;
    const { cautiousPoints, meanPoints, meanPointsMargin, isProvisional = false } = standing;
    const [wins, draws, losses] = countsOf(standing);
    const figures = ranksByPoints(ladder)
      ? { score: cautiousPoints, mean_points: meanPoints, margin: meanPointsMargin, provisional: isProvisional }
      : { score: cautiousRating, rating, deviation };
    return { rank, bot, ...figures, wins, draws, losses, disqualified: isDisqualified };
  });
}

/** @type {(ladder: Ladder, team: string | null) => View} */
function standingsCard(ladder, team) {
  const { standings = [] } = ladder;
  const estimate = ranksByPoints(ladder) ? "Mean points" : "Rating";
  const headings = ["#", "Bot", "Score", estimate, "Won", "Drawn", "Lost", "Present"];
  const shown = stableOrder("ladder", ".ranking tbody", standings, ({ bot }) => bot);
  const isFrozen = shown.some((standing, index) => standing !== standings[index]);
  const rows = shown.map((standing) => standingRow(ladder, standing, standing.bot === team));
  const scroller = { class: "scroll", tabindex: 0, role: "region", "aria-label": "Standings" };
  const save = rows.length > 0 && csvButton(`${ladder.name}-standings.csv`, () => csvRows(ladder));
  return card(
    "ranking-card",
    cardHead("Standings", h("small", { class: "grow" }, isFrozen && "held still"), save),
    rows.length > 0 ? h("div", scroller, table(headings, rows, "ranking")) : placeholder("No bot has joined yet."),
  );
}

/** @type {(name: string, session: Session) => Promise<Page>} */
export async function ladderPage(name, session) {
  const { team } = session;
  const allRules = await loadRules();
  const directory = new BotDirectory();
  const games = new GameLists({ ladder: name }, allRules, directory);
  const join = new JoinCommand(session, allRules);
  /** @type {Poller<{ ladder: Ladder }>} */
  const poller = new Poller("GetLadder", { name });

  /** @type {() => Child} */
  function view() {
    if (poller.notFoundReason) return noSuchLadder(name);
    const ladder = poller.latest?.ladder;
    if (!ladder) return undefined;
    directory.setLadder(ladder);
    games.follow();
    const main = h("div", {}, games.boardsCard(), standingsCard(ladder, team), games.recentCard(name));
    const controls = hostLadderPanel(session, ladder, () => poller.load());
    const aside = h("aside", {}, controls, join.view(ladder), rulesCard(ladder, allRules));
    const notices = ladder.notices?.map(warningCard);
    return h(
      "div",
      { class: "ladder" },
      heading(ladder, team, allRules),
      notices,
      h("div", { class: "home" }, main, aside),
    );
  }

  return { view, title: () => name, work: poller.loadAndPoll() };
}
