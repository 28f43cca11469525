// The page of one tournament.

import { BotDirectory } from "../bot/directory.js";
import { hostTournamentPanel } from "../host/panels.js";
import { h } from "../lib/dom.js";
import { countWithNoun, describeTimeControl, gameTitle, inWords, waitingFor } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { GameLists } from "../lists/games.js";
import { get, waitToPoll } from "../net/calls.js";
import { loadRules } from "../net/rules.js";
import { follow } from "../net/stream.js";
import { roundCard } from "./cross-table.js";
import { hasScored, placesOf } from "./places.js";
import { standingsCard } from "./standings.js";
import { heading, isRunning, nameOf, warningCard } from "./summary.js";

/** @import { Page } from "../app.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Session, Tournament } from "../types.js" */

const POLL_MS = 1500;

/** @type {(tournament: Tournament, awaited: string[]) => Child} */
function statusLine(tournament, awaited) {
  if (isRunning(tournament) && awaited.length > 0) return `${waitingFor(awaited)} to connect.`;
  const leaders = placesOf(tournament.standings ?? []).filter(
    ({ rank, standing }) => rank === 1 && hasScored(standing),
  );
  const kind = leaders.length === 1 && tournament.state === "TOURNAMENT_STATE_FINISHED" && "champion";
  const names = leaders.map(({ standing }, index) => [index > 0 && ", ", h("bdi", { class: kind }, standing.agent)]);
  if (tournament.state !== "TOURNAMENT_STATE_FINISHED") return leaders.length > 0 && ["In the lead: ", names];
  if (leaders.length === 0) return "No winner, since no game had a result.";
  return [leaders.length === 1 ? "Winner: " : "No single winner. Level on every count: ", names];
}

/**
 * `bots` gives the server's name for the bot of each agent that has one.
 * @type {(id: string, session: Session, bots: Map<string, string>) => Promise<Page>}
 */
export async function tournamentPage(id, session, bots) {
  const allRules = await loadRules();
  const directory = new BotDirectory();
  directory.setBots([...bots.values()]);
  const games = new GameLists({ "label.tournament": id }, allRules, directory);
  /** @type {Tournament | undefined} */
  let tournament;
  /** @type {string[]} */
  let awaited = [];

  async function pollAwaited() {
    while (!tournament || isRunning(tournament)) {
      const status = await get(`/page/tournaments/${id}/status`);
      awaited = status.awaited;
      redraw();
      await waitToPoll(POLL_MS);
    }
  }

  /** @type {(tournament: Tournament) => Child} */
  function view(tournament) {
    const format = inWords(tournament.format.replace("TOURNAMENT_FORMAT_", ""));
    const { playersPerGame = 2 } = tournament;
    const seats = playersPerGame === 2 ? [] : [`${countWithNoun(playersPerGame, "player")} a game`];
    const facts = [
      gameTitle(allRules, tournament.rules),
      format,
      ...seats,
      describeTimeControl(tournament.timeControl),
    ];
    return [
      heading(tournament, facts, statusLine(tournament, awaited)),
      tournament.notices?.map(warningCard),
      hostTournamentPanel(session, tournament),
      isRunning(tournament) && games.boardsCard(),
      standingsCard(tournament, bots),
      playersPerGame > 1 && tournament.rounds?.map((round) => roundCard(tournament, round)),
      warningCard(tournament.warning),
      !isRunning(tournament) && games.boardsCard(),
      games.recentCard(nameOf(tournament)),
    ];
  }

  const following = follow(`/page/tournaments/${id}`, (message) => {
    tournament = message.tournament;
    if (isRunning(message.tournament)) games.follow();
    else games.finish();
  });
  return {
    view: () => tournament && view(tournament),
    title: () => (tournament ? nameOf(tournament) : ""),
    work: Promise.all([following, pollAwaited()]),
  };
}
