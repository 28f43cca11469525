// Running and waiting games, in a strip of fixed height. Each game keeps its slot until it ends.

import { drawView } from "../board/board.js";
import { lookFor } from "../board/look.js";
import { playerName } from "../game/names.js";
import { h } from "../lib/dom.js";
import { describeWait, gameTitle, seatsOf } from "../lib/format.js";
import { isInUse } from "../lib/render.js";
import { colourSides } from "../lib/sides.js";
import { card, cardHead, placeholder, playerList } from "../lib/widgets.js";
import { rulesOf } from "../net/rules.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { LiveGame, Overview, RulesInfo } from "../types.js" */

/** @type {(live: LiveGame, allRules: RulesInfo[], caption: Child, isGone?: boolean) => View} */
export function gameCard({ game, awaited }, allRules, caption, isGone = false) {
  const rules = rulesOf(allRules, game.rules);
  const look = lookFor(game.rules);
  const wait = game.state === "GAME_STATE_WAITING" && describeWait(awaited);
  const note = isGone ? "No longer listed" : wait;
  return h(
    "a",
    { key: game.id, href: `/games/${game.id}`, after: colourSides(rules) },
    h("div", { class: "thumbnail" }, look && drawView(game.board, { look }), note && h("p", { class: "veil" }, note)),
    playerList(seatsOf(game), (seat) => playerName(rules, seat)),
    h("small", {}, caption),
  );
}

export class LiveGames {
  /** @type {LiveGame[]} */
  #slots = [];

  /** @param {RulesInfo[]} allRules */
  constructor(allRules) {
    this.allRules = allRules;
  }

  /**
   * A slot that falls free goes to a new game, or else to the last game in the strip, so that no other game moves.
   * @param {Map<string, LiveGame>} listed
   */
  #rearrange(listed) {
    const isListed = (/** @type {LiveGame} */ { game }) => listed.has(game.id);
    const shown = new Set(this.#slots.map(({ game }) => game.id));
    const arrivals = [...listed.values()].filter(({ game }) => !shown.has(game.id));
    const overflow = this.#slots.splice(listed.size).filter(isListed);
    const unplaced = [...arrivals, ...overflow];
    this.#slots = this.#slots.flatMap((live) => (isListed(live) ? live : unplaced.splice(0, 1)));
    this.#slots.push(...unplaced);
  }

  /** @param {Overview} overview @param {boolean} isFiltered */
  view({ live, unfinished }, isFiltered) {
    const listed = new Map(live.map((entry) => [entry.game.id, entry]));
    if (this.#slots.length === 0 || !isInUse(".strip a")) this.#rearrange(listed);
    this.#slots = this.#slots.map((entry) => listed.get(entry.game.id) ?? entry);
    const cards = this.#slots.map((entry) =>
      gameCard(entry, this.allRules, gameTitle(this.allRules, entry.game.rules), !listed.has(entry.game.id)),
    );
    const count =
      unfinished > live.length ? `${live.length} shown, of ${unfinished.toLocaleString("en")}` : live.length;
    const none = isFiltered ? "No game in play matches the filter." : "No game is in play.";
    return card(
      "live-card",
      cardHead("Live games", h("small", {}, unfinished > 0 && count)),
      h("div", { class: "strip" }, cards, cards.length === 0 && placeholder(none)),
    );
  }
}
