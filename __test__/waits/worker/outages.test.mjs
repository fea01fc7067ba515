// A Redis that is frozen, out of reach, far away or unable to write.
import { describe, expect, onTestFinished, test } from "vitest";
import { forTest, intercepted } from "../../support/clients.mjs";
import { NONE, gate, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { useServer } from "../../support/servers.mjs";
import { behindProxy, bothClients, complaints, events } from "./trouble.mjs";

const client = useClient();
const own = useServer();
const LARGE = "x".repeat(100_000);

/** Stops this file's own server. Gives the function that lets it go on. */
async function freeze() {
  const pid = Number(/process_id:(\d+)/.exec(await own.admin.info("server"))[1]);
  const thaw = () => void process.kill(pid, "SIGCONT");
  process.kill(pid, "SIGSTOP");
  onTestFinished(thaw);
  return thaw;
}

describe.for(bothClients)("$name", (kind) => {
  test("a worker warns of a frozen Redis before its lease ends, and stores its result after the thaw", async () => {
    const { ready, work, reaches, lines } = queue(await forTest(kind.single(own.url)));
    const id = await ready();
    let thaw;
    work(async () => ((thaw = await freeze()), LARGE), { leaseMs: 1200 });
    await expect
      .poll(() => thaw && complaints(lines))
      .toContain("Redis has not answered in 900 ms, and leaseMs is 1200");
    thaw();
    expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result: LARGE });
  });

  test("a drain of a frozen Redis rejects, and its requests claim nothing after the thaw", async () => {
    const { waits, ready, drain } = queue(await forTest(kind.single(own.url)));
    const id = await ready();
    const thaw = await freeze();
    await expect(drain(undefined, { leaseMs: 200, maxAttempts: 1 })).rejects.toMatchObject({
      code: "ERR_REDIS_TIMEOUT",
    });
    thaw();
    expect(await events(waits, id)).toEqual(["parked", "heard"]);
  });

  test("a worker that is closed during an outage claims nothing when its client reconnects", async () => {
    const { waits, name, ready } = queue(client);
    const ids = await Promise.all(Array.from({ length: 16 }, () => ready()));
    const link = {};
    const cutOff = queue(await behindProxy(kind, link), { name });
    link.isDown = true;
    const worker = cutOff.work(() => {}, { maxAttempts: 1 });
    await expect.poll(() => link.cuts).toBeGreaterThan(0);
    await worker.close();
    link.isDown = false;
    // A client sends in order, so this answer follows whatever it had queued.
    await expect.poll(() => cutOff.waits.stats()).toEqual({ ...NONE, ready: 16 });
    for (const id of ids) expect(await events(waits, id)).toEqual(["parked", "heard"]);
  });

  test("a lease that is shorter than the round trip is named in a warning, and costs no attempt", async () => {
    const { waits, name, ready, drain } = queue(client);
    const id = await ready();
    const far = queue(await behindProxy(kind, { delayMs: 20 }), { name });
    const message = "leaseMs is 30, which is shorter than the round trip to Redis: raise it";
    const worker = far.work(() => {}, { leaseMs: 30, maxAttempts: 1 });
    await expect.poll(() => complaints(far.lines)).toContain(message);
    await worker.close();
    await expect(far.drain(undefined, { leaseMs: 30, maxAttempts: 1 })).rejects.toThrow(message);
    expect(await drain()).toMatchObject([{ id, attempt: 1 }]);
    expect(await waits.stats()).toEqual({ ...NONE, done: 1 });
  });
});

test("an outage of many tries costs no result, however large", async () => {
  let failures = 0;
  const flaky = intercepted(client, (_, send) => (failures-- > 0 ? Promise.reject(new Error("down")) : send()));
  const { name, ready, reaches } = queue(client);
  const id = await ready();
  queue(flaky, { name }).work(({ attempt }) => ((failures = 12), [attempt, LARGE]), { leaseMs: 400 });
  expect(await reaches(id, "done")).toMatchObject({ result: [1, LARGE] });
});

test("a Redis that answers but takes no writes costs no result", async () => {
  const { name, ready, reaches } = queue(own.admin);
  const id = await ready();
  let refusals = 0;
  const counted = intercepted(own.admin, (_, send) => send().catch((error) => (refusals++, Promise.reject(error))));
  const needReplicas = (count) => own.admin.configSet("min-replicas-to-write", count);
  onTestFinished(() => needReplicas("0"));
  queue(counted, { name }).work(() => needReplicas("1").then(() => LARGE), { leaseMs: 400 });
  await expect.poll(() => refusals).toBeGreaterThan(12);
  await needReplicas("0");
  expect(await reaches(id, "done")).toMatchObject({ attempt: 1, result: LARGE });
});

test("a claim that arrives at a closing worker is handed back, and costs no attempt", async () => {
  const { waits, name, ready, drain } = queue(client);
  const id = await ready();
  const [claimed, closing, runs] = [gate(), gate(), []];
  const held = intercepted(client, (_, send) =>
    send().then((reply) => (claimed.open(), closing.opened.then(() => reply))),
  );
  const worker = queue(held, { name }).work((wait) => runs.push(wait), { maxAttempts: 1 });
  await claimed.opened;
  const closed = worker.close();
  closing.open();
  await closed;
  expect([runs, await waits.stats()]).toEqual([[], { ...NONE, ready: 1 }]);
  expect(await drain()).toMatchObject([{ id, attempt: 1 }]);
});
