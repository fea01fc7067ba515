// Holds a wait's end to the runs of its handlers, and to what steering calls were told.
import { mayHaveActed } from "./check-decision.mjs";

const attemptOf = ({ cycle, attempt }) => `${cycle} ${attempt}`;

/** An attempt may run again only after a closing worker stopped it, or once after a retry. */
function hasRepeatedAttempt({ run: runs, threw, retry }) {
  const stopped = threw.filter(({ abortedBy }) => abortedBy === "ERR_WORKER_CLOSING").map(({ run }) => run);
  const attempts = runs.filter(({ run }) => !stopped.includes(run)).map(attemptOf);
  return attempts.some((attempt) => attempts.filter((other) => other === attempt).length > 1 + retry.length);
}

export function checkOutcome(life) {
  const { record, history, run: runs, threw, erase } = life;
  const [[cancel], [outcome], { status }] = [life.cancel, life.outcome, record];
  const mayBeCancelled = (cancel && mayHaveActed(cancel)) || erase.length > 0 || record.vetoed;
  const recorded = runs.find(({ run }) => run === record.result);
  const lastStart = Date.parse(history.findLast(({ event }) => event === "started")?.at);
  const isFresh =
    recorded &&
    attemptOf(recorded) === attemptOf(record) &&
    recorded.at >= lastStart &&
    !threw.some(({ run }) => run === recorded.run);
  const expected = life.retry.length > 0 ? "dead" : status;

  return {
    "no outcome": status !== "done" && !(status === "cancelled" && mayBeCancelled),
    "two outcomes":
      new Set(runs.map(({ role }) => role)).size > 1 ||
      history.filter(({ event }) => event === "done" || event === "cancelled").length > 1,
    "ran though cancelled": cancel?.answer && status !== "cancelled" && !(cancel.interrupt && record.interrupted),
    "an attempt ran twice": hasRepeatedAttempt(life),
    "stale result": status === "done" && !record.erased && !isFresh,
    "wrong outcome awaited": outcome && outcome.answer.status !== expected,
    "parked twice": life["park again"].some(({ answer }) => !answer.duplicate || answer.id !== record.id),
    "wrongly erased": record.erased && erase.length === 0,
    "not erased":
      erase.length > 0 &&
      (!record.erased ||
        "result" in record ||
        "error" in record ||
        JSON.stringify([record, history]).includes("customer")),
  };
}
