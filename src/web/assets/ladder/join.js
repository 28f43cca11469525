// The command that puts a program on a ladder.

import { copyable } from "../lib/copyable.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/render.js";
import { buildUrl } from "../lib/url.js";
import { boundControl, card, cardHead, field } from "../lib/widgets.js";
import { get } from "../net/calls.js";
import { rulesOf } from "../net/rules.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Ladder, RulesInfo, Session } from "../types.js" */

const DEFAULT_NAME = "my-bot";
const DEFAULT_PROGRAM = "python3 bot.py";
// It carries every game, and openings too.
const UNIVERSAL_PROTOCOL = "json";

/** @type {Record<string, string>} */
const PROTOCOL_NAMES = {
  json: "JSON lines",
  cs4341: "plain moves (CS4341)",
  uci: "UCI",
  ugi: "UGI",
  gtp: "GTP",
  gomocup: "Gomocup",
};

/**
 * Quotes for a POSIX shell. A value that starts with "-" is joined to its flag, so that it is not read as one.
 * @type {(flag: string, value: string) => string}
 */
function option(flag, value) {
  const word = /^\w[\w.,:=/@+-]*$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`;
  return `--${flag}${value.startsWith("-") ? "=" : " "}${word}`;
}

/** @type {(session: Session) => string} */
function serverAddress({ grpc }) {
  // Only a reverse proxy can give the page TLS that the server lacks.
  if (!grpc || (location.protocol === "https:" && !grpc.hasTls)) return location.origin;
  return `${grpc.hasTls ? "https" : "http"}://${location.hostname}:${grpc.port}`;
}

/** @type {(ladder: Ladder, rules: RulesInfo | undefined) => Promise<string[]>} */
async function protocolsFor(ladder, rules) {
  const isClassic = Object.keys(rules?.kind ?? {}).every((trait) => trait === "points");
  if (!isClassic) return [UNIVERSAL_PROTOCOL];
  /** @type {{ name: string, takesOpening: boolean }[]} */
  const protocols = await get(buildUrl("/page/protocols", { rules: ladder.rules }));
  return protocols.filter(({ takesOpening }) => takesOpening || !ladder.hasOpenings).map(({ name }) => name);
}

export class JoinCommand {
  #typed = { bot: "", program: "", protocol: "" };
  /** @type {string[]} */
  #protocols = [];
  // What the protocols were loaded for. A reload of the server's config can change a ladder.
  #loadedFor = "";

  /** @param {Session} session @param {RulesInfo[]} allRules */
  constructor(session, allRules) {
    this.session = session;
    this.allRules = allRules;
  }

  /** @param {Ladder} ladder */
  async #loadProtocols(ladder) {
    const wanted = `${ladder.rules} ${ladder.hasOpenings}`;
    if (wanted === this.#loadedFor) return;
    this.#loadedFor = wanted;
    const protocols = protocolsFor(ladder, rulesOf(this.allRules, ladder.rules));
    this.#protocols = await protocols.catch(() => [UNIVERSAL_PROTOCOL]);
    this.#typed.protocol = this.#protocols[0];
    redraw();
  }

  /** @param {Ladder} ladder */
  #command({ name, rules }) {
    const { bot, program, protocol } = this.#typed;
    const lines = [
      "referee connect",
      option("server", serverAddress(this.session)),
      option("name", this.session.team ?? (bot.trim() || DEFAULT_NAME)),
      option("ladder", name),
      `${option("rules", rules)} ${option("protocol", protocol)}`,
      // This is already in the shell's syntax, and is the reader's own.
      `-- ${program.trim() || DEFAULT_PROGRAM}`,
    ];
    return lines.join(" \\\n  ");
  }

  /** @type {(ladder: Ladder) => Child} */
  view(ladder) {
    this.#loadProtocols(ladder);
    if (ladder.hasEnded || this.#protocols.length === 0) return false;
    const typed = this.#typed;
    const { hasKeys, team } = this.session;
    const protocols = this.#protocols.map((name) => h("option", { value: name }, PROTOCOL_NAMES[name] ?? name));
    const verbatim = { autocapitalize: "off", spellcheck: "false" };
    const name = boundControl("input", typed, "bot", { ...verbatim, placeholder: DEFAULT_NAME });
    const program = boundControl("input", typed, "program", { ...verbatim, placeholder: DEFAULT_PROGRAM });
    return card(
      "join",
      cardHead("Join this ladder"),
      h(
        "div",
        { class: "stacked" },
        !team && field(hasKeys ? "Your team's name" : "Your bot's name", name),
        field("The command that starts your bot", program),
        field("It speaks", boundControl("select", typed, "protocol", {}, protocols)),
      ),
      h(
        "p",
        {},
        hasKeys ? ["Set ", h("code", {}, "REFEREE_API_KEY"), " to your team's API key, and leave"] : "Leave",
        " this running on any machine:",
      ),
      copyable(this.#command(ladder)),
      h(
        "p",
        {},
        h(
          "small",
          {},
          "Put ",
          h("code", {}, "--accept-challenges"),
          " after ",
          h("code", {}, "connect"),
          " to let teams challenge your bot.",
        ),
      ),
    );
  }
}
