// Asks for an API key: in place of a page that needs one, or above a page that anyone may see.

import { MyGames } from "./home/my-games.js";
import { h } from "./lib/dom.js";
import { redraw } from "./lib/render.js";
import { boundControl, button, card, errorLine, field } from "./lib/widgets.js";
import { describeError } from "./net/connection.js";
import { parseKey, storeKey } from "./net/key.js";
import { fetchSession } from "./net/session.js";

/** @import { Page } from "./app.js" */
/** @import { Child, View } from "./lib/dom.js" */
/** @import { Session } from "./types.js" */

/**
 * Stores the key only once the server has accepted it.
 * @type {(pasted: string) => Promise<void>}
 */
async function signIn(pasted) {
  const key = parseKey(pasted);
  if (!key) throw new Error("an API key has only plain letters, digits and signs, so check what was pasted");
  await fetchSession(key);
  storeKey(key);
  location.reload();
}

class KeyForm {
  #values = { key: "" };
  #error = "";

  /** @param {Event} event */
  #submit(event) {
    event.preventDefault();
    this.#error = "";
    signIn(this.#values.key).catch((failure) => {
      this.#error = describeError(failure);
      redraw();
    });
  }

  /** @param {View} heading @param {string} advice */
  view(heading, advice) {
    return card(
      "narrow sign-in",
      heading,
      h("p", { class: "quiet" }, `${advice} You stay signed in until you close this tab.`),
      h(
        "form",
        { class: "inline", onsubmit: (/** @type {Event} */ event) => this.#submit(event) },
        field("API key", boundControl("input", this.#values, "key", { type: "password", required: true })),
        h("button", { class: "primary" }, "Sign in"),
      ),
      errorLine(this.#error),
    );
  }
}

/** @type {(session: Session) => Promise<Page>} */
export async function signInPage({ role }) {
  const myGames = new MyGames();
  const form = new KeyForm();
  await myGames.load();
  const reason = role ? `A ${role}'s API key cannot show games.` : "This server shows its games only with an API key.";
  const advice = `${reason} Paste the key that the organizer gave you or your team.`;
  return { view: () => [myGames.view(), form.view(h("h1", {}, "Sign in"), advice)], title: () => "Sign in" };
}

/** The header's sign-in button on a public server. The form comes straight after its button, so Tab leads into it. */
export class SignInToggle {
  /** @type {KeyForm | undefined} */
  #form;

  button() {
    const toggle = () => {
      this.#form = this.#form ? undefined : new KeyForm();
    };
    return button("Sign in", toggle, { class: "small", "aria-expanded": String(Boolean(this.#form)) });
  }

  /** @returns {Child} */
  view() {
    return this.#form?.view(
      h("h2", {}, "Sign in"),
      "Anyone can watch. Teams and organizers sign in with their API key.",
    );
  }
}
