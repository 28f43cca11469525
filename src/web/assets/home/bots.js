// The server's bots, and whether each is available.

import { shortRating } from "../bot/directory.js";
import { anyBotPath } from "../ladder/paths.js";
import { h } from "../lib/dom.js";
import { countWithNoun } from "../lib/format.js";
import { card, cardHead } from "../lib/widgets.js";

/** @import { BotDirectory } from "../bot/directory.js" */
/** @import { Child, View } from "../lib/dom.js" */
/** @import { Bot } from "../types.js" */

/** @type {(bot: Bot) => string} */
export function describeAvailability({ available, seatsHeld = 0 }) {
  if (!available) return "away";
  return seatsHeld > 0 ? `playing ${countWithNoun(seatsHeld, "game")}` : "present";
}

/** @type {(bot: Bot, directory: BotDirectory) => View} */
function botRow(bot, directory) {
  const { name, available, ladders = [], acceptsChallenges } = bot;
  const ratings = new Map(directory.membershipsOf(name).map((entry) => [entry.ladder.name, shortRating(entry)]));
  const places = [...new Set([...ratings.keys(), ...ladders])].map((ladder) =>
    ratings.get(ladder) ? `${ratings.get(ladder)} on ${ladder}` : `on ${ladder}`,
  );
  const facts = [...places, acceptsChallenges && "accepts challenges"].filter(Boolean).join(" · ");
  return h(
    "a",
    { key: name, href: anyBotPath(name) },
    h("bdi", { title: name }, name),
    h("small", { class: available && "present" }, describeAvailability(bot)),
    facts && h("small", { class: "whole-row", title: facts }, facts),
  );
}

/** @type {(bots: Bot[], directory: BotDirectory) => Child} */
export function botsPanel(bots, directory) {
  const rows = bots.map((bot) => botRow(bot, directory));
  return rows.length > 0 && card("bots", cardHead("Bots"), h("div", { class: "list" }, rows));
}
