// The server's ladders: in the header, on the home page, and on a page of their own.

import { h } from "../lib/dom.js";
import { card, cardHead, placeholder } from "../lib/widgets.js";
import { loadRules } from "../net/rules.js";
import { ladderPath } from "./paths.js";
import { Poller } from "./poller.js";
import { describeActivity, describeSettings } from "./summary.js";

/** @import { Page } from "../app.js" */
/** @import { Child, View } from "../lib/dom.js" */
/** @import { Ladder, RulesInfo, Session } from "../types.js" */

/** Every page loads the list once, for the header. Pages that show the ladders' figures keep polling it. */
export class LadderList {
  /** @type {Poller<{ ladders?: Ladder[] }>} */
  #poller = new Poller("ListLadders");

  /** @param {Session} session */
  constructor({ mayRead }) {
    this.firstLoad = mayRead ? this.#poller.load() : Promise.resolve();
    // A page that only wants the header's link can do without it.
    this.firstLoad.catch(() => {});
  }

  get hasLoaded() {
    return this.#poller.latest !== undefined;
  }

  get all() {
    return this.#poller.latest?.ladders ?? [];
  }

  /**
   * The rules of the first ladder that is among `names`.
   * @param {string[]} names
   */
  rulesOfAny(names = []) {
    return this.all.find(({ name }) => names.includes(name))?.rules;
  }

  /** Most servers never have a ladder, so a server that has none is not polled until the page is reloaded. */
  async poll() {
    await this.firstLoad;
    if (this.all.length > 0) await this.#poller.poll();
  }
}

/** @type {(ladder: Ladder, allRules: RulesInfo[]) => View} */
function ladderLink(ladder, allRules) {
  const { name } = ladder;
  return h(
    "a",
    { key: name, href: ladderPath(name) },
    h("bdi", { title: name }, name),
    [describeSettings(ladder, allRules), describeActivity(ladder)].map((text) =>
      h("small", { class: "whole-row", title: text }, text),
    ),
  );
}

/** @type {(ladders: LadderList, allRules: RulesInfo[]) => View[]} */
const ladderLinks = ({ all }, allRules) => all.map((ladder) => ladderLink(ladder, allRules));

/** @type {(ladders: LadderList, allRules: RulesInfo[]) => Child} */
export const laddersPanel = (ladders, allRules) =>
  ladders.all.length > 0 &&
  card("ladders", cardHead("Ladders"), h("div", { class: "tiles" }, ladderLinks(ladders, allRules)));

/** @type {(ladders: LadderList) => Promise<Page>} */
export async function ladderListPage(ladders) {
  const allRules = await loadRules();
  const none = placeholder("This server has no ladders. Its config file can give it some.");
  const listCard = () =>
    card(
      "narrow ladders",
      h("div", { class: "card-head" }, h("h1", {}, "Ladders")),
      h("div", { class: "list" }, ladderLinks(ladders, allRules), ladders.all.length === 0 && none),
    );
  return { view: () => ladders.hasLoaded && listCard(), title: () => "Ladders", work: ladders.poll() };
}
