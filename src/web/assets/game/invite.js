// Taking the seat that a link offers, and the links to send to friends.

import { h } from "../lib/dom.js";
import { seatsOf } from "../lib/format.js";
import { button, field } from "../lib/widgets.js";
import { call } from "../net/calls.js";
import { Refusal } from "../net/connection.js";
import { clearInvite, hold, holdingIn, inviteLink, offeredSeat } from "../net/seats.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Tokens } from "../net/seats.js" */
/** @import { Game } from "../types.js" */

let copied = "";

/**
 * A token is tried first, so that a link which was cut short replaces no good one.
 * @type {(gameId: string) => Promise<void>}
 */
export async function takeOfferedSeat(gameId) {
  const offer = offeredSeat();
  if (!offer) return;
  try {
    await call("GetGame", { gameId, seatToken: offer.token });
  } catch (error) {
    const isTheTokens = error instanceof Refusal && error.reason === "BAD_SEAT_TOKEN";
    throw isTheTokens ? new Error("this link gives no seat; it may have been cut short, so ask for it again") : error;
  }
  const { tokens, notes } = holdingIn(gameId);
  const isOwnInvitation = notes.invites?.[offer.side] === offer.token;
  if (isOwnInvitation && !confirm("This is the link for your friend. Play that seat yourself?")) return clearInvite();
  const others = Object.entries(tokens).filter(([side]) => side !== offer.side);
  hold(gameId, Object.fromEntries([[offer.side, offer.token], ...others]), notes);
  clearInvite();
}

/**
 * The clipboard's own interface is missing from pages that are served without TLS.
 * @type {(id: string) => void}
 */
function copyFrom(id) {
  const box = /** @type {HTMLInputElement} */ (document.getElementById(id));
  box.select();
  if (document.execCommand("copy")) copied = box.value;
}

/** @type {(game: Game, invites: Tokens) => View[]} */
export function inviteLinks(game, invites) {
  return seatsOf(game).flatMap(({ side, name }) => {
    const token = invites[side];
    if (!token) return [];
    const [id, link] = [`invite-${side}`, inviteLink(game.id, side, token)];
    const onfocus = (/** @type {{ target: HTMLInputElement }} */ { target }) => target.select();
    return h(
      "div",
      { key: side, class: "inline" },
      field(`The link for ${name}`, h("input", { id, class: "invite", readonly: true, value: link, onfocus })),
      button(copied === link ? "Copied" : "Copy", () => copyFrom(id), { class: "primary" }),
    );
  });
}
