// What wakes a worker that would otherwise sleep for an hour, and what is sent while it sleeps.
import { describe, expect, test, vi } from "vitest";
import { FatalError } from "@adjudicate/runtime/waits";
import { forTest, intercepted } from "../../support/clients.mjs";
import { HOUR, gate } from "../../support/queue.mjs";
import { redisUrl } from "../../support/redis.mjs";
import { useServer } from "../../support/servers.mjs";
import { aborted } from "../worker/trouble.mjs";
import { stopTimers, subscribed, timesCalled, usual } from "./sleepers.mjs";

const server = useServer();

async function open({ subscriberUrl = server.url } = {}) {
  const redis = intercepted(server.admin);
  return { ...subscribed(redis, await forTest(usual.single(subscriberUrl)), server.admin), sent: redis.sent };
}

async function sleeping(handler, options) {
  const q = await open();
  const worker = q.work(handler, options);
  await q.asleep();
  return { ...q, worker };
}

function fail() {
  throw new Error("declined");
}

describe("a sleeping worker runs", () => {
  test("a wait that another process parks on a remembered signal", async () => {
    const { other, reaches } = await sleeping();
    await other.signal();
    await reaches((await other.park()).id, "done");
  });

  test("each of several timeouts that another process sets", async () => {
    const { other, reaches } = await sleeping();
    const parked = await Promise.all([120, 40, 80].map((timeoutMs) => other.park({ timeoutMs })));
    for (const { id } of parked) expect(await reaches(id, "done")).toMatchObject({ cause: "timeout" });
  });

  test("a wait whose deadline another process brings forward", async () => {
    const { other, reaches, asleep } = await sleeping();
    const { id } = await other.park({ timeoutMs: 2 * HOUR });
    await asleep();
    await other.waits.reschedule(id, { timeoutMs: 30 });
    expect(await reaches(id, "done")).toMatchObject({ cause: "timeout" });
  });

  test("a wait that it has deferred, and then failed", async () => {
    const steps = [({ defer }) => defer({ signal: "later", correlationId: "c", timeoutMs: 30 }), fail, () => "paid"];
    const { other, reaches } = await sleeping((_, context) => steps.shift()(context), { backoffMs: 30 });
    expect(await reaches(await other.ready(), "done")).toMatchObject({ cause: "timeout", result: "paid" });
  });

  test("a dead wait that another process retries", async () => {
    const handler = vi.fn().mockRejectedValueOnce(new FatalError("no such account"));
    const { other, reaches, asleep } = await sleeping(handler);
    const id = await other.ready();
    await reaches(id, "dead");
    await asleep();
    await other.waits.retry(id);
    await reaches(id, "done");
  });

  test("what became ready during a pause, once another process ends it", async () => {
    const { other, reaches, asleep } = await sleeping();
    await other.waits.pause();
    const id = await other.ready();
    await asleep();
    expect((await other.waits.get(id)).status).toBe("ready");
    await other.waits.unpause();
    await reaches(id, "done");
  });

  test("a wait that failed in another process, after its backoff", async () => {
    const { other, work, asleep, reaches } = await open();
    const [id, started, release] = [await other.ready(), gate(), gate()];
    const failing = other.work(() => (started.open(), release.opened.then(fail)), { leaseMs: HOUR, backoffMs: 50 });
    await started.opened;
    work();
    await asleep();
    release.open();
    await failing.close();
    expect(await reaches(id, "done")).toMatchObject({ attempt: 2 });
  });

  test("a wait whose lease another process took after it fell asleep, and lost", async () => {
    const { other, reaches } = await sleeping();
    await other.signal();
    // The claim shares the park's script, so the sleeper cannot get there first.
    const parking = other.park();
    const stalled = other.waits.work(() => new Promise(() => {}), { onTimeout() {}, leaseMs: 300, graceMs: 0 });
    const { id } = await parking;
    await stalled.close();
    await reaches(id, "done");
  });

  test("what a busy worker of the signal's process has no room for", async () => {
    const { other, waits } = await sleeping();
    await Promise.all([other.park(), other.park(), other.park()]);
    const release = gate();
    other.work(() => release.opened, { concurrency: 1 });
    await other.signal();
    await expect.poll(() => waits.stats()).toMatchObject({ running: 1, done: 2 });
    release.open();
  });
});

test("a handler hears of an interruption from another process", async () => {
  const { other, reaches } = await sleeping((_, { abortSignal }) => aborted(abortSignal));
  const id = await other.ready();
  await reaches(id, "running");
  await other.waits.cancel(id, { interrupt: true });
  expect(await reaches(id, "done")).toMatchObject({ result: "ERR_WAIT_CANCELLED" });
});

describe("with every message dropped", () => {
  // A subscriber of another server hears nothing.
  const openDeaf = () => open({ subscriberUrl: redisUrl() });

  test("a worker finds a wait after ten seconds, and sends nothing before", async () => {
    const { other, work, state, sent } = await openDeaf();
    const until = stopTimers();
    const started = gate();
    work(started.open, { pollMs: undefined });
    await until(async () => (await state()).wakeAt);
    const id = await other.ready();
    sent.length = 0;
    vi.advanceTimersByTime(9000);
    expect([(await other.waits.get(id)).status, sent]).toEqual(["ready", []]);
    vi.advanceTimersByTime(1000);
    expect(await started.opened).toMatchObject({ id });
  });

  test("outcome finds the end after ten seconds, and sends nothing before", async () => {
    const { other, waits, state, sent } = await openDeaf();
    const { id } = await other.park();
    const until = stopTimers();
    const outcome = waits.outcome(id, { timeoutMs: HOUR });
    await until(async () => (await state()).watchUntil);
    await other.waits.cancel(id);
    sent.length = 0;
    vi.advanceTimersByTime(9000);
    expect([(await other.waits.get(id)).status, sent]).toEqual(["cancelled", []]);
    vi.advanceTimersByTime(1000);
    expect(await outcome).toMatchObject({ status: "cancelled" });
  });
});

describe("nothing is published", () => {
  const published = () => timesCalled(server.admin, "publish");

  test("when nobody sleeps", async () => {
    const [{ ready, drain, other, reaches }, before] = [await open(), await published()];
    await ready();
    expect(await drain()).toHaveLength(1);
    other.work(() => {});
    await reaches(await ready(), "done");
    expect(await published()).toBe(before);
  });

  test("for a deadline that comes after the worker's next look", async () => {
    const [{ other }, before] = [await sleeping(), await published()];
    await other.park({ timeoutMs: 2 * HOUR });
    expect(await published()).toBe(before);
  });

  test("after the first message that a closed worker leaves unanswered", async () => {
    const { other, worker } = await sleeping();
    await worker.close();
    await other.ready();
    const before = await published();
    await other.ready();
    expect(await published()).toBe(before);
  });
});

test("a stranger's messages on the channel change nothing", async () => {
  const { other, waits, key, asleep, reaches, lines } = await sleeping();
  const { id } = await other.park();
  const outcome = waits.outcome(id, { timeoutMs: HOUR });
  for (const message of ["", "due", "ended ", `ended ${id}`, "ended __proto__", Buffer.from([255, 0])]) {
    await server.admin.publish(key("wake"), message);
  }
  await asleep();
  await other.signal();
  expect([await outcome, lines]).toEqual([await reaches(id, "done"), []]);
});
