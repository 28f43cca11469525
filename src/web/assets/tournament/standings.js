// The overall standings, and why they are in that order.

import { anyBotPath } from "../ladder/paths.js";
import { csvButton } from "../lib/csv.js";
import { h } from "../lib/dom.js";
import { duration, mebibytes, secondsOf } from "../lib/format.js";
import { card, cardHead, row, table } from "../lib/widgets.js";
import { hasWins, isByPoints, placesOf, pointsText, scoreText, stablePlaces } from "./places.js";
import { gamesOf, nameOf } from "./summary.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Standing, Tournament } from "../types.js" */
/** @import { Place } from "./places.js" */

/** @type {Record<string, string>} */
const CRITERIA = {
  CRITERION_ROUND_REACHED: "round reached",
  CRITERION_PLACE_IN_GROUP: "place in its group",
  CRITERION_MEAN_POINTS: "mean points",
  CRITERION_POINTS: "points",
  CRITERION_POINTS_AMONG_EQUALS: "head to head",
  CRITERION_WINS: "wins",
  CRITERION_FORFEITS: "forfeits",
  CRITERION_EARLIER_POINTS: "earlier rounds",
};

const TIE_BREAKS = "the games among those who are level, wins, fewest forfeits";

/** @type {Record<string, string>} */
const ORDERS = {
  TOURNAMENT_FORMAT_GROUPS: [
    "The order goes by the round reached, and then by the place in that round's group.",
    `Within a group it goes by points, ${TIE_BREAKS}, and points in earlier rounds.`,
    "Where only one of those who are level could go on, lots decided.",
  ].join(" "),
  TOURNAMENT_FORMAT_ROUND_ROBIN: `The order goes by points, ${TIE_BREAKS}.`,
  TOURNAMENT_FORMAT_GAUNTLET: `The order goes by points a game, ${TIE_BREAKS}.`,
};

/** @type {(tournament: Tournament, place: Standing) => string} */
export function criterionOf(tournament, { behindOn = "" }) {
  const { format } = tournament;
  if (behindOn === "CRITERION_POINTS" && isByPoints(tournament)) return "wins and draws";
  if (behindOn === "CRITERION_POINTS" && format === "TOURNAMENT_FORMAT_GAUNTLET") return "points a game";
  return CRITERIA[behindOn] ?? "";
}

/** @type {(place: Standing) => string} */
function rating({ elo, eloMargin = 0 }) {
  if (elo === undefined) return "";
  return `${Math.round(elo) > 0 ? "+" : ""}${Math.round(elo)} ± ${Math.round(eloMargin)}`;
}

/** @type {(tournament: Tournament) => string} */
function legend(tournament) {
  const { format, playersPerGame = 2 } = tournament;
  const tables = playersPerGame > 2 ? "A game counts as a win, a draw or a loss against each opponent in it. " : "";
  if (!isByPoints(tournament)) return `${tables}A win is 2 points and a draw 1. ${ORDERS[format] ?? ""} `;
  const rounds = format === "TOURNAMENT_FORMAT_GROUPS" ? "the round reached, and within a group by " : "";
  return [
    `${tables}The order goes by ${rounds}mean points, then by 2 for a win and 1 for a draw, ${TIE_BREAKS}.`,
    "A forfeit counts as the lowest points that anyone has had. ",
  ].join(" ");
}

/** @type {(tournament: Tournament) => Record<string, import("../lib/csv.js").Cell>[]} */
function csvRows(tournament) {
  return placesOf(tournament.standings ?? []).map(({ rank, standing }) => {
    const { agent, points = 0, played = 0, wins = 0, draws = 0, losses = 0, forfeits = 0, elo, eloMargin } = standing;
    const mean = isByPoints(tournament) && { mean_points: standing.meanPoints, margin: standing.meanPointsMargin };
    return { rank, bot: agent, ...mean, points, played, wins, draws, losses, forfeits, elo, elo_margin: eloMargin };
  });
}

/** @type {(tournament: Tournament, bots: Map<string, string>) => View} */
export function standingsCard(tournament, bots) {
  const { standings = [], usage = [], format } = tournament;
  const hasRatings = format !== "TOURNAMENT_FORMAT_GROUPS" && tournament.playersPerGame !== 1;
  const showsWins = hasWins(tournament);
  const usageByAgent = new Map(usage.map((entry) => [entry.agent, entry.usage]));

  /** @type {(place: Place) => View} */
  function standingRow({ standing: place, above, label }) {
    const { agent, points, played, wins, draws, losses, forfeits, meanPointsMargin: margin } = place;
    const agentUsage = usageByAgent.get(agent);
    const criterion = criterionOf(tournament, place);
    const isBehindOnlyInLastRound = criterion === "points" && (points ?? 0) >= (above?.points ?? 0);
    const bot = bots.get(agent);
    const games = gamesOf(tournament, { [`agent:${agent}`]: "" });
    return row(agent, [
      label,
      h("a", { href: bot ? anyBotPath(bot) : games, title: agent }, h("bdi", {}, agent)),
      [h("b", {}, scoreText(tournament, place)), margin !== undefined && ` ± ${pointsText(margin)}`],
      h("a", { href: games, title: `The games of ${agent}` }, played ?? 0),
      ...(showsWins ? [wins, draws, losses] : []).map((count) => count ?? 0),
      forfeits ?? 0,
      h("span", { class: "quiet" }, isBehindOnlyInLastRound ? "its last round" : criterion),
      hasRatings && rating(place),
      agentUsage ? duration(secondsOf(agentUsage.cpuTime)) : "–",
      agentUsage ? mebibytes(agentUsage.peakMemoryBytes) : "–",
    ]);
  }

  const score = isByPoints(tournament) ? "Mean points (95%)" : "Points";
  const counts = [score, "Played", ...(showsWins ? ["Won", "Drawn", "Lost"] : []), "Forfeits"];
  const kind = ["standings", isByPoints(tournament) && "by-points", !showsWins && "no-wins"].filter(Boolean).join(" ");
  const headings = ["#", "Bot", ...counts, "Behind on", hasRatings && "Elo (95%)", "CPU time", "Memory"];
  const rows = stablePlaces("", ".standings tbody", standings).map(standingRow);
  return card(
    "",
    cardHead(
      "Standings",
      csvButton(`${nameOf(tournament)}-standings.csv`, () => csvRows(tournament)),
    ),
    h("div", { class: "scroll", tabindex: 0 }, table(headings, rows, kind)),
    h(
      "small",
      {},
      legend(tournament),
      'Those with "=" are level on every count. A forfeit is a loss that was not on the board.',
    ),
  );
}
