// Standings as they are shown. Agents that only the lots tell apart share a place.

import { isInUse } from "../lib/screen.js";

/** @import { Standing } from "../types.js" */
/** @typedef {{ standing: Standing, above?: Standing, rank: number, label: string }} Place */

/** @type {(standings: Standing[]) => Place[]} */
export function placesOf(standings) {
  let rank = 0;
  return standings.map((standing, index) => {
    if (!standing.byLot) rank = standing.rank;
    const isShared = standing.byLot || standings[index + 1]?.byLot;
    return { standing, above: standings[index - 1], rank, label: `${rank}${isShared ? "=" : ""}` };
  });
}

/**
 * For each table, each agent's row.
 * @type {Map<string, Map<string, number>>}
 */
const rowsShown = new Map();

/**
 * While a table is in use its figures change, but its rows stay where they are.
 * @type {(table: string, selector: string, standings: Standing[]) => Place[]}
 */
export function steadyPlaces(table, selector, standings) {
  const [places, rows] = [placesOf(standings), rowsShown.get(table)];
  const rowOf = (/** @type {Place} */ { standing }) => rows?.get(standing.agent) ?? 0;
  if (rows && isInUse(selector)) return places.sort((one, other) => rowOf(one) - rowOf(other));
  rowsShown.set(table, new Map(standings.map(({ agent }, index) => [agent, index])));
  return places;
}
