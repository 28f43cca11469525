// Text and links that the ladders' pages share.

import { h } from "../lib/dom.js";
import { countWithNoun, describeTimeControl, gameTitle } from "../lib/format.js";
import { card } from "../lib/widgets.js";
import { botPath, ladderPath } from "./paths.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Ladder, LadderMean, LadderStanding, RulesInfo, Tally } from "../types.js" */

/** @type {(ladder: Ladder, allRules: RulesInfo[]) => string} */
export function describeSettings({ rules, playersPerGame = 2, timeControl }, allRules) {
  const players = playersPerGame === 2 ? [] : [`${countWithNoun(playersPerGame, "player")} a game`];
  return [gameTitle(allRules, rules), ...players, describeTimeControl(timeControl)].join(" · ");
}

/** @type {(ladder: { scoring?: string }) => boolean} */
export const ranksByPoints = ({ scoring }) => scoring === "SCORING_POINTS";

/** @type {(ladder: Ladder) => string} */
export const describeActivity = ({ botsPresent = 0, gamesPlayed = "0" }) =>
  `${countWithNoun(botsPresent, "bot")} present · ${countWithNoun(Number(gamesPlayed), "game")} rated`;

/** @type {(standing: { rating?: number, deviation: number }) => string} */
export const ratingOf = ({ rating = 0, deviation }) => `${Math.round(rating)} ± ${Math.round(deviation)}`;

/**
 * Large numbers get fewer decimals, so that they fit their columns.
 * @type {(points: number, size?: number) => string}
 */
export function pointsText(points, size = Math.abs(points)) {
  if (size >= 1e6) return points.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
  let decimals = 2;
  if (size >= 100) decimals = size >= 1000 ? 0 : 1;
  // Through a number again, so that "-0.00" loses its sign.
  return Number(points.toFixed(decimals)).toFixed(decimals);
}

/** @type {(mean: LadderMean) => string} */
export function meanPointsOf({ meanPoints, meanPointsMargin = 0 }) {
  if (meanPoints === undefined) return "–";
  const size = Math.max(Math.abs(meanPoints), meanPointsMargin);
  return `${pointsText(meanPoints, size)} ± ${pointsText(meanPointsMargin, size)}`;
}

/**
 * The rank, the score, and the rating or the mean points.
 * @type {(standing: LadderStanding, byPoints: boolean) => string[]}
 */
export function figuresOf(standing, byPoints) {
  const { rank, cautiousRating = 0, cautiousPoints } = standing;
  if (standing.isDisqualified) return ["–", "–", "disqualified"];
  if (!byPoints) return [String(rank), String(Math.round(cautiousRating)), ratingOf(standing)];
  const score = cautiousPoints === undefined || standing.isProvisional ? "–" : pointsText(cautiousPoints);
  return [String(rank), score, meanPointsOf(standing)];
}

/** @type {(tally: Tally) => number[]} */
export const countsOf = ({ wins = 0, draws = 0, losses = 0 }) => [wins, draws, losses];

/** @type {(ladder: string) => View} */
export const linkToLadder = (ladder) => h("a", { href: ladderPath(ladder) }, h("bdi", {}, ladder));

/** @type {(ladder: string, bot: string) => View} */
export const linkToBot = (ladder, bot) => h("a", { href: botPath(ladder, bot), title: bot }, h("bdi", {}, bot));

/** @type {(ladder: string) => View} */
export const noSuchLadder = (ladder) =>
  card(
    "narrow",
    h("h1", {}, "No such ladder"),
    h("p", {}, "This server has no ladder named “", h("bdi", {}, ladder), "”."),
    h("p", {}, h("a", { href: "/ladders" }, "See its ladders")),
  );
