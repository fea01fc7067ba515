// Works the queue, and behaves in each run as the wait's payload says. Each result and each error names its run.
import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { FatalError } from "@adjudicate/runtime/waits";
import { insist } from "./insist.mjs";
import { note, settings } from "./member.mjs";
import { waits } from "./waits-client.mjs";

const RUN_PREFIX = randomBytes(6).toString("hex");
let [runs, isToFreeze] = [0, false];

/** Stops the whole process with a result in hand, and tells the test which. */
function freezeHolding(id, run) {
  isToFreeze = false;
  process.send({ id, run });
  process.kill(process.pid, "SIGSTOP");
  return run;
}

async function behave(wait, { defer, abortSignal }, run) {
  const [{ id, cycle, attempt }, conduct] = [wait, wait.envelope.payload[1]];
  if (isToFreeze && conduct === "plain") return freezeHolding(id, run);
  await setTimeout(conduct.startsWith("slow") ? 300 : Math.random() * 50);
  if (abortSignal.aborted && conduct !== "slow and deaf") throw new Error(run);
  if (conduct === "fails once" && attempt === 1) throw new Error(run);
  if (conduct === "defers" && cycle === 1) return defer({ signal: "never", correlationId: id, timeoutMs: 10 });
  if (conduct === "fatal until retried") {
    const { answer: history } = await insist(() => waits.history(id));
    if (!history.some(({ event }) => event === "retried")) throw new FatalError(run);
  }
  return run;
}

const handlerFor = (role) => async (wait, context) => {
  const { cycle, attempt, cause, vetoed, data, deadline, signals } = wait;
  const [[number], run] = [wait.envelope.payload, `${RUN_PREFIX} ${++runs}`];
  note({ op: "run", number, run, role, at: Date.now(), cycle, attempt, cause, vetoed, data, deadline, signals });
  try {
    return await behave(wait, context, run);
  } catch (error) {
    note({ op: "threw", number, run, abortedBy: context.abortSignal.reason?.code });
    throw error;
  }
};

const options = { concurrency: 256, leaseMs: 1000, maxAttempts: 50, backoffMs: 10, pollMs: 100, graceMs: 5 };
// One worker has no `onVeto`, and so cancels the vetoed waits that it finds.
const pay = handlerFor("pay");
const start = () =>
  waits.work(pay, { ...options, onTimeout: pay, ...(settings.index !== 1 && { onVeto: handlerFor("veto") }) });

let worker = Promise.resolve(start());
process.on("message", (order) => {
  if (order === "freeze") isToFreeze = true;
  else worker = worker.then((closing) => closing.close()).then(start);
});
process.send("ready");
