// Leases in real time and by the in-memory store's clock, and workers in processes that stall or die.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { memoryQueue } from "../support/memory.mjs";
import { root } from "../support/programs.mjs";
import { NONE, gate, queue } from "../support/queue.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";
import { aborted, claimAndDie } from "./worker/trouble.mjs";

const client = useClient();

function workerProcess(name, options) {
  const args = ["__test__/programs/waits-worker.mjs", redisUrl(), name, JSON.stringify(options)];
  const child = spawn(process.execPath, args, { cwd: root, stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

test("a handler that outlasts its lease keeps it, beside another worker", async () => {
  const { ready, work, reaches } = queue(client);
  const id = await ready();
  const handler = (_, { abortSignal }) => setTimeout(4000).then(() => abortSignal.aborted);
  work(handler, { leaseMs: 1800 });
  work(handler, { leaseMs: 1800 });
  expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result: false });
});

test("a handler that blocks its event loop past the lease is aborted, and cannot overwrite the newer result", async () => {
  const { waits, name, ready, work, reaches } = queue(client);
  const id = await ready({ data: "block" });
  const child = workerProcess(name, { leaseMs: 500 });
  await once(child.stdout, "readable");
  work(() => "fresh");
  await reaches(id, "done");
  child.stdin.end();
  expect(await text(child.stdout)).toBe("blocked\nERR_LEASE_LOST");
  expect(await waits.get(id)).toMatchObject({ status: "done", result: "fresh" });
});

test("a wait that kills its process goes dead alone, among fifteen healthy ones", async () => {
  const { waits, name, ready } = queue(client);
  for (let count = 0; count < 15; count++) await ready();
  const poison = await ready({ data: "poison" });
  while ((await once(workerProcess(name, { leaseMs: 1500, maxAttempts: 3, pollMs: 10 }), "exit"))[0] !== 0);
  expect(await waits.stats()).toEqual({ ...NONE, done: 15, dead: 1 });
  expect(await waits.get(poison)).toMatchObject({ status: "dead", attempt: 3, error: "lease_lost" });
});

test("a final attempt after a lost lease shares its worker with no other wait that lost one", async () => {
  const { waits, ready, drain, clock } = memoryQueue();
  const suspects = [await ready(), await ready(), await ready()];
  const stall = gate();
  const stalled = drain(() => stall.opened, { concurrency: 3 });
  await expect.poll(() => waits.stats()).toEqual({ ...NONE, running: 3 });
  clock.now += 30_000;
  await ready();
  const company = [];
  async function handler({ id }) {
    const running = [];
    for await (const wait of waits.list({ status: "running" })) running.push(wait.id);
    if (suspects.includes(id)) company.push(running.filter((other) => suspects.includes(other)).length);
  }
  expect(await drain(handler, { maxAttempts: 2 })).toHaveLength(4);
  expect(company).toEqual([1, 1, 1]);
  stall.open();
  await stalled;
});

test("the abort signal fires as soon as a renewal is refused", async () => {
  const { ready, drain, clock, reaches } = memoryQueue();
  const id = await ready();
  const began = performance.now();
  let lost;
  const holder = drain(async (_, { abortSignal }) => (lost = await aborted(abortSignal)), { leaseMs: 6000 });
  await reaches(id, "running");
  clock.now += 6000;
  await drain();
  await holder;
  expect([lost, performance.now() - began < 6000]).toEqual(["ERR_LEASE_LOST", true]);
});

test("the abort signal fires after leaseMs without a confirmed renewal, and the outcome stands if nobody took over", async () => {
  let silence;
  const { ready, work, reaches } = queue(intercepted(client, async (_, send) => (await silence?.opened, send())));
  const id = await ready();
  async function handler(_, { abortSignal }) {
    silence = gate();
    const code = await aborted(abortSignal);
    silence.open();
    return code;
  }
  work(handler, { leaseMs: 600 });
  expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result: "ERR_LEASE_LOST" });
});

test("past handlerTimeoutMs the attempt has failed, even if the handler never returns", async () => {
  const { waits, ready, drain } = queue(client);
  const id = await ready();
  const codes = [];
  const stuck = async (_, { abortSignal }) => (codes.push(await aborted(abortSignal)), new Promise(() => {}));
  await drain(stuck, { handlerTimeoutMs: 20, backoffMs: 0, maxAttempts: 2 });
  expect(codes).toEqual(["ERR_HANDLER_TIMEOUT", "ERR_HANDLER_TIMEOUT"]);
  expect(await waits.get(id)).toMatchObject({ status: "dead", error: "handler_timeout" });
});

test("a holder from before a retry is fenced off, though its attempt number has come round again", async () => {
  const { waits, ready, drain, clock, reaches } = memoryQueue();
  const id = await ready();
  const stall = gate();
  const stalled = drain(() => stall.opened, { concurrency: 1, maxAttempts: 1 });
  await reaches(id, "running");
  clock.now += 30_000;
  await drain();
  expect(await waits.retry(id)).toBe(true);
  await drain(async () => (stall.open("stale"), await stalled, "fresh"));
  expect(await waits.get(id)).toMatchObject({ attempt: 1, result: "fresh" });
});

/** How many waits were running when each handler began. */
async function companyOf({ waits, drain }, options) {
  const company = [];
  await drain(async () => void company.push((await waits.stats()).running), options);
  return company;
}

test("a final attempt after a lost lease does not share with a suspect that has attempts left", async () => {
  const subject = memoryQueue();
  const ids = [await subject.ready()];
  await claimAndDie(subject);
  await claimAndDie(subject);
  ids.push(await subject.ready());
  await claimAndDie(subject);
  expect(await Promise.all(ids.map(subject.waits.get))).toMatchObject([{ attempt: 2 }, { attempt: 1 }]);
  // The second lost lease backs off, so both are made due before any worker may claim.
  await subject.waits.pause();
  await subject.drain();
  subject.clock.now += 60_000;
  await subject.waits.unpause();
  expect(await companyOf(subject, { maxAttempts: 3 })).toEqual([1, 1]);
});

test("a retry clears the suspicion of a lost lease", async () => {
  const subject = memoryQueue();
  const ids = [await subject.ready(), await subject.ready()];
  await claimAndDie(subject, { maxAttempts: 1 });
  await subject.drain();
  for (const id of ids) expect(await subject.waits.retry(id)).toBe(true);
  expect(await companyOf(subject, { maxAttempts: 1 })).toEqual([2, 2]);
});
