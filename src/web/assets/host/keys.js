// The page on which an organizer creates, rotates and revokes API keys.

import { copyable } from "../lib/copyable.js";
import { h } from "../lib/dom.js";
import { countWithNoun, dateAndTime, inWords, listOf } from "../lib/format.js";
import { boundControl, button, card, cardHead, field } from "../lib/widgets.js";
import { call } from "../net/calls.js";
import { change, HostActions, isHost } from "./actions.js";

/** @import { Page } from "../app.js" */
/** @import { View } from "../lib/dom.js" */
/** @import { KeyInfo, Session } from "../types.js" */

const TITLE = "API keys";

/** @type {Record<string, string>} */
const ROLES = {
  ROLE_TEAM: "A team connects a bot under this name, watches games and makes challenges.",
  ROLE_SPECTATOR: "A spectator watches games.",
  ROLE_SERVICE: "A service starts games and tournaments, and watches them.",
  ROLE_BOT: "A bot's key only connects bots.",
};

const LIMITS = { maxGames: "Games at once", maxStreams: "Open streams", maxCalls: "Calls a second" };

/** @type {(role: string) => string} */
const roleName = (role) => inWords(role.replace("ROLE_", ""));

/** @type {(key: KeyInfo) => string} */
function describeKey({ role, bots = [], limits = {}, issueTime }) {
  const { maxGames, maxStreams, maxCalls } = limits;
  const facts = [
    roleName(role),
    bots.length > 0 && `connects as ${listOf(bots)}`,
    maxGames !== undefined && `${countWithNoun(maxGames, "game")} at once`,
    maxStreams !== undefined && countWithNoun(maxStreams, "stream"),
    maxCalls !== undefined && `${countWithNoun(maxCalls, "call")} a second`,
    issueTime ? `issued ${dateAndTime(issueTime)[0]}` : "set in the server's configuration",
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @type {(typed: Record<string, string>) => Record<string, number>} */
function parseLimits(typed) {
  const given = Object.entries(LIMITS).filter(([name]) => typed[name]?.trim());
  const bad = given.find(([name]) => !/^\d{1,9}$/.test(typed[name].trim()));
  if (bad) throw new Error(`“${bad[1]}” must be a whole number`);
  return Object.fromEntries(given.map(([name]) => [name, Number(typed[name])]));
}

/** @implements {Page} */
class KeysPage {
  /** @type {KeyInfo[] | undefined} */
  #keys;
  /**
   * The keys that were made on this page. The server cannot show them again, so each stays until it is dismissed.
   * @type {Map<string, string>}
   */
  #fresh = new Map();
  /** @type {Record<string, string>} */
  #typed = { role: "ROLE_TEAM" };
  #actions = new HostActions();

  async load() {
    this.#keys = (await call("ListKeys")).keys ?? [];
  }

  /** @param {string} method @param {object} message */
  async #issue(method, message) {
    const { key, info } = await change(method, message);
    this.#fresh.set(info.name, key);
    await this.load();
  }

  async #create() {
    const { name = "", role, bots = "" } = this.#typed;
    const names = role === "ROLE_BOT" ? bots.split(",").map((bot) => bot.trim()) : [];
    const limits = parseLimits(this.#typed);
    await this.#issue("CreateKey", { name: name.trim(), role, bots: names.filter(Boolean), limits });
    Object.assign(this.#typed, { name: "", bots: "" });
  }

  /** @param {string} name */
  async #revoke(name) {
    await change("RevokeKey", { name });
    this.#fresh.delete(name);
    await this.load();
  }

  #form() {
    const typed = this.#typed;
    const roles = Object.keys(ROLES).map((role) => h("option", { value: role }, roleName(role)));
    const limits = Object.entries(LIMITS).map(([name, label]) =>
      field(label, boundControl("input", typed, name, { inputmode: "numeric", placeholder: "default" })),
    );
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.#actions.run("create", () => this.#create());
    };
    return h(
      "form",
      { class: "stacked", onsubmit },
      h(
        "div",
        { class: "inline" },
        field("Name", boundControl("input", typed, "name", { required: true })),
        field("Role", boundControl("select", typed, "role", {}, roles)),
      ),
      h("small", {}, ROLES[typed.role]),
      typed.role === "ROLE_BOT" &&
        field("Its bots, with commas between", boundControl("input", typed, "bots", { placeholder: typed.name })),
      h("details", {}, h("summary", {}, "Limits"), h("div", { class: "inline" }, limits)),
      h("button", { class: "primary" }, "Create key"),
      this.#actions.error("create"),
    );
  }

  /** @param {string} name @param {string} key */
  #freshKey(name, key) {
    const dismiss = button("Done", () => this.#fresh.delete(name), { class: "small" });
    const note = h("p", {}, "The new API key of ", h("b", {}, h("bdi", {}, name)), ". Copy it now: it is shown once.");
    return h("div", { key, class: "fresh-key", role: "status", after: scrollToOnce }, note, copyable(key, dismiss));
  }

  /** @type {(key: KeyInfo) => View} */
  #row(key) {
    const { name = "", isConfigured } = key;
    const holder = h("bdi", {}, name);
    const controls = !isConfigured && [
      this.#actions.button("Rotate", () => this.#issue("RotateKey", { name }), {
        id: `rotate ${name}`,
        question: ["The key of ", holder, " stops working at once, and you get a new one to pass on."],
      }),
      this.#actions.button("Revoke", () => this.#revoke(name), {
        id: `revoke ${name}`,
        question: ["The key of ", holder, " stops working at once. This cannot be undone."],
      }),
    ];
    const title = name ? h("b", {}, holder) : h("i", {}, "no name");
    const facts = h("div", { class: "grow" }, title, h("small", {}, describeKey(key)));
    return h("div", { key: name || undefined, class: "key inline" }, facts, controls);
  }

  view() {
    if (!this.#keys) return undefined;
    const fresh = [...this.#fresh].map(([name, key]) => this.#freshKey(name, key));
    const rows = this.#keys.map((key) => this.#row(key));
    return [
      card("narrow new-key", h("div", { class: "card-head" }, h("h1", {}, TITLE)), this.#form(), fresh),
      card("narrow keys", cardHead("Keys that work"), rows),
    ];
  }

  title() {
    return TITLE;
  }
}

/** @type {WeakSet<Element>} */
const scrolledTo = new WeakSet();

/**
 * The button that made a key may be far down a long list.
 * @type {(element: Element) => void}
 */
function scrollToOnce(element) {
  if (!scrolledTo.has(element)) element.scrollIntoView({ block: "nearest" });
  scrolledTo.add(element);
}

/** @type {(session: Session) => Promise<Page>} */
export async function keysPage(session) {
  if (!isHost(session)) {
    const why = session.hasKeys ? "Sign in as an organizer to manage API keys." : "This server has no API keys.";
    return { view: () => card("narrow", h("h1", {}, TITLE), h("p", {}, why)), title: () => TITLE };
  }
  const page = new KeysPage();
  await page.load();
  return page;
}
