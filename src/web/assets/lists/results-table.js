// A table of finished games. Each row links to its game, and each bot's name in it to that bot.

import { h } from "../lib/dom.js";
import { dateAndTime, describeEnding, formatPoints, gameTitle, seatsOf } from "../lib/format.js";
import { colourSides } from "../lib/sides.js";
import { table } from "../lib/widgets.js";
import { rulesOf } from "../net/rules.js";

/** @import { BotDirectory } from "../bot/directory.js" */
/** @import { View } from "../lib/dom.js" */
/** @import { Outcome, Result, RulesInfo, Seat } from "../types.js" */

/** @type {(outcome: Outcome) => string} */
export function score({ winner, draw, places = [] }) {
  if (places.length === 0) return "none";
  if (places.length === 1) {
    const [{ points }] = places;
    return points === undefined ? (winner ? "won" : "lost") : formatPoints(points);
  }
  if (places.length > 2) return winner ? "beat" : places.some(({ rank }) => rank === 1) ? "tied" : "lost";
  if (draw) return "½–½";
  if (!winner) return "0–0";
  return winner === "SIDE_X" ? "1–0" : "0–1";
}

/** @type {(result: Result, allRules: RulesInfo[], directory: BotDirectory) => View} */
function resultRow({ game, endTime }, allRules, directory) {
  const { outcome } = game;
  const rules = rulesOf(allRules, game.rules);
  const rankOf = (/** @type {Seat} */ seat) => outcome.places?.find(({ side }) => side === seat.side)?.rank ?? 0;
  const seats = seatsOf(game);
  if (seats.length > 2) seats.sort((one, other) => rankOf(one) - rankOf(other));
  const [first, ...others] = seats.map((seat) =>
    h("span", { class: seat.side === outcome.winner && "winner" }, directory.player(seat, game, rules)),
  );
  const href = `/games/${game.id}`;
  const title = gameTitle(allRules, game.rules);
  const [date, time] = dateAndTime(endTime);
  // Links cannot be nested, so the game's link lies behind the names.
  const behindNames = h("a", { class: "behind-names", href, tabindex: -1, "aria-hidden": "true" });
  const summary = `${seats.map(({ name }) => name).join(" against ")}: ${score(outcome)}`;
  const cells = [
    [behindNames, h("div", {}, first)],
    h("a", { href, "aria-label": summary }, h("b", {}, score(outcome))),
    [behindNames, h("div", {}, others)],
    h("a", { href, tabindex: -1, title }, title),
    h("a", { href, tabindex: -1, title: outcome.message }, describeEnding(outcome)),
    h("a", { href, tabindex: -1 }, h("time", { datetime: endTime }, `${date}, ${time}`)),
  ];
  return h(
    "tr",
    { key: href, class: "linked", after: colourSides(rules) },
    cells.map((cell) => h("td", {}, cell)),
  );
}

/** @type {(results: Result[], allRules: RulesInfo[], directory: BotDirectory) => View} */
export function resultsTable(results, allRules, directory) {
  const areAllPairs = results.every(({ game }) => seatsOf(game).length === 2);
  const [first, others] = areAllPairs ? ["Player", "Opponent"] : ["Player", "Others"];
  const rows = results.map((result) => resultRow(result, allRules, directory));
  return table([first, "Result", others, "Game", "How", "Ended"], rows, "results");
}
