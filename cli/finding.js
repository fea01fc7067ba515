// Finds the waits and the queue that a command line names.
"use strict";

const { scan } = require("./connection.js");
const { misuse } = require("./usage.js");

/** @import { Invocation } from "./main.js" */

/** As many digits as `list` shows. With fewer, a slip of the finger could change another customer's wait. */
const SHORT_ID = 8;
/** The search for other queues is a courtesy, so on a large server it is cut short. */
const SEARCH_MS = 2000;
const MOST_QUEUES = 10;

/**
 * The one wait whose id starts with `operand`.
 * @param {Invocation} invocation
 * @param {string} operand
 */
async function findWait(invocation, operand, leastDigits = SHORT_ID) {
  const { waits } = invocation;
  const start = operand.trim().toLowerCase();
  if (!/^[\da-f]{1,32}$/.test(start) || start.length < leastDigits) {
    throw misuse(`ID must be ${leastDigits} to 32 hex digits`);
  }
  const [wait, other] = (await waits.page({ idPrefix: start, limit: 2, brief: true })).waits;
  if (!wait) {
    const missing = await describeMissingQueue(invocation);
    throw new Error(
      `The queue "${waits.name}" has no wait whose id starts with ${start}${missing ? `. ${missing}` : ""}`,
    );
  }
  if (other) throw new Error(`Several ids start with ${start}, among them ${wait.id} and ${other.id}`);
  return wait;
}

/** All are found before any is changed, so that a typing mistake changes nothing. @param {Invocation} invocation */
async function findIds(invocation) {
  const ids = new Set();
  for (const operand of invocation.operands) ids.add((await findWait(invocation, operand)).id);
  return /** @type {string[]} */ ([...ids]);
}

/** @param {Pick<Invocation, "options" | "waits">} invocation */
const recordsKey = ({ options, waits }) => options.rk(`waits:{${waits.name}}:records`);

/** The options that would name each queue on the server. @param {Invocation["connection"]} connection */
async function otherQueues(connection) {
  const [found, endsAt] = [new Set(), performance.now() + SEARCH_MS];
  for await (const keys of scan(connection, "*waits:{*}:records", "5000")) {
    for (const [, prefix, name] of keys.map((key) => /^(.*)waits:\{(.*)\}:records$/s.exec(key) ?? [])) {
      found.add(`--name ${name}${prefix ? ` --prefix ${JSON.stringify(prefix)}` : ""}`);
    }
    if (found.size >= MOST_QUEUES || performance.now() > endsAt) break;
  }
  return [...found].slice(0, MOST_QUEUES).sort();
}

/**
 * If the queue has never been written to, a message that says so and names the queues that have. Otherwise `undefined`.
 * @param {Invocation} invocation
 */
async function describeMissingQueue(invocation) {
  const { connection, flags, waits } = invocation;
  // Waits use HSTRLEN themselves, so the narrowest ACL allows it.
  if ((await connection.send("HSTRLEN", recordsKey(invocation), "format")) > 0) return undefined;
  const others = await otherQueues(connection).catch(() => []);
  const place = flags.prefix ? `under the prefix ${JSON.stringify(flags.prefix)}` : "without a prefix";
  const found = others.length > 0 ? `Found: ${others.join("; ")}` : "No other queue was found";
  return `There is no queue "${waits.name}" ${place}. ${found}.`;
}

/**
 * The application's `retentionMs`, so that what the command ends is kept as long. A command that needs the queue reports
 * any error for itself.
 * @param {Pick<Invocation, "connection" | "options" | "waits">} invocation
 */
async function retentionOf(invocation) {
  const state = invocation.connection.send("HGET", recordsKey(invocation), "state").then((json) => JSON.parse(json));
  return (await state.catch(() => undefined))?.[16] || undefined;
}

module.exports = { retentionOf, SHORT_ID, describeMissingQueue, findIds, findWait, recordsKey };
