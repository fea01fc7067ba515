#!/usr/bin/env node
// The operator's command: reads the command line, runs one command, and turns its end into an exit code.
"use strict";

const { parseArgs } = require("node:util");
const { version } = require("../package.json");
const { messageOf } = require("../lib/errors.js");
const { createWaits } = require("../lib/waits/index.js");
const { connect, hasReplica, withoutPassword } = require("./connection.js");
const { serveConsole } = require("./console.js");
const { doctor } = require("./doctor/index.js");
const { erase } = require("./erase.js");
const { exportFeed } = require("./export.js");
const { retentionOf } = require("./finding.js");
const { parked } = require("./parked.js");
const { readKeys } = require("./keys.js");
const { complain, print } = require("./terminal.js");
const { HELP, isMisuse, misuse } = require("./usage.js");
const reading = require("./reading.js");
const steering = require("./steering.js");

/**
 * @typedef {ReturnType<typeof parse>["flags"]} Flags
 * @typedef {object} Invocation
 * @property {Flags} flags
 * @property {string[]} operands
 * @property {string[]} names Each `--name`. Only the console takes more than the last.
 * @property {import("./connection.js").Connection} connection
 * @property {import("../lib/waits/index.js").WaitsOptions & { rk(raw: string): string }} options The library's.
 * @property {import("../lib/waits/index.js").WaitQueue} waits The queue that `--name` gives.
 * @typedef {(invocation: Invocation) => Promise<boolean>} Command Gives `false` for a finding or a refusal.
 */

const TEXT = /** @type {const} */ ({ type: "string" });
const SWITCH = /** @type {const} */ ({ type: "boolean" });
const COMMON = {
  url: TEXT,
  name: { ...TEXT, multiple: /** @type {const} */ (true) },
  prefix: TEXT,
  cluster: SWITCH,
  "min-replicas": TEXT,
  json: SWITCH,
  version: SWITCH,
};
const PARTICULAR = {
  session: TEXT,
  status: TEXT,
  signal: TEXT,
  correlation: TEXT,
  key: TEXT,
  approver: TEXT,
  "ended-before": TEXT,
  data: TEXT,
  retain: TEXT,
  wait: TEXT,
  timeout: TEXT,
  deadline: TEXT,
  port: TEXT,
  "cursor-file": TEXT,
  interrupt: SWITCH,
  by: TEXT,
  reason: TEXT,
  yes: { ...SWITCH, short: "y" },
};
const FILTERS = ["session", "status", "signal", "correlation"];
const NOTE = ["by", "reason", "yes"];

/** With `takesIds`, a command checks its own operands.
 * @type {Record<string, { run: Command, operands?: string[], takesIds?: true, flags?: string[] }>} */
const COMMANDS = {
  stats: { run: reading.stats },
  list: { run: reading.list, flags: [...FILTERS, "key", "approver"] },
  show: { run: reading.show, operands: ["ID"] },
  signal: {
    run: steering.signal,
    operands: ["NAME", "CORRELATION_ID"],
    flags: ["data", "retain", "wait", "by", "yes"],
  },
  cancel: { run: steering.cancel, takesIds: true, flags: ["interrupt", ...NOTE] },
  retry: { run: steering.retry, takesIds: true, flags: ["status", ...NOTE] },
  reschedule: { run: steering.reschedule, takesIds: true, flags: ["timeout", "deadline", ...NOTE] },
  pause: { run: steering.pause, flags: ["yes"] },
  unpause: { run: steering.unpause, flags: ["yes"] },
  erase: { run: erase, takesIds: true, flags: [...FILTERS, "ended-before", ...NOTE] },
  console: { run: serveConsole, flags: ["port", "by"] },
  export: { run: exportFeed, flags: ["cursor-file"] },
  parked: { run: parked },
  doctor: { run: doctor },
};

function parse() {
  const options = { ...COMMON, ...PARTICULAR, help: { ...SWITCH, short: "h" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  return {
    flags: { ...values, name: values.name?.at(-1) },
    names: [...new Set(values.name ?? ["default"])],
    positionals,
  };
}

/** @param {string | undefined} name @param {string[]} operands @param {Flags} flags */
function choose(name, operands, flags) {
  if (name === undefined || !Object.hasOwn(COMMANDS, name)) {
    const problem = name === undefined ? "Give a command" : `There is no command "${name}"`;
    throw misuse(`${problem}: ${Object.keys(COMMANDS).join(", ")}`);
  }
  const { run, operands: wanted = [], takesIds, flags: allowed = [] } = COMMANDS[name];
  if (!takesIds && operands.length !== wanted.length)
    throw misuse(`${name} takes ${wanted.join(" ") || "no operands"}`);
  if (takesIds && operands.length > 0 === FILTERS.some((filter) => filter in flags)) {
    throw misuse(`${name} takes ID...${allowed.includes("status") ? " or a filter, and not both" : ""}`);
  }
  const stray = Object.keys(flags).find((flag) => flag in PARTICULAR && !allowed.includes(flag));
  if (stray) throw misuse(`${name} does not take --${stray}`);
  return run;
}

async function main() {
  let url;
  try {
    const { flags, names, positionals } = parse();
    const [name, ...operands] = positionals;
    if (flags.help || flags.version || name === "help") {
      for (const line of flags.version ? [version] : HELP.split("\n")) await print(line);
      return 0;
    }
    url = (flags.url ?? process.env.REDIS_URL)?.trim();
    const run = choose(name, operands, flags);
    const [sealKeys, encryptionKeys] = ["ADJUDICATE_SEAL_KEYS", "ADJUDICATE_ENCRYPTION_KEYS"].map(readKeys);
    const connection = await connect(url, flags.cluster ?? false, name === "console");
    const rk = (/** @type {string} */ raw) => (flags.prefix ?? "") + raw;
    // The library reads a number that is given as a string.
    const minReplicas = /** @type {any} */ (flags["min-replicas"]);
    const redis = minReplicas === undefined && !(await hasReplica(connection)) ? connection.redis : connection.client;
    const options = { redis, name: flags.name, rk, sealKeys, encryptionKeys, minReplicas };
    const retentionMs = await retentionOf({ connection, options, waits: createWaits(options) });
    const waits = createWaits({ ...options, retentionMs });
    return (await run({ flags, operands, names, connection, options, waits })) ? 0 : 1;
  } catch (error) {
    complain(withoutPassword(explain(error), url));
    return isMisuse(error) ? 2 : 1;
  }
}

/** @type {Record<string, string>} */
const FLAG_OF = { timeoutMs: "timeout", endedBefore: "ended-before", minReplicas: "min-replicas" };

/** The error, in the command's terms. @param {any} error */
function explain(error) {
  const message = messageOf(error)
    .replaceAll("\n", " ")
    .replace(/\. To specify a positional.*/, "")
    .replace("this process's ", "")
    .replace("encryptionKeys", "ADJUDICATE_ENCRYPTION_KEYS")
    .replace("sealKeys", "ADJUDICATE_SEAL_KEYS")
    .replace(
      /^(timeoutMs|deadline|endedBefore|minReplicas|by|reason) (?=must)/,
      (_, field) => `--${FLAG_OF[field] ?? field} `,
    )
    .replace("a valid Date, or an ISO string", "an ISO time");
  if (message.startsWith("MOVED ")) return "The server is part of a cluster: add --cluster";
  return isMisuse(error) ? `${message.replace(/\.$/, "")}. See --help.` : message;
}

// Exiting closes the connections, even to a server that has stopped answering.
void main().then((code) => process.stdout.write("", () => process.exit(code)));
