// What a match's two players are, how they have done, and why they forfeited.

import { anyBotPath } from "../ladder/paths.js";
import { h } from "../lib/dom.js";
import { countWithNoun, describeEnding, describeTimeControl, duration, mebibytes } from "../lib/format.js";
import { card, cardHead, stderrPanel } from "../lib/widgets.js";
import { pointsText } from "../tournament/places.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { MatchPlayer, Match } from "../types.js" */

/** @type {(player: MatchPlayer, hasWins: boolean) => [string, Child][]} */
function factsOf(player, hasWins) {
  const { wins, draws, losses, meanPoints, lossesByCause } = player;
  const { moves, meanMoveMs, longestMoveMs, cpuMs, peakMemoryBytes } = player;
  const causes = Object.entries(lossesByCause).map(
    ([cause, count]) => `${describeEnding({ detail: cause })}: ${count}`,
  );
  const moveTime = (/** @type {number} */ milliseconds) => (moves > 0 ? `${milliseconds.toFixed(1)} ms` : "–");
  /** @type {[string, Child][]} */
  const results = meanPoints === null ? [] : [["Mean points", pointsText(meanPoints)]];
  if (hasWins) results.push(["Wins", wins], ["Draws", draws], ["Losses", losses]);
  return [
    ...results,
    ["Mean move", moveTime(meanMoveMs)],
    ["Longest", moveTime(longestMoveMs)],
    ["CPU time", cpuMs === null ? "–" : duration(cpuMs / 1000)],
    ["Memory", peakMemoryBytes === null ? "–" : mebibytes(peakMemoryBytes)],
    ["Losses by cause", causes.join(", ") || "–"],
  ];
}

/**
 * `bots` gives the server's bot for each player that has one.
 * @type {(match: Match, bots: Map<string, string>) => View}
 */
export function playersCard({ figures, players, elo }, bots) {
  const columns = [figures.player1, figures.player2].map((player, index) => {
    const { command, timeControl } = players[index];
    const bot = bots.get(player.name);
    const name = h("bdi", {}, player.name);
    const facts = factsOf(player, elo !== null).map(([term, value]) =>
      h("div", {}, h("dt", {}, term), h("dd", {}, value)),
    );
    return h(
      "div",
      {},
      h(
        "h3",
        {},
        bot ? h("a", { href: anyBotPath(bot) }, name) : name,
        h("small", {}, describeTimeControl(timeControl)),
      ),
      command && h("p", {}, h("code", {}, command.replace(/^`(.*)`/s, "$1"))),
      h("dl", {}, facts),
    );
  });
  return card("", cardHead("Players"), h("div", { class: "contestants" }, columns));
}

/** @type {(match: Match) => Child} */
export function forfeitsCard({ figures }) {
  const entries = [figures.player1, figures.player2].flatMap(({ name, lossesByCause, firstForfeits }, index) =>
    Object.entries(firstForfeits).map(([cause, { game, message, stderrTail }]) =>
      h(
        "div",
        { key: `${index} ${cause}` },
        h(
          "h3",
          {},
          h("bdi", {}, name),
          ` forfeited ${countWithNoun(lossesByCause[cause], "game")} (${describeEnding({ detail: cause })})`,
        ),
        h("p", {}, `Game ${game}: ${message}`),
        stderrTail && stderrPanel("Its stderr", stderrTail, true),
      ),
    ),
  );
  return entries.length > 0 && card("", cardHead("Forfeits"), entries);
}
