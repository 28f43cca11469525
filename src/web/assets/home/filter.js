// The filter on live games and results. It is stored in the URL's query.

import { h } from "../lib/dom.js";
import { gameTitle, seatsOf } from "../lib/format.js";
import { buildUrl, currentQuery, followInPlace, goTo } from "../lib/url.js";
import { boundControl, field, pageLink } from "../lib/widgets.js";
import { namesContaining } from "./name-search.js";
import { gameOptions } from "./rules-picker.js";

/** @import { BotDirectory } from "../bot/directory.js" */
/** @import { Overview, RulesInfo } from "../types.js" */

const TEXT_FIELDS = ["name", "rules"];
const CONDITIONS = [...TEXT_FIELDS, "bot", "ladder"];
const MAX_SEEN_NAMES = 500;
const MAX_OFFERED_NAMES = 12;

/** @type {(entry: [string, string]) => boolean} */
const isCondition = ([key, value]) => key.startsWith("label.") || (CONDITIONS.includes(key) && value !== "");

/** @type {(key: string, value: string) => string} */
function describeCondition(key, value) {
  const label = key.replace(/^label\./, "");
  if (label === "tournament") return "one tournament";
  return label.startsWith("agent:") ? `bot ${label.slice("agent:".length)}` : `${label} ${value}`;
}

export class Filter {
  /** The conditions, as the server takes them. */
  query = new URLSearchParams();
  /** The conditions, and as `search` the part of a name that led to them. */
  address = new URLSearchParams();
  error = "";
  /** @type {Record<string, string>} */
  #typed = {};
  /** @type {Set<string>} */
  #names = new Set();
  #hasReadAddress = false;

  /** @param {RulesInfo[]} allRules @param {BotDirectory} directory */
  constructor(allRules, directory) {
    this.allRules = allRules;
    this.directory = directory;
  }

  get isActive() {
    return this.query.size > 0 && !this.error;
  }

  /** Reads the filter from the URL, and returns whether it has changed. */
  readAddress() {
    const query = new URLSearchParams([...currentQuery()].filter(isCondition));
    const hasChanged = !this.#hasReadAddress || String(query) !== String(this.query);
    this.#hasReadAddress = true;
    this.query = query;
    const search = query.has("name") && currentQuery().get("search");
    this.address = new URLSearchParams(search ? [...query, ["search", search]] : query);
    this.#typed.name = search || (query.get("name") ?? "");
    this.#typed.rules = query.get("rules")?.toLowerCase() ?? "";
    if (hasChanged) this.error = "";
    return hasChanged;
  }

  /** @param {Overview} overview */
  learnNames({ live, results }) {
    for (const { name } of [...live, ...results.rows].flatMap(({ game }) => seatsOf(game))) this.#names.add(name);
    const oldest = [...this.#names].slice(0, -MAX_SEEN_NAMES);
    for (const name of oldest) this.#names.delete(name);
  }

  /** @param {string} part */
  #namesContaining(part) {
    return part ? namesContaining([...this.#names, ...this.directory.names], part) : [];
  }

  /** @param {string} name @param {string} search */
  #urlFor(name, search) {
    const query = new URLSearchParams(this.query);
    query.set("name", name);
    query.set("rules", this.#typed.rules);
    const conditions = [...query].filter(isCondition);
    return buildUrl("/", new URLSearchParams(name === search ? conditions : [...conditions, ["search", search]]));
  }

  /** @param {Event} event */
  #apply(event) {
    event.preventDefault();
    const part = this.#typed.name.trim();
    const isApplied = part === this.address.get("search");
    const name = isApplied ? this.query.get("name") : this.#namesContaining(part)[0];
    goTo(this.#urlFor(name ?? part, part));
  }

  /** A link for each name that has what is typed. The last is for that text, which may be an old name. */
  #matches() {
    const part = this.#typed.name.trim();
    const found = this.#namesContaining(part);
    const others = found.filter((name) => name.trim().toLowerCase() !== part.toLowerCase());
    if (others.length === 0) return false;
    const current = this.query.get("name")?.toLowerCase();
    /** @type {(name: string, text: string) => import("../lib/dom.js").View} */
    const link = (name, text) => {
      const isCurrent = name.toLowerCase() === current && "true";
      const props = { key: name, href: this.#urlFor(name, part), "aria-current": isCurrent, onclick: followInPlace };
      return h("a", props, h("bdi", {}, text));
    };
    const rest = found.length - MAX_OFFERED_NAMES;
    return h(
      "nav",
      { class: "matches", "aria-label": "Matching names" },
      found.slice(0, MAX_OFFERED_NAMES).map((name) => link(name, name)),
      rest > 0 && h("small", {}, `and ${rest} more`),
      others.length === found.length && link(part, `exactly “${part}”`),
    );
  }

  #gameField() {
    const { rules } = this.#typed;
    const isListed = !rules || this.allRules.some(({ name }) => name === rules);
    const options = [
      h("option", { value: "" }, "any"),
      gameOptions(this.allRules),
      !isListed && h("option", { value: rules }, gameTitle(this.allRules, rules)),
    ];
    return field("Game", boundControl("select", this.#typed, "rules", {}, options));
  }

  /** The conditions that have no text field. Each is a link that removes the condition. */
  #chips() {
    const others = [...this.query].filter(([key]) => !TEXT_FIELDS.includes(key));
    return others.map(([key, value]) => {
      const remaining = new URLSearchParams([...this.address].filter(([other]) => other !== key));
      const link = {
        key,
        class: "chip",
        href: buildUrl("/", remaining),
        title: "Lift this condition",
        onclick: followInPlace,
      };
      return h("a", link, `${describeCondition(key, value)} ×`);
    });
  }

  view() {
    return h(
      "form",
      { class: "inline filter", role: "search", onsubmit: (/** @type {Event} */ event) => this.#apply(event) },
      field("Player", boundControl("input", this.#typed, "name", { placeholder: "any name" })),
      this.#gameField(),
      h("button", {}, "Search"),
      pageLink("Clear", this.query.size > 0 && "/"),
      this.#matches(),
      h("div", { class: "chips" }, this.#chips()),
    );
  }
}
