// Makes __test__/vectors/format1.json: two queues as the release of format 1 stores them, and what it reads in them.
//
//   node __test__/programs/make-format1-fixture.mjs <a built checkout of commit a41863f>
//
// The release's scripts run with two changes: their clock is this program's, and a fan-out's batch is 2 and not 128.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { createClient } from "redis";
import { startRedis } from "../../scripts/redis-server.mjs";
import { withClock, withRewrittenScripts } from "../../scripts/rewritten-scripts.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { dump } from "../support/stored-queue.mjs";

const [MINUTE, HOUR] = [60_000, 3_600_000];
const [checkout] = process.argv.slice(2);
if (!checkout) throw new Error("Give the path of a built checkout of commit a41863f");
const { createWaits } = createRequire(resolve(checkout, "package.json"))("@adjudicate/runtime/waits");

const server = await startRedis();
const client = await createClient({ url: server.url }).connect();
const never = () => new Promise(() => {});
const fail = () => Promise.reject(new Error("declined"));

async function makeQueue(name, sealKeys) {
  const clock = { now: Date.UTC(2030, 0, 1) };
  const inPairs = withRewrittenScripts(client, (source) => source.replace("FAN_OUT_BATCH = 128", "FAN_OUT_BATCH = 2"));
  const redis = withClock(inPairs, clock);
  const open = (adapter) => createWaits({ redis: adapter, name, sealKeys, quotaPerSession: 100, log: { warn() {} } });
  const [waits, ids] = [open(redis), {}];

  /** A process that dies once Redis has answered one script. Resolves then. */
  function dieAfterOneScript(act) {
    let isDead = false;
    return new Promise((died) => {
      const send = (method) => async (script, options) => {
        if (isDead) return never();
        await redis[method](script, options);
        isDead = true;
        died();
        return never();
      };
      act(open({ eval: send("eval"), evalSha: send("evalSha") }));
    });
  }
  const claimOneAndDie = () => dieAfterOneScript((dying) => dying.work(never, { concurrency: 1, leaseMs: MINUTE }));

  async function park(label, correlationId = label, timeoutMs = HOUR) {
    clock.now += 1;
    const [envelope, meta] = [envelopeFor({ nonce: label }), { label }];
    ids[label] = (await waits.park({ envelope, meta, signal: "paid", correlationId, timeoutMs })).id;
  }
  const signal = (correlationId, args) =>
    waits.signal({ signal: "paid", correlationId, data: { for: correlationId }, ...args });
  async function release(label, args) {
    await park(label);
    await signal(label, args);
  }
  async function timeOut(label, correlationId) {
    await park(label, correlationId, 1);
    clock.now += 1;
  }
  async function tick(round) {
    await park(`round ${round}`, "tick");
    await signal("tick", { data: { round }, retainMs: 0 });
  }

  await release("done", { data: { text: 'café "x" \n 😀', large: 2 ** 53 - 1, list: [] } });
  await timeOut("done by timeout");
  await tick(1);
  await waits.drain(({ meta }) => ({ paid: meta.label }));

  await release("dead");
  await timeOut("dead by timeout");
  await tick(2);
  await waits.drain(fail, { maxAttempts: 1 });

  await release("deferred");
  await waits.drain((_, { defer }) => defer({ signal: "approved", correlationId: 'a "b" ç', timeoutMs: HOUR }));
  await release("backing off");
  await waits.drain(fail, { backoffMs: 10 * MINUTE });

  await park("cancelled");
  await release("cancelled when ready");
  for (const label of ["cancelled", "cancelled when ready"]) await waits.cancel(ids[label]);

  // The second worker finds the first one's lease lost, and claims the wait that has been due for longer.
  await release("lost lease");
  await claimOneAndDie();
  await release("running");
  await timeOut("ready by timeout");
  clock.now += MINUTE;
  await claimOneAndDie();

  // No worker runs from here on, so what falls due stays as it is.
  await park("waiting");
  await timeOut("overdue");
  await release("ready without data", { data: undefined });
  await tick(3);
  await park("round 4", "tick");
  await timeOut("too late");
  await signal("too late");
  await signal("early");
  await park("heard early", "early");
  await signal("remembered");
  await signal("remembered veto");
  await signal("expired", { retainMs: 1 });
  await release("heard an expired signal", { retainMs: 1 });
  for (let count = 1; count <= 5; count++) await park(`fan-out ${count}`, "crowd");
  await dieAfterOneScript((dying) => dying.signal({ signal: "paid", correlationId: "crowd", data: "to all" }));
  clock.now += 1;

  const read = await Promise.all(Object.entries(ids).map(async ([label, id]) => [label, await waits.get(id)]));
  const [stats, stored] = [await waits.stats(), await dump(client, name)];
  return { name, sealKeys, now: clock.now, stats, waits: Object.fromEntries(read), stored };
}

const queues = [await makeQueue("plain"), await makeQueue("sealed", ["k".repeat(32)])];
writeFileSync(new URL("../vectors/format1.json", import.meta.url), `${JSON.stringify(queues, null, 1)}\n`);
client.destroy();
await server.stop();
// The dead workers still await their answers.
process.exit();
