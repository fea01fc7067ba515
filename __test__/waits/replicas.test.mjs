// `minReplicas`, against a real replica that the tests hold back.
import { createMemoryRedis, fromIoredis } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { Cluster as Cluster5, Redis as Redis5 } from "ioredis5";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clients, forTest, intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { gate, queue } from "../support/queue.mjs";
import { nodeRedis } from "../support/redis.mjs";
import { sentinelClients, useSentinel } from "../support/sentinel.mjs";
import { useCluster } from "../support/servers.mjs";

const NOT_REPLICATED = { code: "ERR_NOT_REPLICATED" };
const [PATIENT, HASTY] = [30_000, 150].map((replicaTimeoutMs) => ({ minReplicas: 1, replicaTimeoutMs }));
const [six, ioredis] = clients.slice(2);
const ignore = () => {};

// Each of the seven servers has two listeners for the exit.
process.setMaxListeners(20);
const group = useSentinel();
const nodes = useCluster({ hasReplica: true });
const urls = () => nodes.map(({ url }) => url);
const pair = () => group;
const shard = () => ({ master: nodes[0], replica: nodes[3] });

function connection(client, adapt = (redis) => redis) {
  client.on("error", ignore);
  const close = () => (client.destroy ? client.destroy() : client.disconnect());
  return { redis: adapt(client), ready: () => client.connect(), close };
}

const sentinelOf = (version, options) =>
  nodeRedis[version].createSentinel({
    name: "main",
    sentinelRootNodes: [{ host: "127.0.0.1", port: group.sentinel.port }],
    ...options,
  });

const inCluster = [
  ...clients.map((kind) => [`${kind.name} cluster`, () => kind.cluster(urls())]),
  ["ioredis 5 cluster", () => connection(new Cluster5(urls(), { lazyConnect: true }), fromIoredis)],
].map(([name, open]) => ({ name, open, servers: shard }));

const outsideCluster = [
  ...clients.map((kind) => [kind.name, () => kind.single(group.master.url)]),
  ...["node-redis 5", "node-redis 6"].map((version) => [
    `${version} pool`,
    () => connection(nodeRedis[version].createClientPool({ url: group.master.url })),
  ]),
  ...sentinelClients.map((kind) => [kind.name, () => kind.through(group)]),
  ["node-redis 5 Sentinel, reading replicas", () => connection(sentinelOf("node-redis 5", { replicaPoolSize: 1 }))],
  ["node-redis 6 Sentinel, reserved", () => connection(sentinelOf("node-redis 6", { reserveClient: true }))],
  [
    "node-redis 6, prefixed",
    () => connection(nodeRedis["node-redis 6"].createClient({ url: group.master.url, keyPrefix: "app:" })),
  ],
  ["ioredis 5", () => connection(new Redis5(group.master.url, { lazyConnect: true }), fromIoredis)],
].map(([name, open]) => ({ name, open, servers: pair }));

let names = 0;
/** A new queue's name. In the cluster, its slot is the first master's. */
async function nameOnFirstMaster() {
  const name = `queue-${names++}`;
  return (await nodes[0].admin.clusterKeySlot(name)) <= 5460 ? name : nameOnFirstMaster();
}

/** The replica stays connected, and applies nothing. Gives the function that lets it go on. */
async function holdBack({ admin }) {
  await admin.sendCommand(["CLIENT", "PAUSE", "600000", "WRITE"]);
  const release = () => admin.sendCommand(["CLIENT", "UNPAUSE"]);
  onTestFinished(release);
  return release;
}

const isBlocked = async ({ admin }) => /flags=b .*cmd=wait/.test(await admin.sendCommand(["CLIENT", "LIST"]));

describe.for([...outsideCluster, ...inCluster])("$name", ({ open, servers }) => {
  test("a write resolves only once the replica has it, a duplicate too, and a read does not wait", async () => {
    const [{ master, replica }, redis, name] = [servers(), await forTest(open()), await nameOnFirstMaster()];
    const [patient, hasty] = [PATIENT, HASTY].map((options) => queue(redis, { name, ...options }));
    await master.admin.scriptFlush();
    const { id } = await patient.park({ correlationId: "first" });

    const [release, envelope] = [await holdBack(replica), envelopeFor()];
    await expect(hasty.park({ envelope })).rejects.toMatchObject(NOT_REPLICATED);
    // A connection that has written nothing has nothing to wait for, unless the duplicate writes.
    const other = queue(await forTest(open()), { name, ...HASTY });
    await expect(other.park({ envelope })).rejects.toMatchObject(NOT_REPLICATED);
    expect(await hasty.waits.get(id)).toMatchObject({ status: "waiting" });

    await expect.poll(() => isBlocked(master)).toBe(false);
    const cancelled = patient.waits.cancel(id);
    await expect.poll(() => isBlocked(master)).toBe(true);
    await release();
    expect(await cancelled).toBe(true);
    expect(await patient.park({ envelope })).toMatchObject({ parked: true, duplicate: true });
  });

  test("a connection that drops between the script and its WAIT confirms nothing", async () => {
    const [{ master, replica }, redis, name] = [servers(), await forTest(open()), await nameOnFirstMaster()];
    await queue(redis, { name, ...PATIENT }).park();
    await holdBack(replica);
    const { signal } = queue(redis, { name, minReplicas: 1, replicaTimeoutMs: 1500 });
    const outcome = signal().catch((error) => error);
    await expect.poll(() => isBlocked(master)).toBe(true);
    const [, id] = /^id=(\d+) .*flags=b .*cmd=wait/m.exec(await master.admin.sendCommand(["CLIENT", "LIST"]));
    await master.admin.sendCommand(["CLIENT", "KILL", "ID", id]);
    expect(await outcome).toMatchObject(NOT_REPLICATED);
  });
});

