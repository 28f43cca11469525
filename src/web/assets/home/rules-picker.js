// A drop-down list of the rules, with fields for the chosen rules' parameters and number of players.

import { h } from "../lib/dom.js";
import { capitalized, gameTitle, inWords } from "../lib/format.js";
import { boundControl, field } from "../lib/widgets.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Parameter, RulesInfo } from "../types.js" */

/** @type {(spec: string) => URLSearchParams} */
export const parametersOf = (spec) => new URLSearchParams(spec.replace(/^[^:]*:?/, "").replaceAll(",", "&"));

/**
 * An option for each game, which shows its title.
 * @type {(all: RulesInfo[]) => View[]}
 */
export const gameOptions = (all) => all.map(({ name }) => h("option", { value: name }, gameTitle(all, name)));

/**
 * A parameter with no default starts with its value in the example spec.
 * @type {(rules: RulesInfo) => Record<string, string>}
 */
function initialValues({ exampleSpec, parameters = [] }) {
  const example = parametersOf(exampleSpec);
  return Object.fromEntries(parameters.map(({ key, defaultValue }) => [key, defaultValue ?? example.get(key) ?? ""]));
}

/** @type {(parameter: Parameter, values: Record<string, string>) => View} */
function parameterField({ key, description, defaultValue }, values) {
  const isFlag = defaultValue === "true" || defaultValue === "false";
  const control = isFlag
    ? boundControl(
        "select",
        values,
        key,
        {},
        h("option", { value: "false" }, "no"),
        h("option", { value: "true" }, "yes"),
      )
    : boundControl("input", values, key, { inputmode: "numeric" });
  return h("div", { key, title: description }, field(capitalized(inWords(key)), control));
}

export class RulesPicker {
  /** @param {RulesInfo[]} all @param {{ spec?: string, minPlayers?: number }} options `spec` is chosen at first. */
  constructor(all, { spec = all[0].name, minPlayers = 1 } = {}) {
    this.all = all
      .filter(({ maxSides }) => maxSides >= minPlayers)
      .map((rules) => ({ ...rules, minSides: Math.max(rules.minSides, minPlayers) }));
    this.choice = { rules: spec.split(":")[0], players: "2" };
    this.values = new Map(all.map((rules) => [rules.name, initialValues(rules)]));
    Object.assign(this.values.get(this.choice.rules) ?? {}, Object.fromEntries(parametersOf(spec)));
    this.choice.rules = this.chosen.name;
  }

  get chosen() {
    return this.all.find(({ name }) => name === this.choice.rules) ?? this.all[0];
  }

  /** The number that was picked, or the nearest that the rules take. */
  get playerCount() {
    const { minSides, maxSides } = this.chosen;
    return Math.min(Math.max(Number(this.choice.players), minSides), maxSides);
  }

  /** @returns {Child} */
  #playersField() {
    const { minSides, maxSides } = this.chosen;
    if (minSides === maxSides) return false;
    this.choice.players = String(this.playerCount);
    const counts = Array.from({ length: maxSides - minSides + 1 }, (_, index) => minSides + index);
    const options = counts.map((count) => h("option", { value: String(count) }, count));
    return h(
      "div",
      {},
      field("Players", boundControl("select", this.choice, "players", { key: this.chosen.name }, options)),
    );
  }

  /** A field that is left empty has its default. */
  get spec() {
    const given = Object.entries(this.values.get(this.chosen.name) ?? {}).filter(([, value]) => value.trim());
    const settings = given.map(([key, value]) => `${key}=${value.trim()}`).join(",");
    return settings ? `${this.chosen.name}:${settings}` : this.chosen.name;
  }

  /** @returns {Child} */
  view() {
    const { name, description, parameters = [] } = this.chosen;
    const fields = parameters.map((parameter) => parameterField(parameter, this.values.get(name) ?? {}));
    return [
      h(
        "div",
        { class: "rules-row" },
        field("Game", boundControl("select", this.choice, "rules", {}, gameOptions(this.all))),
        this.#playersField(),
        fields,
      ),
      h("small", {}, capitalized(description)),
    ];
  }
}
