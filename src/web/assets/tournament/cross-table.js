// A round's groups, each with the points that its agents took from each other.

import { h } from "../lib/dom.js";
import { card, cardHead } from "../lib/widgets.js";
import { isByPoints, scoreText, stablePlaces } from "./places.js";
import { criterionOf } from "./standings.js";
import { gamesOf } from "./summary.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Group, Meeting, Round, Tournament } from "../types.js" */
/** @import { Place } from "./places.js" */

// Beyond this a cross-table is too large to read, and the server leaves it out.
const MAX_CROSS_TABLE = 64;

/** @type {(meetings: Meeting[]) => (agent: string, opponent: string) => number[] | undefined} */
function scoresOf(meetings) {
  const scores = new Map();
  for (const { agent, opponent, wins = 0, draws = 0, losses = 0 } of meetings) {
    const points = [2 * wins + draws, 2 * losses + draws];
    scores.set(JSON.stringify([agent, opponent]), points);
    scores.set(JSON.stringify([opponent, agent]), points.toReversed());
  }
  return (agent, opponent) => scores.get(JSON.stringify([agent, opponent]));
}

/** @type {(tournament: Tournament, round: Round, group: Group) => View} */
function crossTable(tournament, round, { name, standings, meetings = [] }) {
  const scoreOf = scoresOf(meetings);
  const places = stablePlaces(`${round.name}/${name}`, ".cross tbody", standings);
  const opponents = places.length > MAX_CROSS_TABLE ? [] : places;

  /** @type {(agent: string, opponent: string) => Child} */
  function cell(agent, opponent) {
    const score = scoreOf(agent, opponent);
    if (!score) return agent === opponent && "–";
    const href = gamesOf(tournament, { round: round.name, [`agent:${agent}`]: "", [`agent:${opponent}`]: "" });
    const [own, other] = score;
    let kind = "level";
    if (own < other) kind = "behind";
    if (own > other) kind = "ahead";
    return h("a", { href, class: kind, title: `${agent} against ${opponent}` }, score.join(":"));
  }

  /** @type {(place: Place) => View} */
  function agentRow({ standing, label }) {
    const criterion = criterionOf(tournament, standing);
    return h(
      "tr",
      { key: standing.agent },
      h("td", { title: criterion && `Behind on ${criterion}` }, label),
      h("td", { title: standing.agent }, h("bdi", {}, standing.agent)),
      h("td", {}, h("b", {}, scoreText(tournament, standing))),
      opponents.map(({ standing: { agent } }) => h("td", { key: agent }, cell(standing.agent, agent))),
    );
  }

  const headings = [
    ["#", "Bot", isByPoints(tournament) ? "Mean" : "Points"].map((text) => h("th", { scope: "col" }, text)),
    opponents.map(({ standing: { agent } }) =>
      h("th", { key: agent, class: "turned", scope: "col", title: agent }, h("bdi", {}, agent)),
    ),
  ];
  const table = h(
    "table",
    { class: isByPoints(tournament) ? "cross by-points" : "cross" },
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, places.map(agentRow)),
  );
  return h(
    "div",
    { key: name },
    name !== "All" && h("h3", {}, name),
    h("div", { class: "scroll", tabindex: 0 }, table),
  );
}

/** @type {(tournament: Tournament, round: Round) => View} */
export function roundCard(tournament, round) {
  const title = tournament.format === "TOURNAMENT_FORMAT_GROUPS" ? round.name : "Cross-table";
  const tables = round.groups.map((group) => crossTable(tournament, round, group));
  return card("", cardHead(title), h("div", { class: "groups" }, tables));
}
