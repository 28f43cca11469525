// The bar at the top of every page.

import { h } from "./lib/dom.js";
import { button } from "./lib/widgets.js";
import { describeError, isLive, isOffline, passingRefusal } from "./net/connection.js";
import { forgetKey } from "./net/key.js";

/** @import { Child } from "./lib/dom.js" */
/** @import { Session } from "./types.js" */

/** @type {() => [kind: string, text: string]} */
function connectionState() {
  if (isOffline()) return ["offline", "Offline"];
  if (passingRefusal()) return ["refused", "Retrying"];
  return isLive() ? ["live", "Live"] : ["idle", ""];
}

function signOut() {
  forgetKey();
  location.reload();
}

/** @type {(session: Session | undefined) => Child} */
export function header(session) {
  const [kind, text] = connectionState();
  const refusal = passingRefusal();
  const notice = isOffline() ? "The server is out of reach. Reconnecting…" : refusal && describeError(refusal);
  const role = session?.role && [
    h("span", { id: "role", title: "Your key's role" }, session.role),
    button("Sign out", signOut, { class: "small" }),
  ];
  return [
    h(
      "header",
      {},
      h("a", { class: "brand", href: "/" }, h("img", { src: "/assets/icon.svg", alt: "" }), "referee"),
      h("span", { id: "connection", class: kind, role: "status" }, text),
      role,
    ),
    h("p", { id: "notice", role: "alert" }, notice),
  ];
}
