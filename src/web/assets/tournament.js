// One tournament: its progress, standings and cross-tables.

import { follow } from "./api.js";
import { duration, h, link, mebibytes, outOf, show, showIfChanged, table } from "./dom.js";

// Beyond this a cross-table is too large to read, or to redraw, and the server leaves it out.
const MAX_CROSS_TABLE = 64;

function gamesOf(id, labels) {
  const query = new URLSearchParams(Object.entries({ tournament: id, ...labels }).map(([key, value]) => [`label.${key}`, value]));
  return `/?${query}`;
}

const rank = (place) => h("span", { title: place.byLot && "Level with the one above, and placed by lot" }, `${place.rank}${place.byLot ? "*" : ""}`);

function standings({ id, standings: places, usage = [] }) {
  const hasRatings = places.some((place) => place.elo !== undefined);
  const [hasUsage, used] = [usage.length > 0, new Map(usage.map((entry) => [entry.agent, entry.usage]))];
  const row = (place) => [
    rank(place), link(gamesOf(id, { [`agent:${place.agent}`]: "" }), place.agent), h("b", {}, place.points ?? 0),
    ...[place.played, place.wins, place.draws, place.losses].map((count) => count ?? 0),
    place.elo !== undefined && `${place.elo > 0 ? "+" : ""}${Math.round(place.elo)} ± ${Math.round(place.eloMargin)}`,
    ...(used.has(place.agent) ? [duration(parseFloat(used.get(place.agent).cpuTime)), mebibytes(used.get(place.agent).peakMemoryBytes)] : []),
  ];
  return table(["#", "Agent", "Points", "Played", "Won", "Drawn", "Lost", hasRatings && "Elo", hasUsage && "CPU time", hasUsage && "Peak memory"], places.map(row));
}

function crossTable(id, round, { name, standings: places, meetings = [] }) {
  const scores = new Map();
  for (const { agent, opponent, wins = 0, draws = 0, losses = 0 } of meetings) {
    scores.set(JSON.stringify([agent, opponent]), [2 * wins + draws, 2 * losses + draws]);
    scores.set(JSON.stringify([opponent, agent]), [2 * losses + draws, 2 * wins + draws]);
  }
  const cell = (agent, opponent) => {
    const score = scores.get(JSON.stringify([agent, opponent]));
    if (!score) return agent === opponent ? "–" : "";
    const anchor = link(gamesOf(id, { round, [`agent:${agent}`]: "", [`agent:${opponent}`]: "" }), score.join(":"));
    anchor.className = ["behind", "level", "ahead"][Math.sign(score[0] - score[1]) + 1];
    anchor.title = `${agent} against ${opponent}`;
    return anchor;
  };
  const opponents = places.length > MAX_CROSS_TABLE ? [] : places;
  const row = (place) => [rank(place), place.agent, h("b", {}, place.points ?? 0), ...opponents.map(({ agent }) => cell(place.agent, agent))];
  return h("div", { class: "cross" }, name !== "All" && h("h3", {}, name), table(["#", "Agent", "Points", ...opponents.map((place) => place.rank)], places.map(row)));
}

export function tournamentPage(main, id) {
  const [heading, overall, rounds] = [h("section", { class: "card" }), h("div"), h("div")];
  follow(`/page/tournaments/${id}`, ({ tournament }) => {
    const { name, rules, state, message, warning, gamesPlayed = 0, gamesTotal } = tournament;
    if (!main.firstChild) show(main, heading, h("div", { class: "halves" }, h("section", { class: "card" }, h("h2", {}, "Standings"), overall), rounds));
    document.title = `${name || "Tournament"} · referee`;
    show(heading, h("h1", {}, name || "Tournament", link(gamesOf(id, {}), "games")),
      h("progress", { max: gamesTotal, value: gamesPlayed, "aria-label": "Games played" }),
      h("p", {}, [rules, `${outOf(gamesPlayed, gamesTotal)} games`, state.slice(17).toLowerCase(), message].filter(Boolean).join(" · ")),
      warning && h("p", { class: "result" }, `Warning: ${warning}.`));
    showIfChanged(overall, tournament.standings, () => standings(tournament));
    showIfChanged(rounds, tournament.rounds, (all) => all.toReversed().map((round) =>
      h("section", { class: "card" }, h("h2", {}, round.name), h("div", { class: "groups" }, round.groups.map((group) => crossTable(id, round.name, group))))));
  });
}
