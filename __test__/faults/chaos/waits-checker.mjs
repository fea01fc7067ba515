// Holds the clients' own logs, and the records as they ended, to the promise. It uses nothing of the package.
import { byNumber } from "./fleet.mjs";

/** All times are of one machine's clock. A signal sent across the deadline may have either cause. */
function possibleCauses(park, signal, deadline) {
  if (!signal) return ["timeout"];
  if (signal.ended < deadline || signal.ended <= park.began) return ["signal"];
  // A park that was repeated may have run at any time up to its answer, and found the signal remembered.
  return signal.began > deadline && signal.began > park.ended ? ["timeout"] : ["signal", "timeout"];
}

function faultsOf(entries, record) {
  const [[park], [signal], [cancel], runs] = ["park", "signal", "cancel", "run"].map((op) =>
    entries.filter((entry) => entry.op === op),
  );
  if (record?.id !== park.answer.id) return ["lost"];
  const order = (run) => run.cycle * 1000 + run.attempt;
  const isWrong = ({ cycle, cause, data, deadline }) =>
    !(cycle === 1 ? possibleCauses(park, signal, deadline) : ["timeout"]).includes(cause) ||
    data !== (cause === "signal" ? signal.data : undefined);
  const recorded = runs.find(({ run }) => run === record.result);
  const mayBeCancelled = cancel && (cancel.answer || cancel.tries > 1);
  const checks = {
    "no outcome": record.status !== "done" && !(record.status === "cancelled" && mayBeCancelled),
    "ran though cancelled": cancel?.answer && record.status !== "cancelled",
    "an attempt ran twice": new Set(runs.map(order)).size < runs.length,
    "wrong cause or data": runs.some(isWrong),
    "two causes": new Set(runs.filter(({ cycle }) => cycle === 1).map(({ cause }) => cause)).size > 1,
    "stale result": record.status === "done" && (!recorded || order(recorded) !== order(record)),
    "ran after its outcome": runs.some((run) => order(run) > order(record)),
  };
  return Object.keys(checks).filter((fault) => checks[fault]);
}

export function checkWaits(log, records) {
  const recordOf = new Map(records.map((record) => [record.envelope.payload, record]));
  const faults = {};
  for (const [number, entries] of byNumber(log)) {
    for (const fault of faultsOf(entries, recordOf.get(number))) (faults[fault] ??= []).push(number);
  }
  const count = (op) => log.filter((entry) => entry.op === op).length;
  const repeatedCalls = log.filter(({ tries }) => tries > 1).length;
  return { faults, parks: count("park"), signals: count("signal"), runs: count("run"), repeatedCalls };
}
