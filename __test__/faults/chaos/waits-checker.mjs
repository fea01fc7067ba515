// Holds the clients' own logs, and the waits as they ended, to the promise. It takes one part of the log at a time, so
// its memory does not grow with the run. Of the package it uses only `get` and `history`.
import { checkDecision } from "./check-decision.mjs";
import { checkHistory } from "./check-history.mjs";
import { checkOutcome } from "./check-outcome.mjs";
import { byNumber } from "./log.mjs";

const OPS = ["park again", "signal", "cancel", "reschedule", "retry", "erase", "outcome", "run", "threw"];
const EXAMPLES = 3;

/** All that is known of one wait: its park, its other entries by their `op`, its record and its history. */
async function readLife(waits, entries) {
  const park = entries.find(({ op }) => op === "park");
  const [record, history] = await Promise.all([waits.get(park.answer.id), waits.history(park.answer.id)]);
  const byOp = OPS.map((op) => [op, entries.filter((entry) => entry.op === op)]);
  return { ...Object.fromEntries(byOp), park, record, history };
}

function faultsOf(life, pauses) {
  if (!life.record) return ["lost"];
  const checks = { ...checkDecision(life), ...checkOutcome(life), ...checkHistory(life, pauses) };
  return Object.keys(checks).filter((fault) => checks[fault]);
}

/** The names of the tallies to which a wait adds, which show what the run has covered. */
const featuresOf = ({ park, record, history }) =>
  [
    park.format1 && "format 1",
    (park.need || park.unless) && "condition",
    record?.vetoed && "vetoed",
    ...(history ?? []).map(({ event }) => `event ${event}`),
  ].filter(Boolean);

/** Gives how many waits have each fault, the whole story of the first few, and tallies of what happened. */
export async function checkWaits(waits, log, pauses) {
  const [faults, examples, tallies] = [{}, [], {}];
  const add = (counts, name) => (counts[name] = (counts[name] ?? 0) + 1);
  for (const entries of log) {
    for (const { op, tries, abortedBy } of entries) {
      add(tallies, op);
      if (tries > 1) add(tallies, "repeated call");
      if (abortedBy) add(tallies, abortedBy);
    }
    const groups = byNumber(entries.filter((entry) => "number" in entry));
    for (const life of await Promise.all([...groups.values()].map((group) => readLife(waits, group)))) {
      for (const feature of featuresOf(life)) add(tallies, feature);
      const found = faultsOf(life, pauses);
      const isRare = found.map((fault) => add(faults, fault)).some((count) => count <= EXAMPLES);
      if (isRare) examples.push(JSON.stringify({ found, ...life }));
    }
  }
  return { faults, examples, tallies };
}
