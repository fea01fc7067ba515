// Makes __test__/vectors/format1.json and format2.json: queues as the old releases store them, what those read in them,
// and how the second finishes them.
//
//   node __test__/programs/make-old-fixtures.mjs <a built checkout of a41863f> <a built checkout of 88b0c4f>
//
// The releases' scripts run with two changes: their clock is this program's, and a fan-out's batch is 2.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { createClient } from "redis";
import { startRedis } from "../../scripts/redis-server.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { APPROVED, finish, paid, parkArgs } from "../support/old-queues.mjs";
import { dump } from "../support/stored-queue.mjs";

const [MINUTE, HOUR, KEY, RETIRED_KEY] = [60_000, 3_600_000, "k".repeat(32), "r".repeat(32)];
const checkouts = process.argv.slice(2);
if (checkouts.length !== 2) throw new Error("Give the paths of built checkouts of a41863f and 88b0c4f");
const [first, second] = checkouts.map((checkout) => createRequire(resolve(checkout, "package.json")));
const { withClock, withRewrittenScripts } = await import(
  pathToFileURL(resolve(checkouts[1], "scripts/rewritten-scripts.mjs"))
);

const server = await startRedis();
const client = await createClient({ url: server.url }).connect();
const never = () => new Promise(() => {});
// A stack would name the folders of this machine.
Error.stackTraceLimit = 0;
const fail = () => Promise.reject(new Error("declined"));
const QUORUM = { on: ["ana", "bo", "cy"].map(paid), need: 2, unless: [paid("no")] };

/** The queue that is being made. */
let waits, clock, ids, open;

function use(release, settings) {
  const inPairs = withRewrittenScripts(client, (source) => source.replace(/(FAN_OUT_BATCH = )\d+/, "$12"));
  const { createWaits } = release("@adjudicate/runtime/waits");
  open = (options, wrap = (it) => it) =>
    createWaits({
      redis: wrap(withClock(inPairs, clock)),
      quotaPerSession: 100,
      log: { warn() {} },
      ...settings,
      ...options,
    });
  waits = open();
}

/** Runs `act` in a process that dies when `act` says so, or else after one script. Resolves then. */
function inDyingProcess(act, diesAtOnce) {
  let isDead = false;
  return new Promise((died) => {
    const die = () => ((isDead = true), died(), never());
    const send = (redis, method) => (script, options) =>
      isDead ? never() : redis[method](script, options).then(diesAtOnce && die);
    act(
      open({}, (redis) => ({ eval: send(redis, "eval"), evalSha: send(redis, "evalSha") })),
      die,
    );
  });
}
const claimAndDie = (options) =>
  inDyingProcess((dying, die) => dying.work(die, { concurrency: 1, leaseMs: MINUTE, ...options }));
const signalAndDie = (name, args) => inDyingProcess((dying) => dying.signal({ ...paid(name), ...args }), true);

async function park(label, condition = paid(label)) {
  clock.now += 1;
  return (ids[label] = (await waits.park(parkArgs(label, condition))).id);
}
const signal = (name, args) => waits.signal({ ...paid(name), data: { for: name }, ...args });
async function release(label, args) {
  await park(label);
  await signal(label, args);
}
async function timeOut(label) {
  await park(label, { ...paid(label), timeoutMs: 1 });
  clock.now += 1;
}
async function tick(round) {
  await park(`round ${round}`, paid("tick"));
  await signal("tick", { data: { round }, retainMs: 0 });
}

async function whatBothReleasesHave() {
  await release("done", { data: { text: 'café "x" \n 😀', large: 2 ** 53 - 1, list: [] } });
  await timeOut("done by timeout");
  await tick(1);
  await waits.drain(({ meta }) => ({ paid: meta.label }));

  await release("dead");
  await timeOut("dead by timeout");
  await tick(2);
  await waits.drain(fail, { maxAttempts: 1 });

  await release("deferred");
  await waits.drain((_, { defer }) => defer({ ...APPROVED, timeoutMs: HOUR }));
  await release("backing off");
  await waits.drain(fail, { backoffMs: 10 * MINUTE });

  await park("cancelled");
  await release("cancelled when ready");
  for (const label of ["cancelled", "cancelled when ready"]) await waits.cancel(ids[label]);

  // The second worker finds the first one's lease lost, and claims the wait that has been due for longer.
  await release("lost lease");
  await claimAndDie();
  await release("running");
  await timeOut("ready by timeout");
  clock.now += MINUTE;
  await claimAndDie();

  // No worker runs from here on, so what falls due stays as it is.
  await park("waiting");
  await park("same key", { ...paid("waiting"), envelope: envelopeFor({ nonce: "waiting", payload: {} }) });
  await timeOut("overdue");
  await release("ready without data", { data: undefined });
  await tick(3);
  await park("round 4", paid("tick"));
  await timeOut("too late");
  await signal("too late");
  await signal("early");
  await park("heard early", paid("early"));
  await signal("remembered");
  await signal("remembered veto");
  await signal("expired", { retainMs: 1 });
  await release("heard an expired signal", { retainMs: 1 });
  for (let count = 1; count <= 5; count++) await park(`fan-out ${count}`, paid("crowd"));
  await signalAndDie("crowd", { data: "to all" });
}

