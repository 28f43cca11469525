// The page of one game: its data, and where its panels go.

import { drawView } from "../board/board.js";
import { lookFor } from "../board/look.js";
import { pointsOfStep } from "../board/points.js";
import { hostGamePanel } from "../host/panels.js";
import { linkToLadder } from "../ladder/summary.js";
import { h } from "../lib/dom.js";
import { gameTitle, seatsOf } from "../lib/format.js";
import { redraw } from "../lib/render.js";
import { colourSides } from "../lib/sides.js";
import { card, cardHead, errorLine } from "../lib/widgets.js";
import { latestToken } from "../net/seats.js";
import { seatPanels, sharedLimits } from "./clocks.js";
import { historyControls, onHistoryKey } from "./controls.js";
import { GameDownload } from "./download.js";
import { ForcedPasses } from "./forced-passes.js";
import { HeldSeats } from "./held-seats.js";
import { HintsFetcher } from "./hints.js";
import { History } from "./history.js";
import { inviteLinks, takeOfferedSeat } from "./invite.js";
import { MoveButtons } from "./move-buttons.js";
import { MoveEntry } from "./move-entry.js";
import { mayHaveMissed } from "./move-input.js";
import { MoveList } from "./move-list.js";
import { BotLinks } from "./names.js";
import { plotsCard } from "./plots.js";
import { promptBar } from "./prompt.js";
import { Resignation } from "./resign.js";
import { resultCard } from "./result.js";
import { stderrOfStep } from "./stderr.js";
import { textMoveForm } from "./text-move.js";

/** @import { Page } from "../app.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Game, Look, Session } from "../types.js" */
/** @import { GameRecord } from "./record.js" */

const CLOCK_TICK_MS = 100;

/** @type {(game: Game, session: Session) => Child} */
function originLine({ ladder, challenger, labels }, { mayRead }) {
  if (ladder) return h("p", { class: "origin" }, "A game of the ladder ", linkToLadder(ladder));
  if (challenger) return h("p", { class: "origin" }, "An unrated challenge by ", h("bdi", {}, challenger));
  const href = mayRead && labels?.tournament && `/tournaments/${encodeURIComponent(labels.tournament)}`;
  return href && h("p", { class: "origin" }, h("a", { href }, "Its tournament"));
}

/** @implements {Page} */
class GamePage {
  /** @type {History | undefined} */
  #history;
  #hints = new HintsFetcher();
  #entry = new MoveEntry();
  #buttons = new MoveButtons();
  #moveList = new MoveList();

