// Checks a server's settings and a queue's workers against what the promise of waits needs.
"use strict";

const { messageOf } = require("../lib/errors.js");
const { createWaits } = require("../lib/waits/index.js");
const { duration, print, printJson, printWrapped } = require("./terminal.js");
const { isMisuse } = require("./usage.js");

/**
 * @import { Send } from "./connection.js"
 * @typedef {object} Verdict Only a `risk` is a finding. A `note` is a trade-off that no setting removes.
 * @property {"ok" | "note" | "risk" | "unknown"} status
 * @property {string} found
 * @property {string} [risk]
 * @property {string} [cure]
 */

const COLOURS = /** @type {const} */ ({ ok: "green", note: undefined, risk: "red", unknown: "yellow" });

/** @param {string} found @returns {Verdict} */
const ok = (found) => ({ status: "ok", found });

/** @param {string} found @param {string} risk @param {string} cure @returns {Verdict} */
const risky = (found, risk, cure) => ({ status: "risk", found, risk, cure });

/** INFO comes first, since hosted servers often refuse CONFIG. @param {Send} send @param {string} section */
async function info(send, section) {
  const text = await send("INFO", section);
  /** @param {string} field */
  return (field) => new RegExp(`^${field}:(.*)$`, "m").exec(text)?.[1] ?? untold(field);
}

/** @param {Send} send @param {string} name @returns {Promise<string>} */
const setting = async (send, name) => (await send("CONFIG", "GET", name))[1] ?? untold(name);

/** @param {string} name @returns {never} */
function untold(name) {
  throw new Error(`the server does not give ${name}`);
}

/** @type {Record<string, (send: Send) => Promise<Verdict>>} */
const SERVER_CHECKS = {
  async version(send) {
    const field = await info(send, "server");
    const version = field("redis_version");
    const [major, minor] = version.split(".").map(Number);
    if (major > 6 || (major === 6 && minor >= 2)) return ok(`Redis ${version}, or a server compatible with it`);
    return risky(`Redis ${version}`, "Waits are not supported on it.", "Upgrade to Redis 6.2 or later, or to Valkey.");
  },

  async scripting(send) {
    try {
      await send("EVAL", "return 1", "0");
      await send("EVALSHA", "e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "0");
      return ok("allowed");
    } catch (error) {
      if (!/^(NOPERM|ERR unknown command)/.test(messageOf(error))) throw error;
      return risky(
        "refused",
        "Waits cannot run, and park and resume can lose a race.",
        "ACL SETUSER <user> +eval +evalsha",
      );
    }
  },

  async eviction(send) {
    const field = await info(send, "memory");
    const [policy, cure] = [field("maxmemory_policy"), "maxmemory-policy noeviction"];
    if (policy === "noeviction") return ok(policy);
    const losses = policy.startsWith("volatile")
      ? "parked intents, resume tokens and receipts"
      : "any key, even a whole queue";
    return risky(policy, `At maxmemory, Redis can drop ${losses}.`, cure);
  },

  async persistence(send) {
    const cure = "appendonly yes, and appendfsync always";
    if ((await info(send, "persistence"))("aof_enabled") !== "1") {
      return risky("no append-only file", "A crash loses all since the last snapshot, if there is one.", cure);
    }
    const sync = await setting(send, "appendfsync");
    if (sync === "always") return ok("appendfsync always");
    return risky(`appendfsync ${sync}`, "A crash can lose the last seconds of parks, signals and results.", cure);
  },

  async replicas(send) {
    const field = await info(send, "replication");
    if (field("role") !== "master")
      return risky("this is a replica", "It refuses every write.", "Use its master's URL.");
    const found = `${field("connected_slaves")} connected`;
    if (field("connected_slaves") === "0") {
      return {
        ...risky(found, "Losing the disk loses every wait.", "Keep backups, or a replica (replicaof)."),
        status: "note",
      };
    }
    if ((await setting(send, "min-replicas-to-write")) === "0") {
      return risky(
        found,
        "A master that is cut off goes on taking writes, which a failover discards.",
        "min-replicas-to-write 1",
      );
    }
    return {
      ...risky(found, "A failover can lose the last writes.", "A low min-replicas-max-lag bounds the loss."),
      status: "note",
    };
  },
};

/** @param {import("./main.js").Invocation["options"]} options */
async function checkWorkers(options) {
  const { overdue, oldestDueMs } = await createWaits(options).health();
  if (overdue === 0) return ok("none");
  const found = `${overdue} that no worker has taken, for up to ${duration(oldestDueMs)}`;
  return risky(found, "Their handlers have not run.", "Run work() or drain() on this queue, or raise concurrency.");
}

/** @type {import("./main.js").Command} */
exports.doctor = async ({ flags, connection: { masters }, options }) => {
  let isHealthy = true;
  /** @param {string} check @param {Promise<Verdict>} checking @param {string} [server] */
  async function report(check, checking, server) {
    /** @type {Verdict} */
    const verdict = await checking.catch((error) =>
      isMisuse(error) ? Promise.reject(error) : { status: "unknown", found: messageOf(error) },
    );
    const { status, found, risk, cure } = verdict;
    isHealthy &&= status !== "risk";
    if (flags.json) return printJson({ check, server, ...verdict });
    await printWrapped(status.padEnd(9) + check.padEnd(13), found, COLOURS[status]);
    if (risk) await printWrapped("Risk: ".padStart(28), risk);
    if (cure) await printWrapped("Cure: ".padStart(28), cure);
  }

  await report("overdue", checkWorkers(options));
  for (const { address, send } of masters) {
    if (masters.length > 1 && !flags.json) await print(address, "bold");
    for (const [name, check] of Object.entries(SERVER_CHECKS)) await report(name, check(send), address);
  }
  return isHealthy;
};
