// One game: its board, clocks and history, and a seat to play by clicking.

import { call, follow, get, notify, seatTokens, serverNow } from "./api.js";
import { drawBoard, linesFor } from "./board.js";
import { duration, h, link, markOf, mebibytes, player, seatsOf, show, showIfChanged } from "./dom.js";

const isOnBoard = ({ rows }, word) => word.charCodeAt(0) - 97 < rows[0].length && Number(word.slice(1)) >= 1;

// The points that a move's notation names, in order. These are the clicks that play it.
const pointsOf = (board, notation) => notation.split(" ").filter((word) => isOnBoard(board, word));

class GamePage {
  boards = [];
  moves = [];
  rejections = [];
  // The number of moves shown; null follows the game.
  shownPly = null;
  picks = [];
  hints = {};

  constructor(main, id) {
    Object.assign(this, { id, tokens: seatTokens(id) });
    const token = Object.values(this.tokens).find(Boolean);
    this.headers = token ? { "seat-token": token } : {};
    const step = (text, name, to) => h("button", { "aria-label": name, onclick: () => this.goTo(to()) }, text);
    this.slider = h("input", { type: "range", min: 0, "aria-label": "Move", oninput: () => this.goTo(this.slider.valueAsNumber) });
    [this.board, this.seats, this.status, this.list, this.title] =
      [h("div", { class: "stage" }), h("div"), h("div", { "aria-live": "polite" }), h("ol", { class: "moves" }), h("h1")];
    const controls = h("nav", { "aria-label": "History" },
      step("«", "First move", () => 0), step("‹", "Previous move", () => this.ply - 1), this.slider,
      step("›", "Next move", () => this.ply + 1), step("»", "Latest move", () => Infinity));
    this.layout = () => show(main, h("div", { class: "columns" },
      h("section", { class: "card" }, this.board, controls),
      h("aside", {}, h("section", { class: "card" }, this.title, this.seats, this.status), h("section", { class: "card" }, h("h2", {}, "Moves"), this.list))));
  }

  get ply() {
    return this.shownPly ?? this.moves.length;
  }

  goTo(ply) {
    this.shownPly = ply >= this.moves.length ? null : Math.max(ply, 0);
    this.draw();
  }

  onKey(event) {
    const to = { ArrowLeft: this.ply - 1, ArrowRight: this.ply + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined || event.altKey || event.target.matches("input")) return;
    event.preventDefault();
    this.goTo(to);
  }

  apply({ time, gameCreated, turnStarted, movePlayed, moveRejected, gameFinished }) {
    if (gameCreated) {
      this.game = gameCreated.game;
      this.boards.push(this.game.board);
      this.layout();
      document.title = `${seatsOf(this.game).map(({ name }) => name).join(" – ")} · referee`;
      linesFor(this.game.rules).then((lines) => this.draw((this.lines = lines)));
    }
    if (movePlayed) {
      this.moves.push(movePlayed.move);
      this.boards.push(movePlayed.board);
    }
    if (moveRejected) this.rejections.push(moveRejected);
    if (turnStarted) this.turn = { ...turnStarted, time };
    if (gameFinished) Object.assign(this, { finish: gameFinished, turn: undefined });
    // A replay brings many events at once, and only the last needs drawing.
    clearTimeout(this.pendingDraw);
    this.pendingDraw = setTimeout(() => this.refresh());
  }

  async refresh() {
    this.draw();
    if (!this.finish && !this.tokens[this.turn?.side]) return;
    this.hints = await get(`/page/hints/${this.id}`, this.headers).catch(() => ({}));
    this.draw();
  }

  // Each legal move with its clicks, of those that start with the points picked so far.
  get candidates() {
    const isMyTurn = this.tokens[this.turn?.side] && this.hints.ply === this.moves.length && this.shownPly === null;
    const all = isMyTurn ? this.hints.legalMoves.map((move) => ({ move, clicks: pointsOf(this.game.board, move) })) : [];
    return all.filter(({ clicks }) => this.picks.every((point, index) => clicks[index] === point));
  }

  pick(point) {
    const isUndo = this.picks.includes(point);
    this.picks = isUndo ? [] : [...this.picks, point];
    const chosen = !isUndo && this.candidates.find(({ clicks }) => clicks.length === this.picks.length);
    if (chosen) {
      Object.assign(this, { picks: [], hints: {} });
      this.act("SubmitMove", this.turn.side, { move: chosen.move, ply: this.moves.length });
    }
    this.draw();
  }

  act(method, side, fields) {
    call(method, { gameId: this.id, seatToken: this.tokens[side], ...fields }).then(() => notify(), (error) => this.refresh(notify(error)));
  }

