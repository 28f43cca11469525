// The home page: its data, and where its panels go.

import { Challenge } from "../bot/challenge.js";
import { BotDirectory } from "../bot/directory.js";
import { laddersPanel } from "../ladder/list.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { buildUrl } from "../lib/url.js";
import { describeError, Refusal } from "../net/connection.js";
import { loadRules } from "../net/rules.js";
import { follow } from "../net/stream.js";
import { botsPanel } from "./bots.js";
import { Filter } from "./filter.js";
import { LiveGames } from "./live.js";
import { MyGames } from "./my-games.js";
import { NewGame } from "./new-game.js";
import { nodesPanel } from "./nodes.js";
import { ResultList } from "./results.js";
import { tournamentsPanel } from "./tournaments.js";

/** @import { Page } from "../app.js" */
/** @import { LadderList } from "../ladder/list.js" */
/** @import { Overview, Session } from "../types.js" */

// A bad filter causes these refusals. They are shown with the results, and the rest of the page keeps working.
const BAD_FILTER = ["UNKNOWN_RULES", "INVALID_FIELD", "LIMIT_REACHED"];

/** @type {(session: Session, ladders: LadderList) => Promise<Page>} */
export async function homePage(session, ladders) {
  const myGames = new MyGames();
  const [rules] = await Promise.all([loadRules(), myGames.load()]);
  const newGame = session.mayStartGames ? new NewGame(rules) : undefined;
  const directory = new BotDirectory();
  const filter = new Filter(rules, directory);
  const results = new ResultList(rules, directory);
  /** @type {Challenge | undefined} */
  let challenge;
  let live = new LiveGames(rules);
  /** @type {Overview | undefined} */
  let overview;

  /** @type {(query: string, signal: AbortSignal) => Promise<void>} */
  async function followOverview(query, signal) {
    /** @type {(update: Overview) => void} */
    const onMessage = (update) => {
      overview = update;
      directory.setBots(update.bots.map(({ name }) => name));
      filter.learnNames(update);
      if (!filter.error) results.setNewest(update.results);
    };
    try {
      await follow(buildUrl("/page/overview", new URLSearchParams(query)), onMessage, { signal });
    } catch (error) {
      if (!(query && error instanceof Refusal && BAD_FILTER.includes(error.reason))) throw error;
      filter.error = describeError(error);
      await followOverview("", signal);
    }
  }

  const work = new Promise((_, reject) => {
    let following = new AbortController();
    const readAddress = () => {
      const hasChanged = filter.readAddress();
      results.readAddress(filter.query, hasChanged);
      redraw();
      if (!hasChanged) return;
      live = new LiveGames(rules);
      following.abort();
      following = new AbortController();
      followOverview(String(filter.query), following.signal).catch(reject);
    };
    addEventListener("popstate", readAddress);
    readAddress();
    ladders.poll().catch(reject);
    ladders.firstLoad.then(() => directory.poll(ladders.all.map(({ name }) => name)), reject);
  });

  function view() {
    if (!overview || !results.hasLoaded) return undefined;
    if (session.team && ladders.hasLoaded) {
      const own = overview.bots.find(({ name }) => name === session.team);
      challenge ??= new Challenge(session.team, rules, ladders.rulesOfAny(own?.ladders) ?? ladders.all[0]?.rules);
    }
    const games = h("div", {}, live.view(overview, filter.isActive), results.view(filter));
    const sidebar = h(
      "aside",
      {},
      newGame?.view(overview.bots),
      challenge?.view(overview.bots),
      tournamentsPanel(overview.tournaments, rules),
      botsPanel(overview.bots, directory),
      nodesPanel(overview.nodes),
    );
    return [myGames.view(rules), laddersPanel(ladders, rules), h("div", { class: "home" }, games, sidebar)];
  }

  return { view, title: () => "", work };
}
