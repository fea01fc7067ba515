// Checks a queue: that its scripts may run, that its workers keep up, and that a cluster could move it.
"use strict";

const { REFUSES_WAIT } = require("../../lib/clients/replicas.js");
const { messageOf } = require("../../lib/errors.js");
const { describeMissingQueue, recordsKey } = require("../finding.js");
const { duration } = require("../terminal.js");
const { keys } = require("./lost-keys.js");
const { setting } = require("./server.js");
const { megabytes, note, ok, risky, warning } = require("./verdicts.js");

/**
 * @import { Invocation } from "../main.js"
 * @import { Verdict } from "./verdicts.js"
 */

/** Ten leases of the default length. */
const HUNG_MS = 300_000;
/** The command cannot know the application's `leaseMs`, so it mentions a much shorter run too. */
const LONG_RUN_MS = 1000;
/** Redis's default `proto-max-bulk-len`. A key moves between a cluster's nodes as one string. */
const LONGEST_STRING = 512 * 2 ** 20;

/** Each command that waits need, with arguments that change nothing on a key that does not exist. */
const NEEDED = [
  ...["GET", "ZCARD"].map((name) => [name]),
  ...["HGET", "HMGET", "HDEL", "HSTRLEN", "ZREM", "ZSCORE", "ZMSCORE"].map((name) => [name, "a"]),
  ...["ZCOUNT", "ZRANGE", "ZRANGEBYSCORE"].map((name) => [name, "0", "0"]),
  ...["ZLEXCOUNT", "ZRANGEBYLEX"].map((name) => [name, "-", "-"]),
  ["SET", "a", "XX"],
  ["ZADD", "XX", "0", "a"],
  // The odd number of arguments is refused, but only after the ACL has been asked.
  ["HSET", "a", "a", "a"],
];
/** Gives the error of each command, or "". */
const PROBE = `
local errors = {}
local function try(...)
  local reply = redis.pcall(...)
  errors[#errors + 1] = type(reply) == 'table' and reply.err or ''
end
try('TIME')
${NEEDED.map(([name, ...rest]) => `try('${name}', KEYS[1]${rest.map((word) => `, '${word}'`).join("")})`).join("\n")}
return errors`;
const DENIED = /NOPERM|ACL failure|can't run this command|can't access|unknown (redis )?command/i;

/** It names a key, because serverless hosts refuse a script without one. @param {Invocation} invocation */
async function scripting({ connection: { redis }, options: { rk }, waits }) {
  const risk = "Waits cannot run, and park and resume can lose a race.";
  const options = { keys: [rk(`waits:{${waits.name}}:receipt:doctor`)], arguments: [] };
  try {
    const errors = /** @type {string[]} */ (await redis.eval(PROBE, options));
    await redis
      .evalSha("0".repeat(40), options)
      .catch((error) => messageOf(error).startsWith("NOSCRIPT") || Promise.reject(error));
    const denied = ["TIME", ...NEEDED.map(([name]) => name)].filter((_, at) => DENIED.test(errors[at]));
    if (denied.length === 0) return ok("allowed");
    const cure = `ACL SETUSER <user> ${denied.map((name) => `+${name.toLowerCase()}`).join(" ")}`;
    return risky(`scripts may not use ${denied.join(", ")}`, "Waits cannot run.", cure);
  } catch (error) {
    if (!DENIED.test(messageOf(error))) throw error;
    // An application that only parks and resumes has no need of these keys.
    if (/^NOPERM .*to access (a|the|one of the) .*keys?\b/.test(messageOf(error))) {
      return warning("the keys of waits are refused", "Waits cannot run.", `ACL SETUSER <user> ~${rk("waits:*")}`);
    }
    return risky("refused", risk, `ACL SETUSER <user> +eval +evalsha ~${rk("waits:*")}`);
  }
}

/** Whether a queue can check its server for itself. @param {Invocation} invocation */
async function safeguards({ connection: { redis, masters }, options: { rk }, waits }) {
  const options = { keys: [rk(`waits:{${waits.name}}:receipt:doctor`)], arguments: [] };
  const hasInfo = (await redis.eval("return type(redis.pcall('INFO', 'memory'))", options)) === "string";
  if (!hasInfo) {
    const risk = "A queue cannot see an eviction policy or a replica, so it refuses no park and waits for no replica.";
    return warning("scripts may not use INFO", risk, "ACL SETUSER <user> +info, or pass minReplicas yourself.");
  }
  const hasWait = await masters[0].send("WAIT", "0", "1").then(
    () => true,
    (error) => !REFUSES_WAIT.test(messageOf(error)),
  );
  if (hasWait) return ok("INFO and WAIT are allowed");
  return warning("WAIT is refused", "A failover can lose the last calls.", "ACL SETUSER <user> +wait");
}

/** @param {Invocation} invocation */
async function overdue(invocation) {
  const { overdue: count, oldestDueMs, paused } = await invocation.waits.health();
  const missing = await describeMissingQueue(invocation);
  if (missing) return note(missing);
  if (count === 0) return ok("none");
  const found = `${count} that no worker has taken, for up to ${duration(oldestDueMs)}`;
  const cure = paused ? "Unpause the queue." : "Run work() or drain() on this queue, or raise concurrency.";
  return risky(found, "Their handlers have not run.", cure);
}

/** @param {Invocation} invocation */
async function paused({ waits }) {
  return (await waits.health()).paused ? risky("the queue is paused", "No handler starts.", "Run unpause.") : ok("no");
}

/** @param {Invocation} invocation */
async function handlers({ waits }) {
  const { longestRunningMs } = await waits.health();
  if (longestRunningMs < LONG_RUN_MS) return ok("none has run for long");
  return (longestRunningMs < HUNG_MS ? note : warning)(
    `one has been running for ${duration(longestRunningMs)}`,
    "If it is hung, its worker renews its lease for ever.",
    "Set handlerTimeoutMs. For this one, list --status running, and cancel --interrupt.",
  );
}

/** @param {Invocation} invocation */
async function size(invocation) {
  /** @param {import("../connection.js").Master} master */
  const sizeOn = ({ send }) =>
    send("MEMORY", "USAGE", recordsKey(invocation), "SAMPLES", "1000").catch((error) =>
      /^(MOVED|ASK) /.test(messageOf(error)) ? 0 : Promise.reject(error),
    );
  const { masters } = invocation.connection;
  const bytes = Math.max(...(await Promise.all(masters.map(sizeOn))).map(Number));
  const limit = await setting(masters[0].send, "proto-max-bulk-len").then(Number, () => LONGEST_STRING);
  const found = `its records take ${megabytes(bytes)}`;
  if (bytes < 0.75 * limit) return ok(found);
  const risk = `Past ${megabytes(limit)} its slot cannot move to another node, and a resharding leaves the queue down.`;
  return warning(found, risk, "erase --status done, or spread the waits over several queues.");
}

/**
 * @param {Invocation} invocation
 * @returns {Record<string, (invocation: Invocation) => Promise<Verdict>>}
 */
exports.queueChecks = ({ flags }) => ({
  overdue,
  paused,
  handlers,
  keys,
  scripting,
  safeguards,
  ...(flags.cluster && { size }),
});