  draw() {
    if (!this.lines) return;
    const [ply, board, outcome] = [this.ply, this.boards[this.ply], this.finish?.outcome];
    const targets = [...this.picks, ...this.candidates.map(({ clicks }) => clicks[this.picks.length])];
    const marked = this.picks.length ? this.picks : ply ? pointsOf(board, this.moves[ply - 1].notation) : [];
    const winning = (ply === this.moves.length && outcome?.winningLine) || [];
    showIfChanged(this.board, [ply, targets, marked, winning], () =>
      drawBoard(board, { lines: this.lines, marked, winning, targets, hasLabels: true, onPick: (point) => this.pick(point) }));
    Object.assign(this.slider, { max: this.moves.length, value: ply });
    const tournament = this.game.labels?.tournament;
    showIfChanged(this.title, 0, () => [this.game.rules, tournament && link(`/tournaments/${encodeURIComponent(tournament)}`, "tournament")]);
    show(this.status, this.describe());
    show(this.list, this.moves.map((move, index) => h("li", {}, h("button",
      { "aria-current": index + 1 === ply && "step", "data-key": `move ${index}`, onclick: () => this.goTo(index + 1) },
      h("b", { class: markOf(move.side) }, markOf(move.side)), move.notation,
      h("small", {}, move.thinkTime ? duration(parseFloat(move.thinkTime)) : "opening")))));
    const current = this.list.children[ply - 1];
    if (current) this.list.scrollTop = current.offsetTop - this.list.clientHeight / 2;
    this.drawSeats();
  }

  drawSeats() {
    if (!this.lines) return;
    const board = this.boards[this.ply];
    const rows = seatsOf(this.game).map((seat) => {
      const isToMove = this.turn?.side === seat.side;
      const isLatest = this.shownPly === null;
      const spent = isToMove && isLatest ? (serverNow() - Date.parse(this.turn.time)) / 1000 : 0;
      const hasRunOut = isLatest && this.finish?.outcome.detail === "clock" && this.finish.outcome.winner !== seat.side;
      const clock = hasRunOut ? "0s" : this.moves.slice(0, this.ply).findLast((move) => move.side === seat.side)?.clock ?? seat.clock;
      const forMove = isToMove && isLatest && this.turn.deadline ? (Date.parse(this.turn.deadline) - serverNow()) / 1000 : undefined;
      const left = clock ? Math.max(parseFloat(clock) - spent, forMove ?? 0) : forMove;
      const hand = seat.side === "SIDE_X" ? board.xInHand : board.oInHand;
      return { seat, isToMove, hand, time: left === undefined ? "" : left < 1 ? `${Math.max(left, 0).toFixed(1)} s` : duration(left) };
    });
    showIfChanged(this.seats, rows, () => rows.map(({ seat, isToMove, hand, time }) =>
      h("div", { class: isToMove ? "seat to-move" : "seat" }, player(seat), hand !== undefined && h("small", {}, `${hand} in hand`), h("time", {}, time))));
  }

  describe() {
    const rejected = this.rejections.slice(-3).map(({ text = "", message }) =>
      h("p", { class: "quiet", title: message }, "Rejected: ", h("code", {}, text)));
    if (this.finish) return [h("p", { class: "result" }, this.finish.outcome.message), rejected, this.explainLoss()];
    if (!this.turn) return h("p", {}, "Waiting for the players.");
    const mySide = [this.turn.side, "SIDE_X", "SIDE_O"].find((side) => this.tokens[side]);
    const prompt = this.picks.length ? "Pick the next point, or this one again to go back." : "Your move.";
    return [
      h("p", {}, mySide === this.turn.side ? prompt : `${markOf(this.turn.side)} to move.`), rejected,
      mySide && h("button", { "data-key": "resign", onclick: () => this.act("Resign", mySide) }, "Resign"),
    ];
  }

  explainLoss() {
    const { ply, holding } = this.hints.losingMove ?? {};
    const stderr = seatsOf(this.finish).filter((seat) => seat.stderrTail).map((seat) =>
      h("details", { open: seat.side !== this.finish.outcome.winner }, h("summary", {}, "stderr of ", player(seat)), h("pre", {}, seat.stderrTail)));
    const blunder = holding && h("p", {}, `The losing move was move ${ply + 1}, ${this.moves[ply].notation}; ${holding.join(" or ")} would have held the game. `,
      h("button", { "data-key": "blunder", onclick: () => this.goTo(ply + 1) }, "Show it"));
    const usage = seatsOf(this.finish).filter((seat) => seat.usage).map((seat) => h("p", { class: "quiet" }, player(seat),
      ` used ${duration(parseFloat(seat.usage.cpuTime))} of CPU time and ${mebibytes(seat.usage.peakMemoryBytes)} of memory.`));
    return [blunder, usage, stderr];
  }
}

export function gamePage(main, id) {
  const page = new GamePage(main, id);
  document.addEventListener("keydown", (event) => page.onKey(event));
  setInterval(() => page.drawSeats(), 100);
  follow(`/api/games/${id}/events`, ({ event }) => event && page.apply(event), page.headers);
}
