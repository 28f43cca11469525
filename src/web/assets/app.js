import { useKey } from "./api.js";
import { gamePage } from "./game.js";
import { homePage } from "./home.js";
import { tournamentPage } from "./tournament.js";

document.querySelector("#key").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(event.target.elements.key.value);
  location.reload();
});

const [, kind, id] = location.pathname.split("/");
const page = { games: gamePage, tournaments: tournamentPage }[kind] ?? homePage;
page(document.querySelector("main"), id);
