// The entry point: picks the page from the URL, and renders it.

import { botPage } from "./bot/page.js";
import { gamePage } from "./game/page.js";
import { header } from "./header.js";
import { homePage } from "./home/page.js";
import { keysPage } from "./host/keys.js";
import { ladderBotPage } from "./ladder/bot.js";
import { LadderList, ladderListPage } from "./ladder/list.js";
import { ladderPage } from "./ladder/page.js";
import { decodeName } from "./ladder/paths.js";
import { h } from "./lib/dom.js";
import { mount, redraw } from "./lib/render.js";
import { restoreScroll } from "./lib/url.js";
import { card, errorLine, placeholder } from "./lib/widgets.js";
import { matchPage } from "./match/page.js";
import { get } from "./net/calls.js";
import { describeError } from "./net/connection.js";
import { latestToken, offeredSeat, storedSeatsOf } from "./net/seats.js";
import { isSessionStale, openSession } from "./net/session.js";
import { signInPage } from "./sign-in.js";
import { tournamentListPage } from "./tournament/list.js";
import { tournamentPage } from "./tournament/page.js";

/** @import { Child } from "./lib/dom.js" */
/** @import { Session } from "./types.js" */

/**
 * @typedef {object} Page
 * @property {() => Child} view Returns nothing until the page has its data.
 * @property {() => string} title
 * @property {Promise<unknown>} [work] The page's background work. If it rejects, an error page is shown.
 */

/** @type {Session | undefined} */
let session;
/** @type {Page | undefined} */
let page;
/** @type {LadderList | undefined} */
let ladders;

/** @type {(session: Session, ladders: LadderList) => Promise<Page>} */
async function openPage(session, ladders) {
  const [kind, id, , bot] = location.pathname.split("/").filter(Boolean);
  const isGame = kind === "games" && id;
  // A seat token opens its game without an API key.
  if (isGame && (offeredSeat() || latestToken(storedSeatsOf(id).tokens))) return gamePage(id, session);
  if (!session.mayRead) return signInPage(session);
  if (isGame) return gamePage(id, session);
  if (kind === "keys") return keysPage(session);
  if (kind === "bots" && id) return botPage(decodeName(id), session, ladders);
  if (kind === "ladders" && bot) return ladderBotPage(decodeName(id), decodeName(bot), session, ladders);
  if (kind === "ladders") return id ? ladderPage(decodeName(id), session) : ladderListPage(ladders);
  if (kind !== "tournaments") return homePage(session, ladders);
  if (!id) return tournamentListPage();
  const { isMatch, bots } = await get(`/page/tournaments/${id}/status?with_bots=true`, { timeoutMs: 30000 });
  return isMatch ? matchPage(id, new Map(bots)) : tournamentPage(id, session, new Map(bots));
}

/** @type {(error: unknown) => Page} */
function failurePage(error) {
  const title = "This page cannot be shown";
  const home = h("p", {}, h("a", { href: "/" }, "Go to the home page"));
  return { title: () => title, view: () => card("narrow", h("h1", {}, title), errorLine(describeError(error)), home) };
}

function view() {
  const content = page?.view();
  const title = [content && page?.title(), "referee"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
  const main = h("main", { after: content ? restoreScroll : undefined }, content || placeholder("Loading…"));
  return [header(session, Boolean(ladders?.all.length)), main];
}

mount(document.body, view);
addEventListener("hashchange", () => {
  if (offeredSeat()) location.reload();
});

try {
  session = await openSession();
  ladders = new LadderList(session);
  page = await openPage(session, ladders);
  redraw();
  await page.work;
} catch (error) {
  // A reload drops the stale key, tells the user, and shows what is visible without a key.
  if (session && (await isSessionStale(session, error))) location.reload();
  else page = failurePage(error);
}
redraw();
