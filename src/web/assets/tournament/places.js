// Turns standings into the places that are shown. Agents that only a random draw separates share a place.

import { stableOrder } from "../lib/stable-order.js";

/** @import { Standing, Tournament } from "../types.js" */
/** @typedef {{ standing: Standing, above?: Standing, rank: number, label: string }} Place */

/** @type {(tournament: Tournament) => boolean} */
export const isByPoints = ({ scoring }) => scoring === "SCORING_POINTS";

/**
 * Whether wins, draws and losses are worth showing.
 * @type {(tournament: Tournament) => boolean}
 */
export const hasWins = (tournament) => tournament.playersPerGame !== 1 || !isByPoints(tournament);

/**
 * A game's points, to at most three decimals.
 * @type {(points: number) => string}
 */
export const pointsText = (points) => String(Math.round(points * 1000) / 1000).replace("-", "−");

/**
 * What the agent is ranked by.
 * @type {(tournament: Tournament, standing: Standing) => string}
 */
export function scoreText(tournament, { points = 0, meanPoints }) {
  if (!isByPoints(tournament)) return String(points);
  return meanPoints === undefined ? "–" : pointsText(meanPoints);
}

/**
 * A mean may be 0 or less, so under points it is enough to have played one game out.
 * @type {(standing: Standing) => boolean}
 */
export const hasScored = ({ points = 0, meanPoints, losses = 0, forfeits = 0, played = 0 }) =>
  points > 0 || (meanPoints !== undefined && losses > 0 && forfeits < played);

/** @type {(standings: Standing[]) => Place[]} */
export function placesOf(standings) {
  let rank = 0;
  return standings.map((standing, index) => {
    if (!standing.byLot) rank = standing.rank;
    const isShared = standing.byLot || standings[index + 1]?.byLot;
    return { standing, above: standings[index - 1], rank, label: `${rank}${isShared ? "=" : ""}` };
  });
}

/** @type {(table: string, selector: string, standings: Standing[]) => Place[]} */
export const stablePlaces = (table, selector, standings) =>
  stableOrder(table, selector, placesOf(standings), ({ standing }) => standing.agent);