/** It leaves nothing that is due. */
async function whatFormat2WorkersLeave() {
  await release("removed", { retainMs: 24 * HOUR });
  await open({ retentionMs: 0 }).drain(() => {});
  await release("erased when done");
  await waits.drain(() => "paid");
  await waits.erase({ id: ids["erased when done"] }, { by: "sam", reason: "asked" });

  await signal("ana", { waitId: await park("kept a vote", { ...QUORUM, timeoutMs: 1 }), by: "ana" });
  clock.now += 1;
  await waits.drain((_, { defer }) => defer({ ...QUORUM, timeoutMs: HOUR }));

  // Its second cycle needs only one of the two signals that it hears again.
  const both = { on: [paid("left"), paid("right")] };
  await park("heard more than it needs", { ...both, need: 2 });
  for (const name of ["left", "right"]) await signal(name);
  const deferOnce = ({ cycle }, { defer }) => (cycle > 1 ? fail() : defer({ ...both, need: 1, timeoutMs: HOUR }));
  await waits.drain(deferOnce, { maxAttempts: 1 });

  for (const label of ["interrupted", "erased when running"]) {
    await release(label);
    await claimAndDie({ leaseMs: 10 * MINUTE, maxAttempts: Infinity });
  }
  await waits.cancel(ids.interrupted, { interrupt: true, by: "sam" });
  await waits.erase({ id: ids["erased when running"] });
}

async function whatFormat2CallersLeave() {
  await signal("ana", { waitId: await park("half met", QUORUM), by: "ana \ud83d" });
  await signal("no", { waitId: await park("vetoed", QUORUM), by: "cy" });
  await park("half met by all", { on: [paid("early"), paid("bo")], need: "all" });
  await waits.reschedule(ids["round 4"], { timeoutMs: 1.5 * HOUR }, { by: "sam", reason: "a\tb/c" });

  await park("erased with its veto", { ...paid("never"), unless: [paid("erased veto")] });
  await signal("erased veto", { by: "cy" });
  await waits.erase({ id: ids["erased with its veto"] });
  await park("heard an erased veto", { ...paid("never"), unless: [paid("erased veto")] });

  for (const count of [1, 2]) await park(`second fan-out ${count}`, { ...paid("many"), timeoutMs: MINUTE });
  await park("veto on its way", { ...paid("bo"), unless: [paid("many")] });
  await park("vote on its way", { on: [paid("many"), paid("bo")], need: 2 });
  await signalAndDie("many", { data: 1, by: "cy", retainMs: 0 });
  await waits.pause();
}

async function makeQueue(name, sealKeys, fill) {
  [clock, ids] = [{ now: Date.UTC(2030, 0, 1) }, {}];
  await client.flushAll();
  await fill((release) => use(release, { name, sealKeys }));
  clock.now += 1;
  const readAll = async (read) =>
    Object.fromEntries(await Promise.all(Object.entries(ids).map(async ([label, id]) => [label, await read(id)])));
  const queue = { name, sealKeys, now: clock.now, stats: await waits.stats(), waits: await readAll(waits.get) };
  if (ids["half met"]) {
    const settings = { waits, secrets: ["s".repeat(32)], baseUrl: "http://127.0.0.1/a/b", describe() {} };
    const sent = { id: ids["half met"], by: "bo", choices: [{ label: "Approve", ...paid("bo") }] };
    queue.link = second("@adjudicate/runtime/web").createLinks(settings).url(sent);
    queue.histories = await readAll(waits.history);
  }
  queue.stored = await dump(client, name);
  use(second, { name, sealKeys });
  return { ...queue, finished: await finish(waits, clock) };
}

const format1 = async (useRelease) => (useRelease(first), whatBothReleasesHave());

const format2 = (extra) => async (useRelease) => {
  useRelease(second);
  await extra();
  await whatFormat2WorkersLeave();
  await whatBothReleasesHave();
  await whatFormat2CallersLeave();
};

async function largeWait() {
  const id = await park("large", { ...paid("large"), meta: { label: "large", text: "x".repeat(16 << 10) } });
  for (let count = 0; count < 101; count++) await waits.reschedule(id, { timeoutMs: HOUR + count });
}

/** The first worker retires the key. */
const secondKey = () => open({ sealKeys: [KEY, RETIRED_KEY] }).signal({ ...paid("never"), retainMs: 0 });

/** The second release converts only what it touches. Here it defers waits, up to one with a signal of format 1. */
async function mixed(useRelease) {
  await format1(useRelease);
  useRelease(second);
  await new Promise((closed) => {
    function handler({ cause }, { defer }) {
      if (cause === "signal") closed(worker.close());
      return defer({ ...APPROVED, timeoutMs: HOUR });
    }
    const worker = waits.work(handler, { concurrency: 1 });
  });
  await whatFormat2CallersLeave();
}

/** Each record, set and wait has a line. */
function print(value, key, depth = 0) {
  const isSpread = depth < 2 || ["waits", "histories", "stored", "records", "finished"].includes(key);
  if (!isSpread) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => print(item, "", 1))}]\n`;
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{\n${members.map(([name, it]) => `${JSON.stringify(name)}:${print(it, name, depth + 1)}`).join(",\n")}}`;
}
const write = (name, queues) => writeFileSync(new URL(`../vectors/${name}.json`, import.meta.url), print(queues));

write("format1", [await makeQueue("plain", undefined, format1), await makeQueue("sealed", [KEY], format1)]);
write("format2", [
  await makeQueue("plain", undefined, format2(largeWait)),
  await makeQueue("sealed", [KEY], format2(secondKey)),
  await makeQueue("mixed", [KEY], mixed),
]);
client.destroy();
await server.stop();
// The dead workers still await their answers.
process.exit();
