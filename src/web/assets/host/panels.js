// An organizer's controls on the pages of a ladder, a bot, a tournament and a game. Nobody else sees them.

import { h } from "../lib/dom.js";
import { boundControl, card, cardHead, field } from "../lib/widgets.js";
import { change, HostActions, isHost } from "./actions.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Game, Ladder, LadderStanding, Outcome, Session, Tournament } from "../types.js" */

// A page has one panel.
const actions = new HostActions();
const abortFields = { message: "" };
let hasVoided = false;

/** @type {(explanation: string, ...controls: Child[]) => View} */
const panel = (explanation, ...controls) =>
  card("host", cardHead("Organizer"), h("p", {}, h("small", {}, explanation)), h("div", { class: "inline" }, controls));

/** @type {(session: Session, ladder: Ladder, reload: () => Promise<void>) => Child} */
export function hostLadderPanel(session, { name, isPaused, hasEnded }, reload) {
  if (!isHost(session)) return false;
  const elsewhere = "Disqualify a bot on its page, and void or abort a game on that game's page.";
  if (hasEnded) return panel(elsewhere);
  const toggle = () => change(isPaused ? "ResumeLadder" : "PauseLadder", { ladder: name }).then(reload);
  return panel(
    `A pause stops new pairings, and lets those in play finish. ${elsewhere}`,
    actions.button(isPaused ? "Resume the ladder" : "Pause the ladder", toggle),
  );
}

/** @type {(session: Session, ladder: string, standing: LadderStanding, reload: () => Promise<void>) => Child} */
export function hostBotPanel(session, ladder, { bot, isDisqualified }, reload) {
  if (!isHost(session)) return false;
  const send = (/** @type {string} */ method) => () => change(method, { ladder, bot }).then(reload);
  if (isDisqualified) {
    return panel(
      "Once it is reinstated, all its games count again.",
      actions.button("Reinstate", send("ReinstateBot")),
    );
  }
  return panel(
    "A disqualified bot has no rank and is not paired, and its games count for nobody. You can reinstate it later.",
    actions.button("Disqualify", send("DisqualifyBot"), { question: ["Disqualify ", h("bdi", {}, bot), "?"] }),
  );
}

/** @type {(session: Session, tournament: Tournament) => Child} */
export function hostTournamentPanel(session, { id, state }) {
  if (!isHost(session) || state !== "TOURNAMENT_STATE_RUNNING") return false;
  const cancel = () => change("CancelTournament", { tournamentId: id, omitMeetings: true });
  return panel(
    "Cancelling aborts the games in play, and keeps the results so far.",
    actions.button("Cancel the tournament", cancel, { question: "A cancelled tournament cannot be resumed." }),
  );
}

/** @type {(game: Game) => View} */
function voidPanel({ id, ladder }) {
  if (hasVoided) return panel("This game is void, and counts for nobody.");
  const makeVoid = async () => {
    await change("VoidLadderGame", { ladder, gameId: id });
    hasVoided = true;
  };
  return panel(
    "A void game counts for nobody on its ladder. Its bots' pages show whether this one is void already.",
    actions.button("Void this game", makeVoid, { question: "This cannot be undone." }),
  );
}

/** @type {(session: Session, game: Game, outcome: Outcome | undefined) => Child} */
export function hostGamePanel(session, game, outcome) {
  // Only cancelling its tournament aborts a tournament's game.
  if (!isHost(session) || game.labels?.tournament) return false;
  if (outcome) return game.ladder && outcome.detail !== "organizer" && voidPanel(game);
  const abort = () => change("AbortGame", { gameId: game.id, message: abortFields.message.trim() });
  const reason = field("Why, for the record (optional)", boundControl("input", abortFields, "message"));
  return panel(
    `An aborted game ends with no result.${game.ladder ? " The ladder plays it again." : ""}`,
    actions.button("Abort this game", abort, { question: ["This cannot be undone.", reason] }),
  );
}
