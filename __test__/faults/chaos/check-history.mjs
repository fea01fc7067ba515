// Holds a wait's history to the clients' own logs: it has all that they did, and nothing that they did not.

const UNDECIDED = { heard: "hearing", timed_out: "ready", rescheduled: "waiting", cancelled: "cancelled" };
const RUN_ENDS = { failed: "ready", lease_lost: "ready", handed_back: "ready", done: "done" };
/** By state, the events that may come next, and the state that each leads to. A history does not say which signal decided. */
const NEXT = {
  absent: { parked: "waiting" },
  waiting: UNDECIDED,
  hearing: { ...UNDECIDED, started: "running" },
  ready: { started: "running", handed_back: "ready", dead: "dead", cancelled: "cancelled" },
  running: { ...RUN_ENDS, deferred: "waiting", interrupted: "interrupted" },
  interrupted: { ...RUN_ENDS, cancelled: "cancelled" },
  dead: { retried: "ready", cancelled: "cancelled" },
};
const STEERING = {
  reschedule: ["rescheduled"],
  retry: ["retried"],
  cancel: ["cancelled", "interrupted"],
  erase: ["erased"],
};

const isDuring = (entry, { began, ended }) => Date.parse(entry.at) >= began && Date.parse(entry.at) <= ended;

/** Each claim, with its cycle and the entry that ended it. */
function claimsOf(history) {
  let cycle = 1;
  return history.flatMap((entry, at) => {
    if (entry.event === "deferred") cycle++;
    if (entry.event !== "started") return [];
    return {
      ...entry,
      cycle,
      end: history.slice(at + 1).find(({ event }) => event !== "interrupted" && event !== "erased"),
    };
  });
}

function agreesWithRuns({ history, run: runs, threw, record }) {
  const claims = claimsOf(history);
  const like = ({ cycle, attempt }, items) => items.filter((item) => item.cycle === cycle && item.attempt === attempt);
  // A claim needs no run if its worker died or never heard of it.
  const hasRun = (claim) => {
    const { event, error } = claim.end ?? {};
    const candidates = like(claim, runs).filter(({ at }) => at >= Date.parse(claim.at));
    const failed = candidates.filter(({ run }) => threw.some((entry) => entry.run === run));
    if (event === "failed") return failed.some(({ run }) => record.erased || run === error?.message);
    return (event !== "done" && event !== "deferred") || candidates.length > failed.length;
  };
  return claims.every(hasRun) && runs.every((run) => like(run, runs).length <= like(run, claims).length);
}

function agreesWithCalls(life, op) {
  const [{ history, record }, [call]] = [life, life[op]];
  // Erasing takes `by` from the earlier entries. A wait that is cancelled for a veto, or after its run, has none.
  const isCalled = ({ event, by }) => STEERING[op].includes(event) && (op !== "cancel" || by !== undefined);
  const entries = history.filter(isCalled);
  if (!call) return entries.length === 0;
  const least = (op === "erase" ? call.answer.erased : call.answer) ? 1 : 0;
  const most = op === "reschedule" ? call.tries - 1 + least : Math.min(1, call.tries - 1 + least);
  const isOfCall = (entry) => isDuring(entry, call) && (entry.by === call.by || (record.erased && op !== "erase"));
  return entries.length >= least && entries.length <= most && entries.every(isOfCall);
}

function agreesWithSignals({ history, record, signal: sent }) {
  const heard = history.filter(({ event }) => event === "heard");
  if (record.erased) return heard.length <= sent.length;
  const names = (signals) => JSON.stringify(signals.map(({ signal, by }) => [signal, by]));
  return names(heard) === names(record.signals);
}

/** `pauses` are the times in which the queue was known to be paused. */
export function checkHistory(life, pauses) {
  const { park, history, record } = life;
  // A wait of format 1 has no history from before the upgrade.
  const events = history.filter(({ event }) => event !== "erased");
  const end = events.reduce((state, { event }) => NEXT[state]?.[event], park.format1 ?? "absent");
  const starts = history.filter(({ event }) => event === "started");
  return {
    "history is impossible": end !== record.status,
    "history disagrees with the park": !park.format1 && !isDuring(history[0], park),
    "history disagrees with the signals": !agreesWithSignals(life),
    "history disagrees with the runs": !agreesWithRuns(life),
    "history disagrees with the steering": !Object.keys(STEERING).every((op) => agreesWithCalls(life, op)),
    "claimed while paused": starts.some((entry) => pauses.some((pause) => isDuring(entry, pause))),
  };
}
