#!/usr/bin/env node
// The operator's command: reads the command line, runs one command, and turns its end into an exit code.
"use strict";

const { parseArgs } = require("node:util");
const { version } = require("../package.json");
const { messageOf } = require("../lib/errors.js");
const { connect, withoutPassword } = require("./connection.js");
const { doctor } = require("./doctor.js");
const { parked } = require("./parked.js");
const { readSealKeys } = require("./seal-keys.js");
const { complain, print } = require("./terminal.js");
const { HELP, isMisuse, misuse } = require("./usage.js");
const waits = require("./waits.js");

/**
 * @typedef {ReturnType<typeof parse>["values"]} Flags
 * @typedef {object} Invocation
 * @property {Flags} flags
 * @property {string[]} operands
 * @property {import("./connection.js").Connection} connection
 * @property {import("../lib/waits/index.js").WaitsOptions & { rk(raw: string): string }} options The library's.
 * @typedef {(invocation: Invocation) => Promise<boolean>} Command Gives `false` for a finding or a refusal.
 */

const TEXT = /** @type {const} */ ({ type: "string" });
const SWITCH = /** @type {const} */ ({ type: "boolean" });
const COMMON = { url: TEXT, name: TEXT, prefix: TEXT, cluster: SWITCH, json: SWITCH, version: SWITCH };
const PARTICULAR = { session: TEXT, status: TEXT, signal: TEXT, correlation: TEXT, data: TEXT, retain: TEXT };

/** @type {Record<string, { run: Command, operands?: string[], flags?: string[] }>} */
const COMMANDS = {
  stats: { run: waits.stats },
  list: { run: waits.list, flags: ["session", "status", "signal", "correlation"] },
  show: { run: waits.show, operands: ["ID"] },
  signal: { run: waits.signal, operands: ["NAME", "CORRELATION_ID"], flags: ["data", "retain"] },
  cancel: { run: waits.cancel, operands: ["ID"] },
  retry: { run: waits.retry, operands: ["ID"] },
  parked: { run: parked },
  doctor: { run: doctor },
};

function parse() {
  return parseArgs({ options: { ...COMMON, ...PARTICULAR, help: { ...SWITCH, short: "h" } }, allowPositionals: true });
}

/** @param {string | undefined} name @param {string[]} operands @param {Flags} flags */
function choose(name, operands, flags) {
  if (name === undefined || !Object.hasOwn(COMMANDS, name)) {
    const problem = name === undefined ? "Give a command" : `There is no command "${name}"`;
    throw misuse(`${problem}: ${Object.keys(COMMANDS).join(", ")}`);
  }
  const { run, operands: wanted = [], flags: allowed = [] } = COMMANDS[name];
  if (operands.length !== wanted.length) throw misuse(`${name} takes ${wanted.join(" ") || "no operands"}`);
  const stray = Object.keys(flags).find((flag) => flag in PARTICULAR && !allowed.includes(flag));
  if (stray) throw misuse(`${name} does not take --${stray}`);
  return run;
}

async function main() {
  let url;
  try {
    const { values: flags, positionals } = parse();
    const [name, ...operands] = positionals;
    if (flags.help || flags.version || name === "help") {
      for (const line of flags.version ? [version] : HELP.split("\n")) await print(line);
      return 0;
    }
    url = (flags.url ?? process.env.REDIS_URL)?.trim();
    const run = choose(name, operands, flags);
    const sealKeys = readSealKeys(process.env.ADJUDICATE_SEAL_KEYS);
    const connection = await connect(url, flags.cluster ?? false);
    const rk = (/** @type {string} */ raw) => (flags.prefix ?? "") + raw;
    const options = { redis: connection.redis, name: flags.name, rk, sealKeys };
    return (await run({ flags, operands, connection, options })) ? 0 : 1;
  } catch (error) {
    complain(withoutPassword(explain(error), url));
    return isMisuse(error) ? 2 : 1;
  }
}

/** The error, in the command's terms. @param {any} error */
function explain(error) {
  const message = messageOf(error)
    .replaceAll("\n", " ")
    .replace(/\. To specify a positional.*/, "")
    .replace("sealKeys", "ADJUDICATE_SEAL_KEYS");
  if (message.startsWith("MOVED ")) return "The server is part of a cluster: add --cluster";
  return isMisuse(error) ? `${message.replace(/\.$/, "")}. See --help.` : message;
}

// Exiting closes the connections, even to a server that has stopped answering.
void main().then((code) => process.stdout.write("", () => process.exit(code)));
