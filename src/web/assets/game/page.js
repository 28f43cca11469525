// The page of one game: its data, and where its panels go.

import { drawView } from "../board/board.js";
import { linesFor } from "../board/lines.js";
import { pointsOfStep } from "../board/points.js";
import { linkToLadder } from "../ladder/summary.js";
import { h } from "../lib/dom.js";
import { seatsOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { colourSides, hasOwnColours } from "../lib/sides.js";
import { card, cardHead } from "../lib/widgets.js";
import { loadRules, rulesOf } from "../net/rules.js";
import { latestToken } from "../net/seats.js";
import { seatPanels } from "./clocks.js";
import { HeldSeats } from "./held-seats.js";
import { HintsFetcher } from "./hints.js";
import { History } from "./history.js";
import { inviteLinks, takeOfferedSeat } from "./invite.js";
import { MoveButtons } from "./move-buttons.js";
import { MoveEntry } from "./move-entry.js";
import { mayHaveMissed } from "./move-input.js";
import { promptBar } from "./prompt.js";
import { Resignation } from "./resign.js";
import { resultCard } from "./result.js";
import { textMoveForm } from "./text-move.js";

/** @import { Page } from "../app.js" */
/** @import { Lines } from "../board/lines.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Game, RulesInfo, Session } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

const CLOCK_TICK_MS = 100;

/** @type {(game: Game) => Child} */
function originLine({ ladder, challenger }) {
  if (ladder) return h("p", { class: "origin" }, "A game of the ladder ", linkToLadder(ladder));
  return challenger && h("p", { class: "origin" }, "An unrated challenge by ", h("bdi", {}, challenger));
}

/** @implements {Page} */
class GamePage {
  /** @type {History | undefined} */
  #history;
  #hints = new HintsFetcher();
  #entry = new MoveEntry();
  #buttons = new MoveButtons();
  /** @type {RulesInfo[]} */
  #allRules;

  /** @param {string} id @param {Session} session @param {RulesInfo[]} allRules */
  constructor(id, session, allRules) {
    this.id = id;
    this.session = session;
    this.#allRules = allRules;
    this.seats = new HeldSeats(id, session);
    this.resignation = new Resignation(id, this.seats.tokens);
    this.work = this.seats.feed.work;
    // This comes before the history's listener, which takes the arrow keys that are left.
    addEventListener("keydown", (event) => {
      if (this.#history?.isLatest && !this.#history.record.finish) this.#entry.onKey(event);
    });
    setInterval(() => {
      const turns = this.#history?.record.turns.values() ?? [];
      if ([...turns].some(({ deadline }) => deadline)) redraw();
    }, CLOCK_TICK_MS);
  }

  get #rules() {
    return rulesOf(this.#allRules, this.#history?.record.game.rules ?? "");
  }

  /** @param {GameRecord} record */
  #updateMoveEntry(record) {
    const { tokens } = this.seats;
    const turn = this.seats.turnIn(record);
    const seatToken = turn && tokens[turn.side];
    this.#hints.update(record, turn, seatToken ?? latestToken(tokens));
    const board = record.boards[record.moves.length];
    const isFreeText = Boolean(record.game.kind?.freeText);
    const own = seatToken && { gameId: this.id, seatToken, side: turn.side, ply: turn.ply ?? 0, board, isFreeText };
    this.#entry.update(own || undefined, this.#hints.latest);
  }

  /** @param {History} history @param {Lines} lines */
  #board({ record, ply, stepStart, isLatest }, lines) {
    const moveInput = isLatest ? this.#entry.input : undefined;
    const board = record.boards[ply];
    // In a hidden game, a move may name a point of another side's view.
    const named = record.game.kind?.hidden ? [] : record.moves.slice(stepStart, ply).map((move) => move.notation ?? "");
    const picks = moveInput?.textMove?.namedPoints ?? moveInput?.picks;
    /** @type {(point: string, event: Event) => void} */
    const onPick = (point, event) => {
      if (isLatest) this.#entry.pick(point, mayHaveMissed(event));
    };
    return drawView(moveInput?.preview ?? board, {
      lines,
      hasCoordinates: true,
      hasOwnColours: hasOwnColours(this.#rules),
      marked: picks?.length ? picks : pointsOfStep(record.boards[stepStart], board, named),
      tentative: moveInput?.picks,
      targets: moveInput?.targets,
      winning: isLatest ? record.finish?.outcome.winningLine : [],
      onPick: this.seats.sides.length > 0 ? onPick : undefined,
    });
  }

  /** @param {History} history @param {Lines} lines */
  #boardCard(history, lines) {
    const { record, isLatest } = history;
    const { seats } = this;
    const moveInput = isLatest ? this.#entry.input : undefined;
    const links = record.isWaiting ? inviteLinks(record.game, seats.invites) : [];
    const advice = h(
      "p",
      {},
      "Whoever opens a link takes its seat. You may leave to send it: the game waits until you are back.",
    );
    const takesText = record.game.kind?.freeText && seats.sides.length > 0 && !record.finish;
    const stage = ["stage", !isLatest && "past", record.game.kind && "roomy"].filter(Boolean).join(" ");
    return card(
      "board-card",
      promptBar(history, this.#entry.input, seats, seats.othersAwaited(record, this.#hints.latest?.awaited ?? [])),
      h(
        "div",
        { class: stage },
        seats.viewPicker(record),
        this.#board(history, lines),
        this.#buttons.view(moveInput),
        takesText && textMoveForm(moveInput),
        links.length > 0 && h("div", { class: "invitation" }, advice, links),
      ),
      history.controls(),
    );
  }

  /** @param {History} history */
  #playersCard({ record, ply }) {
    const { rules: spec, labels } = record.game;
    const title = this.#rules?.title;
    const tournament = this.session.mayRead && labels?.tournament;
    const link = tournament && h("a", { href: `/tournaments/${encodeURIComponent(tournament)}` }, "Its tournament");
    const heading = title ? [h("bdi", {}, title), title.toLowerCase() !== spec && [" ", h("small", {}, spec)]] : spec;
    return card(
      "players-card",
      h("div", { class: "card-head" }, h("h1", {}, heading), link),
      originLine(record.game),
      h("div", { class: "seats" }, seatPanels(record, ply, this.seats.tokens, this.#rules)),
    );
  }

  /** @param {GameRecord} record */
  #seatCard(record) {
    const resign = this.resignation.view(record, this.seats.turnIn(record)?.side ?? this.seats.feed.shown.side);
    const links = record.isWaiting ? [] : inviteLinks(record.game, this.seats.invites);
    const resend = links.length > 0 && h("details", {}, h("summary", {}, "Send a link again"), links);
    if (!resign && !resend) return undefined;
    return card("seat-card", cardHead("Your seat"), resign, resend);
  }

  view() {
    const { record } = this.seats.feed;
    if (!record) return undefined;
    this.#history ??= new History(record);
    const history = this.#history;
    history.record = record;
    this.seats.update(record, this.#hints.latest?.awaited);
    this.#updateMoveEntry(record);
    const lines = linesFor(record.game.rules);
    if (!lines) return undefined;

    const seatCard = record.finish ? undefined : this.#seatCard(record);
    const panels = [this.#playersCard(history), history.movesCard(), seatCard, resultCard(history, this.#hints.latest)];
    return h(
      "div",
      { class: "game", tabindex: -1, "data-focus-fallback": true, after: colourSides(this.#rules) },
      this.#boardCard(history, lines),
      h("aside", {}, panels),
    );
  }

  title() {
    const names = this.#history ? seatsOf(this.#history.record.game).map(({ name }) => name) : [];
    return `${this.#entry.input ? "Your move · " : ""}${names.join(" – ")}`;
  }
}

/** @type {(id: string, session: Session) => Promise<Page>} */
export async function gamePage(id, session) {
  // The rules only add names and colours, and a guest with no key may not list them.
  const [allRules] = await Promise.all([session.mayRead ? loadRules() : [], takeOfferedSeat(id)]);
  return new GamePage(id, session, allRules);
}
