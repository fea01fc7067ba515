// The commands that change a queue of waits.
"use strict";

const { userInfo } = require("node:os");
const { describeMissingQueue, findIds, findWait } = require("./finding.js");
const { ask, complain, isInteractive, print, printJson, progress } = require("./terminal.js");
const { misuse } = require("./usage.js");

/** @import { Command, Invocation } from "./main.js" */

const UNIT_MS = { "": 1, ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** As many retries as share one script. */
const RETRIES_AT_ONCE = 32;

/** In a container the user may have no name. */
function systemUser() {
  try {
    return userInfo().username || undefined;
  } catch {
    return undefined;
  }
}

/** @param {Invocation["flags"]} flags */
const noteOf = ({ by = systemUser(), reason }) => ({ by, reason });

/** @param {number} count */
const someWaits = (count) => `${count} ${count === 1 ? "wait" : "waits"}`;

/**
 * Goes on only with `--yes`, or if a person at a terminal agrees.
 * @param {Invocation["flags"]} flags
 * @param {string} plan A sentence that says what would be done.
 */
async function confirm(flags, plan) {
  if (flags.yes) return complain(plan);
  if (!isInteractive()) throw misuse(`${plan} Add --yes to go on`);
  if (!(await ask(`${plan} Go on?`))) throw new Error("Nothing changed.");
}

/** @param {string | undefined} text */
function readData(text) {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw misuse(`--data must be JSON, such as '{"amount":1200}'`);
  }
}

/** @type {Command} */
exports.signal = async (invocation) => {
  const { flags, operands, waits } = invocation;
  const [data, retainMs] = [readData(flags.data), /** @type {number | undefined} */ (flags.retain)];
  if (Number.isNaN(Number(retainMs ?? 0))) throw misuse("--retain must be a number of milliseconds");
  const waitId = flags.wait === undefined ? undefined : (await findWait(waits, flags.wait)).id;
  const missing = await describeMissingQueue(invocation);
  // A script goes on, since a signal may rightly come before the queue's first park.
  if (missing && isInteractive()) await confirm(flags, `${missing} This signal would make it.`);
  else if (missing) complain(missing);

  const [signal, correlationId] = operands;
  // The first release took an empty name, which a signal with `by` refuses.
  const by = signal && correlationId ? noteOf(flags).by : flags.by;
  const result = await waits.signal({ signal, correlationId, data, retainMs, by, ...(waitId && { waitId }) });
  const isRefused = result.duplicate || (waitId !== undefined && result.released === 0);
  if (flags.json) await printJson(result);
  else if (result.duplicate) await print("Nothing changed: this address was already signalled.");
  else if (isRefused) await print("Nothing changed: the wait does not listen on this address.");
  else await print(`Released ${result.released} in the queue "${waits.name}".`);
  return !isRefused;
};

/**
 * Changes each wait that the operands name. Gives whether all changed.
 * @param {Invocation} invocation
 * @param {(id: string) => Promise<string | false>} change Gives the word for what it did, if it did.
 * @param {string} rule
 */
async function changeEach(invocation, change, rule) {
  const ids = await findIds(invocation);
  let haveAllChanged = true;
  for (const id of ids) {
    const done = await change(id);
    haveAllChanged &&= done !== false;
    if (invocation.flags.json) await printJson({ id, changed: done !== false });
    else await print(done ? `${done} ${id}.` : `Nothing changed${ids.length > 1 ? ` in ${id}` : ""}: ${rule}.`);
  }
  return haveAllChanged;
}

/** @type {Command} */
exports.cancel = (invocation) => {
  const { flags, waits } = invocation;
  /** @param {string} id */
  async function cancel(id) {
    if (!(await waits.cancel(id, { ...noteOf(flags), interrupt: flags.interrupt }))) return false;
    return flags.interrupt && (await waits.get(id))?.interrupted ? "Interrupted" : "Cancelled";
  }
  const rule = flags.interrupt
    ? "the wait has ended, or was interrupted before"
    : "only a waiting, ready or dead wait can be cancelled, or with --interrupt a running one";
  return changeEach(invocation, cancel, rule);
};

/** A listing leaves out the waits that die after it began, so each is retried once. @type {Command} */
async function retryAllDead({ flags, waits }) {
  const { dead } = await waits.stats();
  if (dead > 0) await confirm(flags, `This retries ${someWaits(dead)} in the queue "${waits.name}".`);
  const meter = progress("Retried", dead);
  let [retried, cursor] = [0, /** @type {string | undefined} */ (undefined)];
  while (dead > 0) {
    const page = await waits.page({ status: "dead", limit: RETRIES_AT_ONCE, cursor });
    retried += (await Promise.all(page.waits.map(({ id }) => waits.retry(id, noteOf(flags))))).filter(Boolean).length;
    meter.show(retried);
    if (page.cursor === null) break;
    cursor = page.cursor;
  }
  meter.end();
  await (flags.json ? printJson({ retried }) : print(`Retrying ${someWaits(retried)}.`));
  return retried > 0;
}

/** @type {Command} */
exports.retry = (invocation) => {
  const { flags, waits } = invocation;
  if (flags.status === "dead") return retryAllDead(invocation);
  if (flags.status !== undefined) throw misuse("retry takes only --status dead");
  const retry = async (/** @type {string} */ id) => (await waits.retry(id, noteOf(flags))) && "Retrying";
  return changeEach(invocation, retry, "only a dead wait can be retried");
};

/** @param {Invocation["flags"]} flags */
function readExpiry({ timeout, deadline }) {
  if ((timeout === undefined) === (deadline === undefined)) throw misuse("reschedule takes --timeout or --deadline");
  if (deadline !== undefined) return { deadline };
  const [, amount, unit] = /^\s*(\d+(?:\.\d+)?) ?(ms|s|m|h|d|)\s*$/.exec(`${timeout}`) ?? [];
  if (amount === undefined) throw misuse("--timeout must be milliseconds, or a time such as 90s, 15m, 2h or 3d");
  return { timeoutMs: Number(amount) * UNIT_MS[/** @type {keyof typeof UNIT_MS} */ (unit)] };
}

/** @type {Command} */
exports.reschedule = (invocation) => {
  const { flags, waits } = invocation;
  const expiry = readExpiry(flags);
  const move = async (/** @type {string} */ id) => (await waits.reschedule(id, expiry, noteOf(flags))) && "Rescheduled";
  return changeEach(invocation, move, "only a wait that is undecided and not past its deadline can be rescheduled");
};

/** @param {"pause" | "unpause"} call @param {string} done @param {string} already @returns {Command} */
const pausing = (call, done, already) => async (invocation) => {
  const { flags, waits } = invocation;
  // Someone who pauses the wrong queue believes that the right one has stopped.
  const missing = await describeMissingQueue(invocation);
  if (missing && !flags.yes) throw new Error(`${missing} With --yes, ${call} goes on all the same.`);
  const changed = await waits[call]();
  if (flags.json) await printJson({ changed });
  else await print(changed ? `${done} the queue "${waits.name}".` : `Nothing changed: the queue is ${already}.`);
  return changed;
};

exports.pause = pausing("pause", "Paused", "paused already");
exports.unpause = pausing("unpause", "Unpaused", "not paused");
exports.confirm = confirm;
exports.noteOf = noteOf;
exports.someWaits = someWaits;
