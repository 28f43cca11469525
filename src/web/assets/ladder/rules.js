// The rules of a ladder and of its game, in words.

import { parametersOf } from "../home/rules-picker.js";
import { h } from "../lib/dom.js";
import { capitalized, describeTimeControl, gameTitle, inWords } from "../lib/format.js";
import { card, cardHead } from "../lib/widgets.js";
import { rulesOf } from "../net/rules.js";
import { pointsText, ranksByPoints } from "./summary.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Ladder, RulesInfo } from "../types.js" */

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

/** @type {(text: string) => string} */
const asSentence = (text) => capitalized(text).replace(/(?<![.!?])$/, ".");

/**
 * The value of each of the game's parameters, such as "Size: 9."
 * @type {(spec: string, rules: RulesInfo | undefined) => string[]}
 */
function settingsOf(spec, rules) {
  const given = parametersOf(spec);
  return (rules?.parameters ?? []).map(({ key, defaultValue }) => {
    const value = given.get(key) ?? defaultValue;
    return asSentence(`${inWords(key)}: ${value === "true" ? "yes" : value === "false" ? "no" : value}`);
  });
}

/** @type {(ladder: Ladder) => string} */
function describePairings({ playersPerGame = 2, hasOpenings }) {
  const openings = hasOpenings ? " Games start from set openings." : "";
  if (playersPerGame === 1) return `Each bot that is present plays on its own, one game at a time.${openings}`;
  const pairing =
    playersPerGame === 2
      ? "Bots that are present are paired for two games, one on each side."
      : `Bots that are present meet ${playersPerGame} at a time, and play one game from each seat.`;
  return `${pairing} All of these count, even if a bot leaves.${openings}`;
}

/** @type {(ladder: Ladder, allRules: RulesInfo[]) => View} */
export function rulesCard(ladder, allRules) {
  const rules = rulesOf(allRules, ladder.rules);
  const game = [rules?.description && asSentence(rules.description), ...settingsOf(ladder.rules, rules)];
  const losses = "A bot forfeits if it runs out of time, plays an illegal move or crashes.";
  const sections = [
    [gameTitle(allRules, ladder.rules.split(":")[0]), game.filter(Boolean).join(" ")],
    ["Time", `${asSentence(describeTimeControl(ladder.timeControl))} ${losses}`],
    ["Pairings", describePairings(ladder)],
    ["Ranks", howRanksWork(ladder)],
  ];
  return card(
    "rules",
    cardHead("Rules"),
    sections.map(([title, text]) => [h("h3", {}, h("bdi", {}, title)), h("p", {}, text)]),
  );
}
