// How a tournament or a match stands, in a list and at the top of its page.

import { h } from "../lib/dom.js";
import { dateAndTime, gameTitle, isOpenEnded, progressOf, stateOf, waitingFor } from "../lib/format.js";
import { buildUrl } from "../lib/url.js";
import { card } from "../lib/widgets.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { RulesInfo, Tournament, TournamentRow } from "../types.js" */

/** @type {(tournament: Tournament) => string} */
export const nameOf = ({ name }) => name || "Tournament";

/** @type {(tournament: Tournament) => boolean} */
export const isRunning = ({ state }) => state === "TOURNAMENT_STATE_RUNNING";

/**
 * The URL that lists the tournament's games, narrowed by `labels`.
 * @type {(tournament: Tournament, labels?: Record<string, string>) => string}
 */
export function gamesOf({ id }, labels = {}) {
  const conditions = Object.entries({ tournament: id, ...labels }).map(([key, value]) => [`label.${key}`, value]);
  return buildUrl("/", Object.fromEntries(conditions));
}

/** @type {(tournament: Tournament) => View} */
const stateBadge = (tournament) =>
  h("span", { class: isRunning(tournament) ? "badge urgent" : "badge" }, stateOf(tournament));

/** @type {(row: TournamentRow, allRules: RulesInfo[]) => View} */
export function tournamentRow({ tournament, awaited }, allRules) {
  const [date] = dateAndTime(tournament.createTime);
  const game = gameTitle(allRules, tournament.rules);
  const detail = awaited.length > 0 ? waitingFor(awaited) : `${progressOf(tournament)} · ${game} · ${date}`;
  return h(
    "a",
    { key: tournament.id, href: `/tournaments/${tournament.id}` },
    h("bdi", { title: tournament.name }, nameOf(tournament)),
    stateBadge(tournament),
    h("small", { class: "whole-row", title: detail }, detail),
  );
}

/**
 * `status` has a line of its own, which keeps its space even while it is empty.
 * @type {(tournament: Tournament, facts: string[], status: Child) => View}
 */
export function heading(tournament, facts, status) {
  const { gamesTotal, gamesPlayed = 0, message } = tournament;
  const bar = { max: gamesTotal, value: gamesPlayed, "aria-label": "Games played" };
  return card(
    "heading",
    h("div", { class: "card-head" }, h("h1", {}, h("bdi", {}, nameOf(tournament))), stateBadge(tournament)),
    h("p", { class: "quiet" }, facts.join(" · ")),
    !isOpenEnded(tournament) && h("progress", bar),
    h(
      "div",
      { class: "card-head" },
      h("span", {}, progressOf(tournament)),
      h("a", { href: gamesOf(tournament) }, "See the games"),
    ),
    h("p", { class: isRunning(tournament) ? "news" : "news final", "aria-live": "polite" }, status),
    message && h("p", { class: "error" }, message),
  );
}

/** @type {(warning: string | null | undefined | false) => Child} */
export const warningCard = (warning) => warning && card("warning", h("p", {}, h("b", {}, "Warning: "), `${warning}.`));
