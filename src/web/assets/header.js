// The bar at the top of every page.

import { isHost } from "./host/actions.js";
import { h } from "./lib/dom.js";
import { button, card } from "./lib/widgets.js";
import { describeError, isLive, isOffline, transientRefusal } from "./net/connection.js";
import { forgetKey } from "./net/key.js";
import { hasLostKey } from "./net/session.js";
import { SignInToggle } from "./sign-in.js";

/** @import { Child } from "./lib/dom.js" */
/** @import { Session } from "./types.js" */

const KEY_LOST = "Your API key has been revoked or replaced, so you have been signed out.";

const signInToggle = new SignInToggle();

/** @type {() => [kind: string, text: string]} */
function connectionState() {
  if (isOffline()) return ["offline", "Offline"];
  if (transientRefusal()) return ["refused", "Retrying"];
  return isLive() ? ["live", "Live"] : ["idle", ""];
}

function signOut() {
  forgetKey();
  location.reload();
}

/** @type {(session: Session) => Child} */
function account({ hasKeys, role, team, mayRead }) {
  if (!role) return hasKeys && mayRead && signInToggle.button();
  return [
    h("span", { id: "role", title: team ?? "Your API key's role" }, role, team && [" ", h("bdi", {}, team)]),
    button("Sign out", signOut, { class: "small" }),
  ];
}

/** @type {(session: Session | undefined, hasLadders: boolean) => Child} */
export function header(session, hasLadders) {
  const [kind, text] = connectionState();
  const refusal = transientRefusal();
  const notice = isOffline() ? "The server is out of reach. Reconnecting…" : refusal && describeError(refusal);
  return [
    h(
      "header",
      {},
      h("a", { class: "brand", href: "/" }, h("img", { src: "/assets/icon.svg", alt: "" }), "referee"),
      h(
        "nav",
        { "aria-label": "Site" },
        hasLadders && h("a", { href: "/ladders" }, "Ladders"),
        session && isHost(session) && h("a", { href: "/keys" }, "Keys"),
      ),
      h("span", { id: "connection", class: kind, role: "status" }, text),
      session && account(session),
    ),
    signInToggle.view(),
    hasLostKey() && card("narrow warning key-lost", h("p", { role: "alert" }, KEY_LOST)),
    h("p", { id: "notice", role: "alert" }, notice),
  ];
}
