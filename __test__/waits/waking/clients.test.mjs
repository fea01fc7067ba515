// Every kind of subscriber: woken, shared, cut off, refused and closed.
import { randomUUID } from "node:crypto";
import { createWaits } from "@adjudicate/runtime/waits";
import { Redis } from "ioredis";
import { Redis as Redis5 } from "ioredis5";
import { Redis as Valkey } from "iovalkey";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startProxy } from "../../../scripts/proxy.mjs";
import { clients, forTest } from "../../support/clients.mjs";
import { HOUR, gate } from "../../support/queue.mjs";
import { nodeRedis } from "../../support/redis.mjs";
import { useCluster, useServer } from "../../support/servers.mjs";
import { NO_MESSAGES, WAKE_AT, elsewhere, stopTimers, subscribed, subscribers, usual } from "./sleepers.mjs";

const server = useServer();
const SCRIPTS = ["~waits:*", "+eval", "+evalsha", "+time", "+get", "+set", "+@hash", "+@sortedset"];
const CHANNELS = ["&waits:*", "+publish", "+subscribe", "+unsubscribe"];

/** The URL of a new user. ioredis sends `INFO` when it connects. */
async function user(rules) {
  const name = randomUUID();
  await server.admin.aclSetUser(name, ["on", ">secret", "resetchannels", "+info", ...rules]);
  return server.url.replace("//", `//${name}:secret@`);
}

/** A proxy whose connections the test cuts, and refuses until it restores them. */
async function cuttable() {
  const cuts = [];
  let isDown = false;
  const proxy = await startProxy(server.port, (cut) => {
    cuts.push(cut);
    const relay = (_chunk, forward) => (isDown ? cut() : forward());
    return { request: relay, reply: relay };
  });
  onTestFinished(proxy.stop);
  return {
    url: proxy.url,
    cut: () => ((isDown = true), cuts.forEach((cut) => cut())),
    restore: () => (isDown = false),
  };
}

/** With timers stopped, only a message can settle it. */
async function expectOutcomeByMessage({ waits, other, state }) {
  const { id } = await other.park();
  const until = stopTimers();
  const outcome = waits.outcome(id, { timeoutMs: HOUR });
  await until(async () => (await state()).watchUntil);
  await other.waits.cancel(id);
  expect(await outcome).toMatchObject({ id, status: "cancelled" });
  vi.useRealTimers();
}

async function expectWorkerWoken({ asleep, other, reaches }) {
  await asleep();
  await reaches(await other.ready(), "done");
}

describe.for(subscribers)("$name", ({ kind, open }) => {
  const queueOn = async (url) => subscribed(server.admin, await open(kind.single(url)), server.admin);

  test("wakes a worker, which leaves no subscription when it closes, and then wakes the next", async () => {
    const q = await queueOn(server.url);
    for (let round = 0; round < 2; round++) {
      const worker = q.work();
      await expectWorkerWoken(q);
      expect(await q.subscriptions()).toBe(1);
      await worker.close();
      expect(await q.subscriptions()).toBe(0);
      await q.other.ready();
    }
    expect(q.lines).toEqual([]);
  });

  test("wakes outcome, which leaves no subscription", async () => {
    const q = await queueOn(server.url);
    await expectOutcomeByMessage(q);
    await expect.poll(q.subscriptions).toBe(0);
  });

  test("wakes a worker that starts while others close", async () => {
    const q = await queueOn(server.url);
    const closing = [q.work().close(), q.work().close()];
    q.work();
    await Promise.all(closing);
    await expectWorkerWoken(q);
    expect([await q.subscriptions(), q.lines]).toEqual([1, []]);
  });

  test("is shared by several queues and workers, which close one by one", async () => {
    const subscriber = await open(kind.single(server.url));
    const queues = Array.from({ length: 12 }, () => subscribed(server.admin, subscriber, server.admin));
    const [workers, spare] = [queues.map((q) => q.work()), queues[0].work()];
    await Promise.all(queues.map(expectWorkerWoken));
    await Promise.all(workers.map((worker) => worker.close()));
    expect(await server.admin.pubSubChannels()).toEqual([queues[0].key("wake")]);
    await expectWorkerWoken(queues[0]);
    await spare.close();
    expect([await server.admin.pubSubChannels(), queues.flatMap((q) => q.lines)]).toEqual([[], []]);
  });

  test("leaves a worker and outcome polling while it is cut off, and wakes them once it is back", async () => {
    const link = await cuttable();
    const q = await queueOn(link.url);
    q.work();
    await q.asleep();
    link.cut();
    expect(await q.waits.outcome(await q.other.ready(), { timeoutMs: HOUR })).toMatchObject({ status: "done" });
    expect((await q.state()).wakeAt).toBeUndefined();
    link.restore();
    await expectWorkerWoken(q);
    await expectOutcomeByMessage(q);
  });

  test("has no subscription when it comes back, if its worker closed meanwhile", async () => {
    const link = await cuttable();
    const subscriber = await open(kind.single(link.url));
    const [first, second] = [0, 1].map(() => subscribed(server.admin, subscriber, server.admin));
    const [worker] = [first.work(), second.work()];
    await Promise.all([first.asleep(), second.asleep()]);
    link.cut();
    await second.reaches(await second.other.ready(), "done");
    const closing = worker.close();
    link.restore();
    await Promise.all([closing, second.asleep()]);
    await expect.poll(() => server.admin.pubSubChannels()).toEqual([second.key("wake")]);
  });

  test("leaves a worker polling, with one warning, if its user has no channels", async () => {
    const url = await user(SCRIPTS);
    const subscriber = await open(kind.single(url));
    const listeners = () => (subscriber.client?.status ? subscriber.client : subscriber).listenerCount("ready");
    const [q, before] = [subscribed(await forTest(kind.single(url)), subscriber, server.admin), listeners()];
    const worker = q.work();
    await expect.poll(q.warnings).toEqual([NO_MESSAGES]);
    expect(await q.waits.outcome(await q.other.ready(), { timeoutMs: HOUR })).toMatchObject({ status: "done" });
    await worker.close();
    expect(q.lines).toEqual([["warn", NO_MESSAGES, { queue: q.name, err: expect.stringContaining("NOPERM") }]]);
    expect(listeners()).toBe(before);
  });

  test("needs no more of an ACL than the guide lists", async () => {
    const url = await user([...SCRIPTS, ...CHANNELS]);
    const redis = await forTest(usual.single(url));
    const q = subscribed(redis, await open(kind.single(url)), server.admin);
    const worker = q.work();
    await expectWorkerWoken({ ...q, other: elsewhere(redis, q.name) });
    await worker.close();
    expect([await q.subscriptions(), q.lines]).toEqual([0, []]);
  });
});

