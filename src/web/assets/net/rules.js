// The rules that the server offers.

import { call } from "./calls.js";

/** @import { RulesInfo } from "../types.js" */

/** @type {() => Promise<RulesInfo[]>} */
export const loadRules = async () => (await call("ListRules")).rules;

/**
 * Returns undefined if the server no longer has those rules.
 * @type {(all: RulesInfo[], spec: string) => RulesInfo | undefined}
 */
export const rulesOf = (all, spec) => all.find(({ name }) => name === spec.split(":")[0]);