  /** @param {string} id @param {Session} session */
  constructor(id, session) {
    this.id = id;
    this.session = session;
    this.seats = new HeldSeats(id, session);
    this.resignation = new Resignation(id, this.seats.tokens);
    this.bots = new BotLinks(session.mayRead);
    this.download = new GameDownload(id);
    this.passes = new ForcedPasses(id, this.seats.tokens);
    document.addEventListener("visibilitychange", () => {
      if (this.seats.feed.record?.isWaiting === false) this.passes.pollWhileHidden();
    });
    this.work = this.seats.feed.work;
    addEventListener("keydown", (event) => {
      if (this.#history?.isLatest && !this.#history.record.finish) this.#entry.onKey(event);
      // The history takes the keys that are left.
      if (this.#history) onHistoryKey(this.#history, event);
    });
    setInterval(() => {
      const turns = this.#history?.record.turns.values() ?? [];
      if ([...turns].some(({ deadline }) => deadline)) redraw();
    }, CLOCK_TICK_MS);
  }

  get #rules() {
    return this.#history && lookFor(this.#history.record.game.rules);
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
    if (own && this.#hints.latest) this.passes.sendIfDue(own.side, this.#hints.latest);
  }

  /** @param {History} history @param {Look} look */
  #board({ record, ply, stepStart, isLatest }, look) {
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
      look,
      before: picks?.length ? undefined : record.boards[stepStart],
      player: this.seats.sides.length === 1 ? this.seats.sides[0] : undefined,
      hasCoordinates: true,
      marked: picks?.length ? picks : pointsOfStep(record.boards[stepStart], board, named),
      tentative: moveInput?.picks,
      targets: moveInput?.targets,
      winning: isLatest ? record.finish?.outcome.winningLine : [],
      onPick: this.seats.sides.length > 0 ? onPick : undefined,
    });
  }

  /** @param {History} history @param {Look} look */
  #boardCard(history, look) {
    const { record, isLatest } = history;
    const { seats } = this;
    const moveInput = isLatest ? this.#entry.input : undefined;
    const links = record.isWaiting ? inviteLinks(record.game, seats.invites) : [];
    const advice = h(
      "p",
      {},
      "Whoever opens a link takes its seat. You may leave to send it: the game waits until you are back.",
    );
    const awaited = seats.othersAwaited(record, this.#hints.latest?.awaited ?? []);
    const takesText = record.game.kind?.freeText && seats.sides.length > 0 && !record.finish;
    const stage = isLatest ? "stage" : "stage past";
    return card(
      "board-card",
      promptBar(history, this.#entry.input, seats, awaited, this.passes.toExplain(record)),
      h(
        "div",
        { class: stage },
        seats.viewPicker(record, this.#rules),
        this.#board(history, look),
        this.#buttons.view(moveInput),
        takesText && textMoveForm(moveInput),
        links.length > 0 && h("div", { class: "invitation" }, advice, links),
      ),
      historyControls(history),
    );
  }

  /** @param {History} history */
  #playersCard({ record, ply }) {
    const limits = sharedLimits(record);
    const named = { name: record.game.rules.split(":")[0], title: this.#rules?.title };
    return card(
      "players-card",
      h(
        "div",
        { class: "card-head" },
        h("h1", {}, h("bdi", {}, gameTitle([named], record.game.rules))),
        limits && h("small", { class: "limits" }, limits),
      ),
      originLine(record.game, this.session),
      h("div", { class: "seats" }, seatPanels(record, ply, this.seats.tokens, this.#rules, this.bots)),
    );
  }

  /** @param {History} history */
  #movesCard(history) {
    return card(
      "moves-card",
      cardHead("Moves", this.download.button(this.seats.feed.shown.token)),
      errorLine(this.download.error),
      this.#moveList.view(history, this.#rules),
      stderrOfStep(history, this.#rules),
    );
  }

  /** @param {GameRecord} record */
  #seatCard(record) {
    const side = this.seats.turnIn(record)?.side ?? this.seats.feed.shown.side;
    const resign = this.resignation.view(record, side, this.#rules);
    const links = record.isWaiting ? [] : inviteLinks(record.game, this.seats.invites);
    const resend = links.length > 0 && h("details", {}, h("summary", {}, "Send a link again"), links);
    if (!resign && !resend) return undefined;
    return card("seat-card", cardHead("Your seat"), resign, resend);
  }

  view() {
    const { record } = this.seats.feed;
    if (!record) return undefined;
    this.#history ??= new History(record, this.seats.sides.length === 0);
    const history = this.#history;
    history.record = record;
    this.seats.update(record, this.#hints.latest?.awaited);
    this.#updateMoveEntry(record);
    this.bots.update(record);
    const look = lookFor(record.game.rules);
    if (!look) return undefined;

    const seatCard = record.finish ? undefined : this.#seatCard(record);
    const panels = [
      this.#playersCard(history),
      this.#movesCard(history),
      seatCard,
      hostGamePanel(this.session, record.game, record.finish?.outcome),
      plotsCard(history, this.#rules),
      resultCard(history, this.#hints.latest, this.#rules),
    ];
    return h(
      "div",
      { class: "game", tabindex: -1, "data-focus-fallback": true, after: colourSides(this.#rules) },
      this.#boardCard(history, look),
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
  await takeOfferedSeat(id);
  return new GamePage(id, session);
}
