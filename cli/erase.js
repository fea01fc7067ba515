// The command that deletes what users wrote in waits.
"use strict";

const { describeMissingQueue, findIds } = require("./finding.js");
const { filterOf } = require("./reading.js");
const { confirm, noteOf, someWaits } = require("./steering.js");
const { print, printJson, withProgress } = require("./terminal.js");
const { misuse } = require("./usage.js");

/**
 * @import { Command, Invocation } from "./main.js"
 * @import { EraseFilter } from "../lib/waits/index.js"
 * @typedef {{ filters: EraseFilter[], count: number, isEstimate?: boolean }} Selection
 */

/** The flags of each filter, in alphabetical order. */
const FORMS = new Set(["", "session", "correlation signal", "status", "ended-before status"]);

/** @param {Invocation} invocation @returns {Promise<Selection>} */
async function select(invocation) {
  const { flags, waits } = invocation;
  const given = ["correlation", "ended-before", "session", "signal", "status"].filter((flag) => flag in flags);
  if (!FORMS.has(given.join(" "))) {
    throw misuse("erase takes ID..., --session, --signal with --correlation, or --status with perhaps --ended-before");
  }
  // An unset shell variable gives an empty value, which is refused before the question and not after it.
  const empty = given.find((flag) => Object(flags)[flag] === "");
  if (empty) throw misuse(`--${empty} must not be empty`);
  if (given.length === 0) {
    const filters = (await findIds(invocation)).map((id) => ({ id }));
    return { filters, count: filters.length };
  }
  const fields = Object.entries({ ...filterOf(flags), endedBefore: flags["ended-before"] });
  const filters = [/** @type {EraseFilter} */ (Object.fromEntries(fields.filter(([, value]) => value !== undefined)))];
  if (flags.status === "done" || flags.status === "cancelled") {
    return { filters, count: (await waits.stats())[flags.status], isEstimate: true };
  }
  if (flags.status !== undefined) throw misuse("erase takes --status done or --status cancelled");
  let count = 0;
  for await (const _ of waits.list({ ...filterOf(flags), brief: true })) count++;
  return { filters, count };
}

/** @type {Command} */
exports.erase = async (invocation) => {
  const { flags, waits } = invocation;
  const { filters, count, isEstimate } = await select(invocation);
  // Erasing from a misspelt queue must fail, or a customer would be told that their data is gone when it is not.
  const missing = await describeMissingQueue(invocation);
  if (missing) throw new Error(missing);
  const reach = `${isEstimate ? "up to " : ""}${someWaits(count)} in the queue "${waits.name}"`;
  await confirm(
    flags,
    `This erases ${reach}${isEstimate ? "" : ", and cancels any that are open"}. It cannot be undone.`,
  );

  let erased = 0;
  await withProgress("Erased", count, async (show) => {
    for (const filter of filters) {
      const onProgress = (/** @type {number} */ more) => show(erased + more);
      erased += (await waits.erase(filter, { ...noteOf(flags), onProgress })).erased;
    }
  });
  await (flags.json ? printJson({ erased }) : print(`Erased ${someWaits(erased)}.`));
  return true;
};
