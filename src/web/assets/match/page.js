// The page of a match, with the figures that the terminal has.

import { h } from "../lib/dom.js";
import { describeTimeControl, gameTitle } from "../lib/format.js";
import { card, cardHead } from "../lib/widgets.js";
import { loadRules } from "../net/rules.js";
import { follow } from "../net/stream.js";
import { heading, nameOf, warningCard } from "../tournament/summary.js";
import { forfeitsCard, playersCard } from "./players.js";
import { eloPlot, llrPlot, pointsPlot } from "./plots.js";

/** @import { Page } from "../app.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Match, RulesInfo } from "../types.js" */

const NO_RESULT = "none, since a player has yet to make a move";

/** @type {(match: Match) => Child} */
function pointsCard({ figures, pointsDifference, hasDud, history }) {
  if (pointsDifference === null) return false;
  return card(
    "",
    cardHead(`Points a game of ${figures.player1.name} over ${figures.player2.name}`),
    h("p", { class: "figure", id: "points" }, hasDud ? NO_RESULT : pointsDifference),
    pointsPlot(hasDud ? [] : history),
    h("small", {}, "A forfeit counts as the lowest points that either has had."),
  );
}

/** @type {(match: Match) => Child} */
function eloCard({ figures, elo, hasDud, history }) {
  if (elo === null) return false;
  return card(
    "",
    cardHead(`Elo of ${figures.player1.name} over ${figures.player2.name}`),
    h("p", { class: "figure", id: "elo" }, hasDud ? NO_RESULT : elo),
    eloPlot(hasDud ? [] : history),
    h("small", {}, `Pairs by the first player's score (0, ½, 1, 1½, 2): ${figures.pairs.join(", ")}`),
  );
}

/** @type {(match: Match) => Child} */
function sprtCard({ figures, sprt, hasDud, history }) {
  if (!figures.sprt) return false;
  return card(
    "",
    cardHead("SPRT"),
    h("p", { class: "figure", id: "sprt" }, hasDud ? NO_RESULT : sprt),
    llrPlot(hasDud ? [] : history, figures.sprt),
    h("small", {}, figures.sprt.model),
  );
}

/** @type {(match: Match, allRules: RulesInfo[], bots: Map<string, string>) => Child} */
function view(match, allRules, bots) {
  const { tournament, figures, isRepetitive } = match;
  const { wins, draws, losses, name } = figures.player1;
  const facts = [gameTitle(allRules, tournament.rules), "match", describeTimeControl(tournament.timeControl)];
  const repeats = `only ${figures.distinctGames} of the ${figures.games} games differ, so the interval means little`;
  return [
    heading(
      tournament,
      facts,
      match.elo !== null && [h("bdi", {}, name), ` won ${wins}, drew ${draws} and lost ${losses}`],
    ),
    h("div", { class: "plots" }, pointsCard(match), eloCard(match), sprtCard(match)),
    playersCard(match, bots),
    forfeitsCard(match),
    warningCard(isRepetitive && repeats),
    warningCard(figures.warning),
  ];
}

/** @type {(id: string, bots: Map<string, string>) => Promise<Page>} */
export async function matchPage(id, bots) {
  const allRules = await loadRules();
  /** @type {Match | undefined} */
  let match;
  const work = follow(`/page/matches/${id}`, (message) => {
    match = message;
  });
  return {
    view: () => match && view(match, allRules, bots),
    title: () => (match ? nameOf(match.tournament) : ""),
    work,
  };
}
