// The commands that change a queue of waits.
"use strict";

const { userInfo } = require("node:os");
const { describeMissingQueue, findIds, findWait } = require("./finding.js");
const { ask, complain, isInteractive, print, printJson, withProgress } = require("./terminal.js");
const { misuse } = require("./usage.js");

/** @import { Command, Invocation } from "./main.js" */

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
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
  const waitId = flags.wait === undefined ? undefined : (await findWait(invocation, flags.wait)).id;
  const missing = await describeMissingQueue(invocation);
  if (missing) await confirm(flags, `${missing} This signal would make it.`);

  const [signal, correlationId] = operands;
  const { by } = noteOf(flags);
  const result = await waits.signal({ signal, correlationId, data, retainMs, by, ...(waitId && { waitId }) });
  const isRefused = result.duplicate || (waitId !== undefined && result.released === 0);
  if (flags.json) await printJson(result);
  else if (result.duplicate) await print("Nothing changed: this address was already signalled.");
  else if (isRefused) await print("Nothing changed: the wait does not listen on this address.");
  else await print(`Released ${result.released} in the queue "${waits.name}".`);
  return !isRefused;
};

/**
 * Gives whether all changed.
 * @param {Invocation["flags"]} flags
 * @param {string[]} ids
 * @param {(id: string) => Promise<string | false>} change Gives the word for what it did, if it did.
 * @param {string} rule
 */
async function changeEach(flags, ids, change, rule) {
  let haveAllChanged = true;
  for (const id of ids) {
    const done = await change(id);
    haveAllChanged &&= done !== false;
    if (flags.json) await printJson({ id, changed: done !== false });
    else await print(done ? `${done} ${id}.` : `Nothing changed${ids.length > 1 ? ` in ${id}` : ""}: ${rule}.`);
  }
  return haveAllChanged;
}

/** @type {Command} */
exports.cancel = async (invocation) => {
  const { flags, waits } = invocation;
  const ids = await findIds(invocation);
  // Scripts rely on a plain `cancel ID` that asks nothing.
  if (ids.length > 1 || flags.interrupt) {
    const reach = `${someWaits(ids.length)} in the queue "${waits.name}"${flags.interrupt ? ", even if running" : ""}`;
    await confirm(flags, `This cancels ${reach}. It cannot be undone.`);
  }
  /** @param {string} id */
  async function cancel(id) {
    if (!(await waits.cancel(id, { ...noteOf(flags), interrupt: flags.interrupt }))) return false;
    return flags.interrupt && (await waits.get(id))?.interrupted ? "Interrupted" : "Cancelled";
  }
  const rule = flags.interrupt
    ? "the wait has ended, or was interrupted before"
    : "only a waiting, ready or dead wait can be cancelled, or with --interrupt a running one";
  return changeEach(flags, ids, cancel, rule);
};

/** A listing leaves out the waits that die after it began, so each is retried once. @type {Command} */
async function retryAllDead(invocation) {
  const { flags, waits } = invocation;
  /** @param {string} [cursor] */
  const pageAt = (cursor) => waits.page({ status: "dead", limit: RETRIES_AT_ONCE, cursor, brief: true });
  // The listing begins before the question, so that a yes covers no wait that died while the person was deciding.
  let page = await pageAt();
  let retried = 0;
  if (page.waits.length > 0 || page.cursor !== null) {
    const { dead } = await waits.stats();
    await confirm(flags, `This retries ${someWaits(dead)} in the queue "${waits.name}".`);
    await withProgress("Retried", dead, async (show) => {
      for (;;) {
        const changes = await Promise.all(page.waits.map(({ id }) => waits.retry(id, noteOf(flags))));
        show((retried += changes.filter(Boolean).length));
        if (page.cursor === null) return;
        page = await pageAt(page.cursor);
      }
    });
  } else {
    const missing = await describeMissingQueue(invocation);
    if (missing) throw new Error(missing);
  }
  if (flags.json) await printJson({ retried });
  else await print(retried > 0 ? `Retrying ${someWaits(retried)}.` : "Nothing changed: no wait is dead.");
  return retried > 0;
}

/** @type {Command} */
exports.retry = async (invocation) => {
  const { flags, waits } = invocation;
  if (flags.status === "dead") return retryAllDead(invocation);
  if (flags.status !== undefined) throw misuse("retry takes only --status dead");
  const retry = async (/** @type {string} */ id) => (await waits.retry(id, noteOf(flags))) && "Retrying";
  return changeEach(flags, await findIds(invocation), retry, "only a dead wait can be retried");
};

/** @param {Invocation["flags"]} flags */
function readExpiry({ timeout, deadline }) {
  if ((timeout === undefined) === (deadline === undefined)) throw misuse("reschedule takes --timeout or --deadline");
  if (deadline !== undefined) return { deadline };
  // A bare "30" may mean minutes, and read as milliseconds it would time the wait out for good.
  const [, amount, unit] = /^\s*(\d+(?:\.\d+)?) ?(ms|s|m|h|d)\s*$/.exec(`${timeout}`) ?? [];
  if (amount === undefined) throw misuse("--timeout must be a time with its unit, such as 500ms, 90s, 15m, 2h or 3d");
  return { timeoutMs: Number(amount) * UNIT_MS[/** @type {keyof typeof UNIT_MS} */ (unit)] };
}

/** @type {Command} */
exports.reschedule = async (invocation) => {
  const { flags, waits } = invocation;
  const expiry = readExpiry(flags);
  const ids = await findIds(invocation);
  if (Date.parse(expiry.deadline ?? "") <= Date.now()) {
    await confirm(flags, `That deadline has passed, so this times out ${someWaits(ids.length)}. It cannot be undone.`);
  }
  const move = async (/** @type {string} */ id) => (await waits.reschedule(id, expiry, noteOf(flags))) && "Rescheduled";
  return changeEach(flags, ids, move, "only a wait that is undecided and not past its deadline can be rescheduled");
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