test.for(clients)("$name leaves a worker polling, with one warning, if it can never log in", async (kind) => {
  const connection = kind.single(server.url.replace("//", "//nobody:wrong@"));
  if (kind.name === "ioredis") onTestFinished(connection.close);
  const q = subscribed(server.admin, connection.client, server.admin);
  q.work();
  await expect.poll(q.warnings).toEqual([NO_MESSAGES]);
  await q.reaches(await q.other.ready(), "done");
});

test.for([
  ["ioredis 5", Redis5, {}],
  ["iovalkey", Valkey, {}],
  ["ioredis with a keyPrefix", Redis, { keyPrefix: "app:" }],
  ["ioredis without an offline queue", Redis, { enableOfflineQueue: false }],
  ["ioredis that connects lazily", Redis, { lazyConnect: true }],
])("%s wakes a worker", async ([, Client, options]) => {
  const subscriber = new Client(server.url, options);
  onTestFinished(() => subscriber.disconnect());
  const q = subscribed(server.admin, subscriber, server.admin);
  q.work();
  await expectWorkerWoken(q);
  expect(q.lines).toEqual([]);
});

describe.for(Object.entries(nodeRedis))("%s", ([, { createClient }]) => {
  test("may be connected by its owner after a worker has started", async () => {
    const subscriber = createClient({ url: server.url });
    const q = subscribed(server.admin, subscriber, server.admin);
    const worker = q.work();
    await q.asleep();
    await subscriber.connect();
    await worker.close();
    expect(await subscriber.ping()).toBe("PONG");
    await subscriber.disconnect();
  });

  test("leaves a worker polling if its owner closes it", async () => {
    const subscriber = await createClient({ url: server.url }).connect();
    const q = subscribed(server.admin, subscriber, server.admin);
    const worker = q.work();
    await q.asleep();
    await subscriber.disconnect();
    await q.reaches(await q.other.ready(), "done");
    await worker.close();
    q.work();
    await expect.poll(q.warnings).toEqual([NO_MESSAGES]);
    expect(await q.subscriptions()).toBe(0);
  });

  test("is not taken to be listening during a long outage", async () => {
    const link = await cuttable();
    const subscriber = createClient({ url: link.url, socket: { reconnectStrategy: HOUR } });
    let failures = 0;
    await subscriber.on("error", () => failures++).connect();
    onTestFinished(() => subscriber.disconnect());
    const q = subscribed(server.admin, subscriber, server.admin);
    const until = stopTimers();
    q.work();
    await until(async () => (await q.state()).wakeAt);
    link.cut();
    await until(() => failures > 1);
    for (let round = 0; round < 3; round++) {
      const id = await q.other.ready();
      await until(async () => (await q.waits.get(id)).status === "done", 10_000);
      expect((await q.state()).wakeAt).toBeUndefined();
    }
  });
});

