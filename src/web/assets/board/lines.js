// The lines that a game's rules draw between points. A plain grid has none.

import { address } from "../lib/address.js";
import { redraw } from "../lib/screen.js";
import { get } from "../net/calls.js";

/** @typedef {[from: string, to: string][]} Lines */

const RULES_KEPT = 200;

/** @type {Map<string, Lines | undefined>} */
const linesByRules = new Map();

/**
 * Undefined until they have come, and the page is then drawn again.
 * @type {(rules: string) => Lines | undefined}
 */
export function linesFor(rules) {
  if (!linesByRules.has(rules)) {
    if (linesByRules.size >= RULES_KEPT) linesByRules.clear();
    linesByRules.set(rules, undefined);
    get(address("/page/lines", { rules }))
      .catch(() => [])
      .then((lines) => {
        linesByRules.set(rules, lines);
        redraw();
      });
  }
  return linesByRules.get(rules);
}
