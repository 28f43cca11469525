// The running tournaments and the newest others, in a box of fixed height.

import { h } from "../lib/dom.js";
import { card, cardHead, placeholder } from "../lib/widgets.js";
import { tournamentRow } from "../tournament/summary.js";

/** @import { View } from "../lib/dom.js" */
/** @import { RulesInfo, Tournaments } from "../types.js" */

/** @type {(tournaments: Tournaments, allRules: RulesInfo[]) => View} */
export function tournamentsPanel({ rows }, allRules) {
  const head = cardHead("Tournaments", h("a", { href: "/tournaments" }, "See all"));
  const links = rows.map((row) => tournamentRow(row, allRules));
  const list = h("div", { class: "list" }, links, rows.length === 0 && placeholder("None so far."));
  return card("tournaments", head, list);
}
