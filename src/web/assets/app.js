// Picks the page that the address names, and keeps it drawn.

import { gamePage } from "./game/page.js";
import { header } from "./header.js";
import { homePage } from "./home/page.js";
import { restoreScroll } from "./lib/address.js";
import { h } from "./lib/dom.js";
import { mount, redraw } from "./lib/screen.js";
import { card, errorLine, placeholder } from "./lib/widgets.js";
import { matchPage } from "./match/page.js";
import { get } from "./net/calls.js";
import { describeError } from "./net/connection.js";
import { holdingIn, latestToken, offeredSeat } from "./net/seats.js";
import { openSession } from "./net/session.js";
import { signInPage } from "./sign-in.js";
import { tournamentListPage } from "./tournament/list.js";
import { tournamentPage } from "./tournament/page.js";

/** @import { Child } from "./lib/dom.js" */
/** @import { Session } from "./types.js" */

/**
 * @typedef {object} Page
 * @property {() => Child} view Nothing, until it has its data.
 * @property {() => string} title
 * @property {Promise<unknown>} [work] The page gives way to the error if this is rejected.
 */

/** @type {Session | undefined} */
let session;
/** @type {Page | undefined} */
let page;

/** @type {(session: Session) => Promise<Page>} */
async function openPage(session) {
  const [kind, id] = location.pathname.split("/").filter(Boolean);
  const isGame = kind === "games" && id;
  // A seat's token stands in for a key.
  if (isGame && (offeredSeat() || latestToken(holdingIn(id).tokens))) return gamePage(id, session);
  if (!session.mayRead) return signInPage(session);
  if (isGame) return gamePage(id, session);
  if (kind !== "tournaments") return homePage(session);
  if (!id) return tournamentListPage();
  const { isMatch } = await get(`/page/tournaments/${id}/status`, { patience: 30000 });
  return isMatch ? matchPage(id) : tournamentPage(id);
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
  return [header(session), main];
}

mount(document.body, view);
addEventListener("hashchange", () => offeredSeat() && location.reload());
try {
  session = await openSession();
  page = await openPage(session);
  redraw();
  await page.work;
} catch (error) {
  page = failurePage(error);
}
redraw();
