// Fetches and caches how a game looks in every position: its title, its colours, and its board's style and lines.

import { redraw } from "../lib/render.js";
import { buildUrl } from "../lib/url.js";
import { get } from "../net/calls.js";

/** @import { Look } from "../types.js" */

const MAX_CACHED_RULES = 200;

/** @type {Map<string, Look | undefined>} */
const looksByRules = new Map();

/**
 * Returns undefined until the look has been fetched. The page is then redrawn.
 * @type {(rules: string) => Look | undefined}
 */
export function lookFor(rules) {
  if (!looksByRules.has(rules)) {
    if (looksByRules.size >= MAX_CACHED_RULES) looksByRules.clear();
    looksByRules.set(rules, undefined);
    get(buildUrl("/page/look", { rules }))
      .catch(() => ({ lines: [] }))
      .then((look) => {
        looksByRules.set(rules, look);
        redraw();
      });
  }
  return looksByRules.get(rules);
}
