// Works the queue. Some runs fail, and some defer. Each result names its run.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { createWaits } from "@adjudicate/runtime/waits";
import { withRewrittenScripts } from "../../../scripts/rewritten-scripts.mjs";
import { connect, note, settings } from "./member.mjs";

const FENCE = "wait and wait.status == 'running' and wait.lease == report.lease";

const client = await connect();
const redis = settings.isUnfenced ? withRewrittenScripts(client, (source) => source.replace(FENCE, "wait")) : client;

let isToFreeze = false;
process.on("message", () => (isToFreeze = true));

/** Stops the whole process with a result in hand, and tells the test which. */
function freezeHolding(id, run) {
  isToFreeze = false;
  process.send({ id, run });
  process.kill(process.pid, "SIGSTOP");
  return run;
}

createWaits({ redis, log: { warn() {} } }).work(
  async ({ id, envelope: { payload: number }, cycle, attempt, cause, data, deadline }, { defer }) => {
    const run = randomUUID();
    note({ op: "run", number, id, run, cycle, attempt, cause, data, deadline: Date.parse(deadline) });
    const isDeferrer = number % 31 === 0;
    if (isToFreeze && !isDeferrer) return freezeHolding(id, run);
    await setTimeout(Math.random() * 100);
    if (number % 29 === 0 && attempt === 1) throw new Error("once");
    return isDeferrer && cycle === 1 ? defer({ signal: "never", correlationId: id, timeoutMs: 10 }) : run;
  },
  { concurrency: 64, leaseMs: 1000, maxAttempts: 50, backoffMs: 10, pollMs: 20 },
);
process.send("ready");