test.for(inCluster)("$name: after a slot moves, only its new master's replicas count", async ({ open }) => {
  const [redis, name] = [await forTest(open()), await nameOnFirstMaster()];
  const slot = `${await nodes[0].admin.clusterKeySlot(name)}`;
  async function moveTo(target) {
    const id = await target.admin.clusterMyId();
    const masters = [target, ...nodes.slice(0, 3).filter((node) => node !== target)];
    for (const { admin } of masters) await admin.flushAll();
    // The claim with the highest epoch wins, so all must know the target's before it makes one.
    const [, epoch] = (await target.admin.sendCommand(["CLUSTER", "BUMPEPOCH"])).split(" ");
    for (const { admin } of masters) {
      await expect.poll(() => admin.clusterNodes()).toMatch(new RegExp(`^${id} .* ${epoch} connected`, "m"));
    }
    for (const { admin } of masters) await admin.sendCommand(["CLUSTER", "SETSLOT", slot, "NODE", id]);
  }
  // Both masters have the script, so that no NOSCRIPT makes the client send it a second time.
  await queue(redis, { name: "c" }).park({ correlationId: name });
  await queue(redis, { name, ...PATIENT }).park();

  await moveTo(nodes[1]);
  const subject = queue(redis, { name, minReplicas: 1, replicaTimeoutMs: 500 });
  await expect(subject.park()).rejects.toMatchObject(NOT_REPLICATED);
  await moveTo(nodes[0]);
  // The first try may spend its time in a WAIT on the master that has no replica.
  await expect.poll(() => subject.park()).toMatchObject({ parked: true });
});

describe.for([six, ioredis])("$name", (kind) => {
  const connect = () => forTest(kind.single(group.master.url));
  const waitsSent = async () =>
    Number(/cmdstat_wait:calls=(\d+)/.exec(await group.master.admin.info("commandstats"))?.[1] ?? 0);

  test("calls that share a script share a WAIT, and reads send none", async () => {
    const { waits, park } = queue(await connect(), { ...PATIENT, quotaPerSession: Infinity });
    const { id } = await park();
    const before = await waitsSent();
    await Promise.all(Array.from({ length: 8 }, (_, correlationId) => park({ correlationId })));
    await Promise.all([waits.get(id), waits.history(id), waits.page({}), waits.stats(), waits.health()]);
    await waits.outcome(id, { timeoutMs: 1 });
    expect((await waitsSent()) - before).toBe(1);
  });

  test("a burst's timeouts run out together, and leave few WAITs to block the connection", async () => {
    const redis = await connect();
    await queue(redis, PATIENT).park();
    const { waits, signal } = queue(redis, HASTY);
    await holdBack(group.replica);
    const before = await waitsSent();
    const burst = Array.from({ length: 3200 }, (_, correlationId) =>
      signal({ correlationId }).catch(({ code }) => code),
    );
    expect(new Set(await Promise.all(burst))).toEqual(new Set([NOT_REPLICATED.code]));
    await waits.stats();
    expect((await waitsSent()) - before).toBeLessThan(20);
  });

  test("a worker warns and starts no handler until the replica is back, and loses no attempt", async () => {
    const [subject, seen] = [queue(await connect(), HASTY), []];
    const direct = queue(group.master.admin, { name: subject.name, minReplicas: 0 });
    const release = await holdBack(group.replica);
    const id = await direct.ready();
    subject.work((wait) => void seen.push(wait.attempt), { maxAttempts: 1 });
    await expect.poll(() => JSON.stringify(subject.lines)).toMatch(/cannot work the queue/);
    expect(JSON.stringify(subject.lines)).toMatch(/did not confirm within 150 ms/);
    const before = await waitsSent();
    await expect.poll(waitsSent).toBeGreaterThan(before + 2);
    expect(seen).toEqual([]);
    await release();
    expect(await direct.reaches(id, "done")).toMatchObject({ attempt: 1 });
    expect(seen).toEqual([1]);
  });

  test("a result that the replica is slow to get is kept, and its handler runs once", async () => {
    const [subject, held] = [queue(await connect(), HASTY), gate()];
    const direct = queue(group.master.admin, { name: subject.name, minReplicas: 0 });
    const id = await direct.ready();
    let runs = 0;
    const worker = subject.work(() => (runs++, held.opened));
    await expect.poll(() => runs).toBe(1);
    const [release, before] = [await holdBack(group.replica), await waitsSent()];
    held.open("paid");
    await expect.poll(waitsSent).toBeGreaterThan(before + 3);
    await release();
    await worker.close();
    expect([await direct.waits.get(id), runs]).toMatchObject([{ status: "done", result: "paid", attempt: 1 }, 1]);
  });

  test("drain rejects while too few replicas answer", async () => {
    const { drain } = queue(await connect(), { ...HASTY, minReplicas: 2 });
    await expect(drain()).rejects.toMatchObject(NOT_REPLICATED);
  });

  test("a user who may not send WAIT is told so", async () => {
    await group.master.admin.sendCommand(["ACL", "SETUSER", "nowait", "on", ">secret", "~*", "+@all", "-wait"]);
    const redis = await forTest(kind.single(group.master.url.replace("//", "//nowait:secret@")));
    await expect(queue(redis, PATIENT).park()).rejects.toMatchObject({
      ...NOT_REPLICATED,
      message: expect.stringMatching(/NOPERM.*'wait'/),
    });
  });
});

