// Live games, results, bots, tournaments, and the form that starts a game.

import { call, follow, keepSeats, notify } from "./api.js";
import { drawBoard, linesFor } from "./board.js";
import { h, link, outOf, player, seatsOf, show, showIfChanged, table } from "./dom.js";

const field = (text, control) => h("label", {}, text, control);
const section = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), ...children);
const empty = (text) => h("p", { class: "quiet" }, text);

async function startGame(event) {
  event.preventDefault();
  const { rules, x, o, seconds } = Object.fromEntries(new FormData(event.target));
  const seat = (bot) => (bot ? { bot } : { name: "me" });
  // People get no limit unless one is given.
  const timeControl = seconds ? { moveTimeout: `${Number(seconds)}s` } : { unlimited: !x || !o };
  try {
    const created = await call("CreateGame", { rules, player1: seat(x), player2: seat(o), timeControl });
    if (!x || !o) keepSeats(created.game.id, { SIDE_X: created.player1Token, SIDE_O: created.player2Token });
    location.assign(`/games/${created.game.id}`);
  } catch (error) {
    notify(error);
  }
}

function newGameForm(seats, examples) {
  return h("form", { onsubmit: startGame },
    field("Rules", h("input", { name: "rules", list: "rules", placeholder: "tictactoe" })), examples,
    field("X", seats[0]), field("O", seats[1]),
    field("Seconds a move", h("input", { name: "seconds", type: "number", min: 0.001, step: "any", placeholder: "optional" })),
    h("button", { class: "primary" }, "Start game"));
}

function offerBots(select, bots, preferred) {
  const chosen = select.options.length ? select.value : preferred;
  const option = (value, text) => h("option", { value, selected: value === chosen }, text);
  showIfChanged(select, bots.map(({ name }) => name), (names) => [option("", "me"), names.map((name) => option(name, name))]);
}

function filterForm(query) {
  const labels = [...query].filter(([name]) => name.startsWith("label."));
  return h("form", { action: "/" },
    field("Bot", h("input", { name: "bot", value: query.get("bot") ?? "" })),
    field("Rules", h("input", { name: "rules", list: "rules", value: query.get("rules") ?? "" })),
    labels.map(([name, value]) => h("input", { type: "hidden", name, value })),
    h("button", {}, "Filter"),
    [...query.values()].some(Boolean) && link("/", "Clear"),
    labels.length > 0 && empty(labels.map(([name, value]) => `${name.slice(6)} ${value}`).join(" · ")));
}

// Keeps each card's element, so that a click on a moving board is not lost.
async function showLive(grid, games) {
  const lines = await Promise.all(games.map((game) => linesFor(game.rules)));
  const cards = new Map([...grid.children].map((card) => [card.dataset.key, card]));
  games.forEach((game, index) => {
    const href = `/games/${game.id}`;
    const card = cards.get(href) ?? grid.appendChild(link(href));
    cards.delete(href);
    showIfChanged(card, game.lastSequence, () => [
      drawBoard(game.board, { lines: lines[index] }), seatsOf(game).map(player), h("small", {}, game.rules),
    ]);
  });
  cards.forEach((card) => card.remove());
}

function resultRow(game) {
  const { winner, draw, detail, message } = game.outcome;
  const score = draw ? "½–½" : { SIDE_X: "1–0", SIDE_O: "0–1" }[winner] ?? "none";
  return [link(`/games/${game.id}`, score), ...seatsOf(game).map(player), game.rules,
    h("span", { title: message }, detail.replaceAll("_", " ")), new Date(game.createTime).toLocaleTimeString()];
}

function botRow({ name, kind, available, capacity, seatsHeld = 0 }) {
  const state = !available ? "away" : capacity ? `connected, ${seatsHeld} of ${capacity} seats` : kind.slice(9).toLowerCase().replace("_", "-");
  return [link(`/?${new URLSearchParams({ bot: name })}`, name), h("span", { class: available ? "present" : "quiet" }, state)];
}

const tournamentRow = ({ id, name, state, gamesPlayed = 0, gamesTotal }) =>
  [link(`/tournaments/${id}`, name || "Tournament"), outOf(gamesPlayed, gamesTotal), state.slice(17).toLowerCase()];

// The first page is pushed. Older ones are fetched, and stay as they are.
function resultsPanel(query) {
  const element = h("div");
  const labels = Object.fromEntries([...query].filter(([name]) => name.startsWith("label.")).map(([name, value]) => [name.slice(6), value]));
  const filter = { bot: query.get("bot") ?? "", rules: query.get("rules") ?? "", labels };
  const pages = [{}];
  const draw = () => showIfChanged(element, [pages.at(-1), pages.length], ([{ games = [], nextPageToken }]) => [
    games.length ? table(["Result", "X", "O", "Rules", "How", "Started"], games.map(resultRow)) : empty("No finished games."),
    h("nav", { "aria-label": "Pages" },
      h("button", { disabled: pages.length === 1, "data-key": "newer", onclick: () => draw(pages.pop()) }, "Newer"),
      h("button", { disabled: !nextPageToken, "data-key": "older", onclick: () => older(nextPageToken) }, "Older")),
  ]);
  const older = (pageToken) =>
    call("ListGames", { filter, state: "GAME_STATE_FINISHED", pageSize: 15, pageToken }).then((page) => draw(pages.push(page)), notify);
  return { element, update: (page) => draw((pages[0] = page)) };
}

export function homePage(main) {
  const query = new URLSearchParams([...new URLSearchParams(location.search)].filter(([name]) => /^(bot|rules|label\..*)$/s.test(name)));
  const [grid, count, bots, tournaments] = [h("div", { class: "grid" }), empty(""), h("div"), h("div")];
  const [seats, examples] = [["x", "o"].map((name) => h("select", { name })), h("datalist", { id: "rules" })];
  const [results, newGame] = [resultsPanel(query), section("New game", newGameForm(seats, examples))];
  const tournamentsCard = section("Tournaments", tournaments);
  show(main, h("div", { class: "columns" },
    h("div", {}, section("Live games", count, grid), section("Results", filterForm(query), results.element)),
    h("aside", {}, newGame, tournamentsCard, section("Bots", bots))));

  follow(`/page/overview?${query}`, (overview) => {
    const live = overview.live.games ?? [];
    count.textContent = !live.length ? "No game is running." : overview.unfinished > live.length ? `${live.length} shown, of ${overview.unfinished.toLocaleString()} unfinished on the server.` : "";
    showLive(grid, live);
    results.update(overview.results);
    newGame.hidden = overview.isReadOnly;
    tournamentsCard.hidden = !overview.tournaments.length;
    bots.parentElement.hidden = !overview.bots.length;
    seats.forEach((select, index) => offerBots(select, overview.bots, ["", "minimax"][index]));
    showIfChanged(bots, overview.bots, (list) => table(["Name", "State"], list.map(botRow)));
    showIfChanged(tournaments, overview.tournaments, (list) => table(["Name", "Games", "State"], list.map(tournamentRow)));
  });
  const offerRules = ({ rules }) => show(examples, rules.map(({ exampleSpec, description }) => h("option", { value: exampleSpec }, description)));
  call("ListRules").then(offerRules, notify);
}
