// The page that asks for an API key.

import { MyGames } from "./home/my-games.js";
import { h } from "./lib/dom.js";
import { redraw } from "./lib/screen.js";
import { bound, card, errorLine, field } from "./lib/widgets.js";
import { describeError } from "./net/connection.js";
import { keepKey, keyIn } from "./net/key.js";
import { askForSession } from "./net/session.js";

/** @import { Page } from "./app.js" */
/** @import { Session } from "./types.js" */

/**
 * A key is kept only once the server has taken it.
 * @type {(pasted: string) => Promise<void>}
 */
async function signIn(pasted) {
  const key = keyIn(pasted);
  if (!key) throw new Error("a key has only ASCII characters and no spaces, so check what was pasted");
  await askForSession(key);
  keepKey(key);
  location.reload();
}

/** @type {(session: Session) => Promise<Page>} */
export async function signInPage({ role }) {
  const mine = new MyGames();
  await mine.load();
  const values = { key: "" };
  let error = "";

  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    error = "";
    signIn(values.key).catch((failure) => {
      error = describeError(failure);
      redraw();
    });
  };
  const reason = role ? `A ${role} key cannot read games.` : "This server shows its games only with a key.";
  const form = () =>
    card(
      "narrow",
      h("h1", {}, "Sign in"),
      h(
        "p",
        { class: "quiet" },
        `${reason} Give a spectator's or an organizer's. It is kept until this tab is closed.`,
      ),
      h(
        "form",
        { class: "inline", onsubmit },
        field("API key", bound("input", values, "key", { type: "password", required: true })),
        h("button", { class: "primary" }, "Sign in"),
      ),
      errorLine(error),
    );
  return { view: () => [mine.view(), form()], title: () => "Sign in" };
}