test("a script that was sent behind others loses no time while those are confirmed, and only then", async () => {
  const { admin } = group.master;
  await queue(admin, PATIENT).park();
  const [redis, replies] = [intercepted(admin), []];
  redis.multi = () => {
    const pipeline = admin.multi();
    const send = pipeline.execAsPipeline.bind(pipeline);
    pipeline.execAsPipeline = async () => {
      const [reply, held] = [await send(), gate()];
      replies.push(held);
      return held.opened.then(() => reply);
    };
    return pipeline;
  };
  const turn = () => new Promise((resolve) => setImmediate(resolve));
  const { signal } = queue(redis, PATIENT);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => vi.useRealTimers());
  const outcomes = [];
  for (let correlationId = 0; correlationId < 4; correlationId++) {
    outcomes.push(
      signal({ correlationId }).then(
        () => "confirmed",
        ({ code }) => code,
      ),
    );
    while (replies.length < outcomes.length) await turn();
  }
  // The second reply is late, as on a pool's silent connection. The third is no reason to give it more time.
  for (const at of [0, 2, 3, 1]) {
    vi.advanceTimersByTime(PATIENT.replicaTimeoutMs * 0.6);
    await turn();
    replies[at].open();
    await outcomes[at];
  }
  expect(await Promise.all(outcomes)).toEqual(["confirmed", NOT_REPLICATED.code, "confirmed", "confirmed"]);
});

test("an adapter of the user's own is refused, since writes would go past it to its ioredis client", () => {
  const client = new Redis5(group.master.url, { lazyConnect: true });
  const redis = { ...intercepted(fromIoredis(client)), client };
  expect(() => createWaits({ redis, minReplicas: 1 })).toThrow(
    expect.objectContaining({ code: "ERR_INVALID_ARG_VALUE", message: expect.stringMatching(/^minReplicas/) }),
  );
});

test("a client that cannot pipeline WAIT is refused at once, unless minReplicas is 0", () => {
  for (const redis of [createMemoryRedis(), intercepted(group.master.admin)]) {
    expect(() => createWaits({ redis, minReplicas: 1 })).toThrow(
      expect.objectContaining({ code: "ERR_INVALID_ARG_VALUE", message: expect.stringMatching(/^minReplicas/) }),
    );
    expect(createWaits({ redis, minReplicas: 0 }).name).toBe("default");
  }
});

test.for([
  ["minReplicas", -1, "ERR_OUT_OF_RANGE"],
  ["minReplicas", 1.5, "ERR_OUT_OF_RANGE"],
  ["minReplicas", true, "ERR_INVALID_ARG_TYPE"],
  ["replicaTimeoutMs", 0, "ERR_OUT_OF_RANGE"],
  ["replicaTimeoutMs", NaN, "ERR_OUT_OF_RANGE"],
  ["replicaTimeoutMs", Infinity, "ERR_OUT_OF_RANGE"],
])("%s of %s is refused", ([field, value, code]) => {
  expect(() => createWaits({ redis: group.master.admin, minReplicas: 1, [field]: value })).toThrow(
    expect.objectContaining({ code, message: expect.stringContaining(field) }),
  );
});
