// Checks a server's settings against what the promise of waits needs.
"use strict";

const { megabytes, note, ok, risky, warning } = require("./verdicts.js");

/**
 * @import { Send } from "../connection.js"
 * @import { Verdict } from "./verdicts.js"
 */

/** The share of `maxmemory` from which a server counts as nearly full. */
const NEARLY = 0.85;
const WITHOUT_AOF = "Where the host has no append-only file, as on ElastiCache, keep a replica in another zone.";
const MIN_REPLICAS =
  "A queue on node-redis or ioredis waits for one replica by default. Set minReplicas to all that can be promoted.";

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

/** @param {string} version @param {number[]} least */
function isOlderThan(version, least) {
  const differences = least.map((part, at) => Number(version.split(".")[at]) - part);
  return (differences.find(Boolean) ?? 0) < 0;
}

/** @type {Record<string, (send: Send) => Promise<Verdict>>} */
const SERVER_CHECKS = {
  async version(send) {
    const field = await info(send, "server");
    const version = field("redis_version");
    if (!isOlderThan(version, [6, 2])) return ok(`Redis ${version}, or a server compatible with it`);
    return risky(`Redis ${version}`, "Waits are not supported on it.", "Upgrade to Redis 6.2 or later, or to Valkey.");
  },

  async memory(send) {
    const field = await info(send, "memory");
    const [used, limit] = [Number(field("used_memory")), Number(field("maxmemory"))];
    const found = limit > 0 ? `${megabytes(used)} of ${megabytes(limit)}` : `${megabytes(used)}, with no limit`;
    if (limit === 0 || used < NEARLY * limit) return ok(found);
    const cure = "erase --status done frees the contents of finished waits; or raise maxmemory.";
    return warning(found, "At maxmemory, Redis refuses parks and signals.", cure);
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
    const cure = `appendonly yes, and appendfsync always. ${WITHOUT_AOF}`;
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
      return note(found, "Losing the disk loses every wait.", "Keep backups, or a replica (replicaof).");
    }
    const isBypassed = isOlderThan((await info(send, "server"))("redis_version"), [6, 2, 7]);
    // A hosted server may refuse CONFIG, and is the kind that fails over most often.
    const minToWrite = await setting(send, "min-replicas-to-write").catch(() => undefined);
    if (minToWrite === undefined) return note(found, "A failover can lose the last writes.", MIN_REPLICAS);
    if (minToWrite === "0") {
      return risky(
        found,
        "A master that is cut off goes on taking writes, which a failover discards.",
        `min-replicas-to-write 1${isBypassed ? ", on Redis 6.2.7 or later" : ""}. ${MIN_REPLICAS}`,
      );
    }
    if (isBypassed) {
      const risk = "Before Redis 6.2.7 scripts bypass min-replicas-to-write, so a failover can discard any write.";
      return warning(found, risk, `Upgrade to Redis 6.2.7 or later. ${MIN_REPLICAS}`);
    }
    return note(
      found,
      "A failover can lose the last writes.",
      `A low min-replicas-max-lag bounds the loss. ${MIN_REPLICAS}`,
    );
  },
};

module.exports = { SERVER_CHECKS, setting };
