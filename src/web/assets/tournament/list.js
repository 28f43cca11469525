// The page of all tournaments: those that are running, and then the others by age.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { buildUrl, currentQuery } from "../lib/url.js";
import { card, pageLink, placeholder } from "../lib/widgets.js";
import { get, waitToPoll } from "../net/calls.js";
import { loadRules } from "../net/rules.js";
import { tournamentRow } from "./summary.js";

/** @import { Page } from "../app.js" */
/** @import { Tournaments } from "../types.js" */

const POLL_MS = 2000;

const currentPage = () => currentQuery().get("before") ?? "";

/** @type {() => Promise<Page>} */
export async function tournamentListPage() {
  const allRules = await loadRules();
  /** @type {Tournaments | undefined} */
  let list;

  async function load() {
    const before = currentPage();
    const loaded = await get(buildUrl("/page/tournaments", { before }), { timeoutMs: 30000 });
    if (before === currentPage()) list = loaded;
    redraw();
  }

  async function poll() {
    for (;;) {
      await load();
      await waitToPoll(POLL_MS);
    }
  }

  const work = new Promise((_, reject) => {
    addEventListener("popstate", () => load().catch(reject));
    poll().catch(reject);
  });

  /** @type {(list: Tournaments) => import("../lib/dom.js").View} */
  function listCard({ rows, next }) {
    const pager = h(
      "nav",
      { class: "pager", "aria-label": "Pages of tournaments" },
      pageLink("Newest", currentPage() !== "" && "/tournaments"),
      pageLink("Older", next !== "" && buildUrl("/tournaments", { before: next })),
    );
    const links = rows.map((row) => tournamentRow(row, allRules));
    return card(
      "narrow all-tournaments",
      h("div", { class: "card-head" }, h("h1", {}, "Tournaments"), pager),
      h("div", { class: "list" }, links, rows.length === 0 && placeholder("There are none.")),
    );
  }

  return { view: () => list && listCard(list), title: () => "Tournaments", work };
}