describe("a producer whose user has no channels", () => {
  async function open() {
    const q = subscribed(server.admin, await forTest(usual.single(server.url)), server.admin);
    return { ...q, other: elsewhere(await forTest(usual.single(await user(SCRIPTS))), q.name) };
  }

  test("sets the workers polling from their next look, with one warning", async () => {
    const { other, work, state, lines, waits } = await open();
    const until = stopTimers();
    let started = gate();
    work(() => started.open(), { pollMs: undefined });
    await until(async () => (await state()).wakeAt);
    for (const ms of [10_000, 100, 100]) {
      started = gate();
      const id = await other.ready();
      vi.advanceTimersByTime(ms);
      await started.opened;
      await until(async () => (await waits.get(id)).status === "done");
    }
    expect(lines).toEqual([["warn", NO_MESSAGES, expect.objectContaining({ err: expect.stringMatching(/publish/) })]]);
  });

  test("sets outcome polling from its next look", async () => {
    const { other, state, waits } = await open();
    const parked = [await other.park(), await other.park()];
    const until = stopTimers();
    const outcomes = parked.map(({ id }) => waits.outcome(id, { timeoutMs: HOUR }));
    await until(async () => (await state()).watchUntil);
    for (const [at, ms] of [10_000, 100].entries()) {
      await other.waits.cancel(parked[at].id);
      vi.advanceTimersByTime(ms);
      expect(await outcomes[at]).toMatchObject({ status: "cancelled" });
    }
  });
});

test("outcome polls if its user may subscribe but not write", async () => {
  const url = await user([...SCRIPTS, ...CHANNELS, "-@write"]);
  const { waits, other } = subscribed(await forTest(usual.single(url)), await forTest(usual.single(url)), server.admin);
  const { id } = await other.park();
  await server.admin.aclLogReset();
  const outcome = waits.outcome(id, { timeoutMs: HOUR });
  await expect.poll(() => server.admin.aclLog()).not.toEqual([]);
  await other.waits.cancel(id);
  expect(await outcome).toMatchObject({ status: "cancelled" });
});

describe("on a cluster", () => {
  const nodes = useCluster();
  const urls = () => nodes.map(({ url }) => url);
  const channels = async () => (await Promise.all(nodes.map(({ admin }) => admin.pubSubChannels()))).flat();

  describe.for(subscribers)("$name", ({ kind, open }) => {
    async function openQueues(names) {
      const [redis, admin] = await Promise.all([kind, usual].map((it) => forTest(it.cluster(urls()))));
      const subscriber = await open(kind.cluster(urls()));
      const prefix = randomUUID();
      return names.map((name) => subscribed(redis, subscriber, admin, { name: `${prefix}-${name}` }));
    }

    test("wakes the workers and outcome of several queues, and leaves no subscription", async () => {
      const queues = await openQueues(["a", "b", "c", "d", "e", "f"]);
      const workers = queues.map((q) => q.work());
      await Promise.all(queues.map(expectWorkerWoken));
      await Promise.all(workers.map((worker) => worker.close()));
      expect([await channels(), queues.flatMap((q) => q.lines)]).toEqual([[], []]);
      await expectOutcomeByMessage(queues[0]);
      await expect.poll(channels).toEqual([]);
    });

    test("wakes a worker after its connection is cut", async () => {
      const [q] = await openQueues(["a"]);
      q.work();
      await q.asleep();
      for (const { admin } of nodes) await admin.sendCommand(["CLIENT", "KILL", "TYPE", "pubsub"]);
      await expect.poll(channels).toEqual([q.key("wake")]);
      await q.reaches(await q.other.ready(), "done");
    });

    // An ioredis cluster does not tell of its subscriber's connection.
    if (kind.name === "ioredis") return;
    test("makes a worker look for what it missed when its connection is cut", async () => {
      const [q] = await openQueues(["a"]);
      q.work();
      await q.asleep();
      const { id } = await q.other.park();
      await q.asleep();
      // Without `wakeAt` no message is sent, as if it had been lost with the connection.
      const admin = await forTest(usual.cluster(urls()));
      const state = JSON.parse(await admin.hGet(q.key("records"), "state")).with(WAKE_AT, 0);
      await admin.hSet(q.key("records"), "state", JSON.stringify(state));
      await q.other.signal();
      for (const node of nodes) await node.admin.sendCommand(["CLIENT", "KILL", "TYPE", "pubsub"]);
      await q.reaches(id, "done");
    });
  });
});

test.for(clients)("$name is refused as its own subscriber", async (kind) => {
  const { redis, client } = kind.single(server.url);
  for (const subscriber of [redis, client]) {
    expect(() => createWaits({ redis, subscriber })).toThrow(
      expect.objectContaining({ code: "ERR_INVALID_ARG_VALUE", message: expect.stringMatching(/^subscriber /) }),
    );
  }
});

test.for([true, "redis://localhost", {}, Promise.resolve(), () => {}])(
  "%o is refused as a subscriber",
  (subscriber) => {
    expect(() => createWaits({ redis: server.admin, subscriber })).toThrow(
      expect.objectContaining({ code: "ERR_INVALID_ARG_TYPE", message: expect.stringMatching(/^subscriber/) }),
    );
  },
);
