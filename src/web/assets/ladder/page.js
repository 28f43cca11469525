// The page of one ladder, with its standings.

import { h } from "../lib/dom.js";
import { dateAndTime } from "../lib/format.js";
import { stableOrder } from "../lib/stable-order.js";
import { card, cardHead, placeholder, table } from "../lib/widgets.js";
import { warningCard } from "../tournament/summary.js";
import { gamesPath } from "./paths.js";
import { Poller } from "./poller.js";
import {
  countsOf,
  describeActivity,
  describeSettings,
  figuresOf,
  linkToBot,
  noSuchLadder,
  pointsText,
  ranksByPoints,
} from "./summary.js";

/** @import { Page } from "../app.js" */
/** @import { Child, View } from "../lib/dom.js" */
/** @import { Ladder, LadderStanding, Session } from "../types.js" */

const RANKS_BY_RATING = [
  "Bots are ranked by score: the rating less twice its deviation (±).",
  "The deviation shrinks as a bot plays and grows while it is away, so a few lucky games earn no high rank.",
];

const RANKS_BY_POINTS = [
  "Bots are ranked by score: the mean points of their last 1,000 games, less an allowance for luck.",
  "The allowance shrinks as a bot plays and grows while it is away. The ± is the mean's 95% interval.",
  "A bot with far fewer games than the others has no score yet, and ranks below them.",
];

/** @type {(ladder: Ladder) => string} */
function howRanksWork(ladder) {
  const { playersPerGame = 2, lowestPoints } = ladder;
  const sentences = [...(ranksByPoints(ladder) ? RANKS_BY_POINTS : RANKS_BY_RATING)];
  if (ranksByPoints(ladder) && lowestPoints !== undefined)
    sentences.push(`A forfeit counts as the lowest points on the ladder, now ${pointsText(lowestPoints)}.`);
  if (playersPerGame > 2) sentences.push("A game is won by coming first alone, and drawn by sharing first place.");
  sentences.push("Bots with no game come last. A disqualified bot has no rank, and its games count for nobody.");
  return sentences.join(" ");
}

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

/** @type {(ladder: Ladder, team: string | null) => View} */
function heading(ladder, team) {
  const games = h("a", { href: gamesPath(ladder.name) }, "See the games");
  return card(
    "heading",
    h("div", { class: "card-head" }, h("h1", {}, h("bdi", {}, ladder.name)), games),
    h("p", { class: "quiet" }, describeSettings(ladder)),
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

/** @type {(ladder: Ladder, team: string | null) => View} */
function standingsCard(ladder, team) {
  const { standings = [] } = ladder;
  const estimate = ranksByPoints(ladder) ? "Mean points" : "Rating";
  const headings = ["#", "Bot", "Score", estimate, "Won", "Drawn", "Lost", "Present"];
  const shown = stableOrder("ladder", ".ranking tbody", standings, ({ bot }) => bot);
  const isFrozen = shown.some((standing, index) => standing !== standings[index]);
  const rows = shown.map((standing) => standingRow(ladder, standing, standing.bot === team));
  const scroller = { class: "scroll", tabindex: 0, role: "region", "aria-label": "Standings" };
  return card(
    "",
    cardHead("Standings", h("small", {}, isFrozen && "held still")),
    h("p", {}, h("small", {}, howRanksWork(ladder))),
    rows.length > 0 ? h("div", scroller, table(headings, rows, "ranking")) : placeholder("No bot has joined yet."),
  );
}

/** @type {(name: string, session: Session) => Page} */
export function ladderPage(name, { team }) {
  /** @type {Poller<{ ladder: Ladder }>} */
  const poller = new Poller("GetLadder", { name });

  /** @type {() => Child} */
  function view() {
    if (poller.notFoundReason) return noSuchLadder(name);
    const ladder = poller.latest?.ladder;
    if (!ladder) return undefined;
    const notices = ladder.notices?.map(warningCard);
    return h("div", { class: "ladder" }, heading(ladder, team), notices, standingsCard(ladder, team));
  }

  return { view, title: () => name, work: poller.loadAndPoll() };
}
