// The commands on a queue of waits.
"use strict";

const { createWaits } = require("../lib/waits/index.js");
const { duration, print, printJson, streamedTable } = require("./terminal.js");
const { misuse } = require("./usage.js");

/**
 * @import { Command, Invocation } from "./main.js"
 * @import { WaitFilter } from "../lib/waits/index.js"
 */

/** As many digits as `list` shows. With fewer, a slip of the finger could change another customer's wait. */
const SHORT_ID = 8;

/** The one wait whose id starts with the operand. @param {Invocation} invocation @param {number} leastDigits */
async function findWait({ operands, options }, leastDigits) {
  const start = operands[0].trim().toLowerCase();
  if (!/^[\da-f]{1,32}$/.test(start) || start.length < leastDigits) {
    throw misuse(`ID must be ${leastDigits} to 32 hex digits`);
  }
  const waits = createWaits(options);
  const [wait, other] = (await waits.page({ idPrefix: start, limit: 2 })).waits;
  if (other) throw new Error(`Several ids start with ${start}, among them ${wait.id} and ${other.id}`);
  if (!wait) throw new Error(`The queue "${waits.name}" has no wait whose id starts with ${start}`);
  return wait;
}

/** @type {Command} */
exports.stats = async ({ flags, options }) => {
  const counts = await createWaits(options).stats();
  if (flags.json) return (await printJson(counts), true);
  for (const [status, count] of Object.entries(counts)) {
    await print(status.padEnd(9) + `${count}`.padStart(9), status === "dead" && count > 0 ? "red" : undefined);
  }
  return true;
};

/** @type {Command} */
exports.list = async ({ flags, options, connection }) => {
  const { session: sessionId, status, signal, correlation: correlationId } = flags;
  const addRow = streamedTable({ ID: SHORT_ID, KIND: 16, ADDRESS: 29, STATUS: 9, AGE: 4, LEFT: 4 });
  const [seconds] = /** @type {[number]} */ (await connection.masters[0].send("TIME"));
  const skew = Math.abs(seconds * 1000 - Date.now()) < 2000 ? 0 : seconds * 1000 - Date.now();
  let count = 0;
  for await (const wait of createWaits(options).list(
    /** @type {WaitFilter} */ ({ sessionId, status, signal, correlationId }),
  )) {
    count++;
    if (flags.json) {
      await printJson(wait);
      continue;
    }
    const now = Date.now() + skew;
    const [age, left] = [now - Date.parse(wait.parkedAt), Date.parse(wait.deadline) - now];
    const { kind } = wait.envelope ?? {};
    const cells = [
      wait.id.slice(0, SHORT_ID),
      typeof kind === "string" ? kind : "?",
      `${wait.signal} ${wait.correlationId}`,
    ];
    const times = [duration(age), wait.status !== "waiting" ? "-" : left > 0 ? duration(left) : "due"];
    await addRow([...cells, wait.status, ...times], wait.status === "dead" ? "red" : undefined);
  }
  if (count === 0 && !flags.json) await print(`No waits match in the queue "${createWaits(options).name}".`);
  return true;
};

/** @type {Command} */
exports.show = async (invocation) => {
  const wait = await findWait(invocation, 1);
  if (invocation.flags.json) return (await printJson(wait), true);
  for (const [field, value] of Object.entries(wait)) {
    const isPlain = typeof value === "string" && !["meta", "data", "result"].includes(field);
    const [first, ...rest] = isPlain ? [value] : JSON.stringify(value, null, 2).split("\n");
    await print(field.padEnd(15) + first);
    for (const line of rest) await print(line);
  }
  return true;
};

/** @param {string | undefined} text */
function readData(text) {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw misuse(`--data must be JSON, such as '{"amount":1200}'`);
  }
}

/** @type {Command} */
exports.signal = async ({ flags, operands: [signal, correlationId], options }) => {
  const [data, retainMs] = [readData(flags.data), /** @type {number | undefined} */ (flags.retain)];
  const result = await createWaits(options).signal({ signal, correlationId, data, retainMs });
  if (flags.json) await printJson(result);
  else if (result.duplicate) await print("Nothing changed: this address was already signalled.");
  else await print(`Released ${result.released} in the queue "${createWaits(options).name}".`);
  return !result.duplicate;
};

/** @param {"cancel" | "retry"} call @param {string} done @param {string} rule @returns {Command} */
const steering = (call, done, rule) => async (invocation) => {
  const { id } = await findWait(invocation, SHORT_ID);
  const changed = await createWaits(invocation.options)[call](id);
  if (invocation.flags.json) await printJson({ id, changed });
  else await print(changed ? `${done} ${id}.` : `Nothing changed: ${rule}.`);
  return changed;
};

exports.cancel = steering("cancel", "Cancelled", "only a waiting, ready or dead wait can be cancelled");
exports.retry = steering("retry", "Retrying", "only a dead wait can be retried");
