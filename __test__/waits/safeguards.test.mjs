// What a queue checks with no option set: that Redis will not evict it, and that a replica has each change.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clients, forTest } from "../support/clients.mjs";
import { queue } from "../support/queue.mjs";
import { useSentinel } from "../support/sentinel.mjs";
import { useServer } from "../support/servers.mjs";

const [lone, group] = [useServer(), useSentinel()];
const [PARKED, NOT_REPLICATED] = [{ parked: true }, { code: "ERR_NOT_REPLICATED" }];
const UNSAFE = { code: "ERR_UNSAFE_REDIS", message: expect.stringMatching(/maxmemory-policy.*allkeys-lfu/) };
const HASTY = { replicaTimeoutMs: 200 };
const REPLICA_AT = 14;

function evict(policy, maxmemory = "1gb") {
  onTestFinished(() => lone.admin.configSet("maxmemory", "0"));
  return lone.admin.configSet({ maxmemory, "maxmemory-policy": policy });
}

/** How often the server is sent a command during `act`, whether or not it refuses. */
async function tries({ admin }, command, act) {
  await admin.configResetStat();
  await act();
  const stats = new RegExp(`cmdstat_${command}:calls=(\\d+).*rejected_calls=(\\d+)`);
  const [, calls = 0, refused = 0] = stats.exec(await admin.info("commandstats")) ?? [];
  return Number(calls) + Number(refused);
}

async function holdBackReplica() {
  await group.replica.admin.sendCommand(["CLIENT", "PAUSE", "600000", "WRITE"]);
  const release = () => group.replica.admin.sendCommand(["CLIENT", "UNPAUSE"]);
  onTestFinished(release);
  return release;
}

/** Each wait is parked, released and handled, at its first attempt. */
async function live({ ready, drain }) {
  const ids = [await ready(), ...(await Promise.all([ready(), ready(), ready()]))];
  expect((await drain()).map(({ id, attempt }) => [id, attempt]).sort()).toEqual(ids.map((id) => [id, 1]).sort());
}

test("an evicting Redis refuses parks without allowEviction, while signals and workers go on", async () => {
  await evict("allkeys-lfu");
  const { name, park, signal, drain } = queue(lone.admin);
  await expect(park()).rejects.toMatchObject(UNSAFE);
  const { id } = await queue(lone.admin, { name, allowEviction: true }).park();
  await expect(park({ correlationId: "other" })).rejects.toMatchObject(UNSAFE);
  expect([await signal(), await drain()]).toMatchObject([{ released: 1 }, [{ id }]]);
});

test.for([
  ["allkeys-lfu", "0"],
  ["volatile-lru", "1gb"],
])("%s with a maxmemory of %s refuses no park", async ([policy, maxmemory]) => {
  await evict(policy, maxmemory);
  expect(await queue(lone.admin).park()).toMatchObject(PARKED);
});

test("a change of policy is seen after ten seconds, and INFO is not read sooner", async () => {
  const [{ name, park }, start] = [queue(lone.admin), performance.now()];
  await park();
  await evict("allkeys-lfu");
  const refusal = () => expect.poll(() => park().catch((error) => error), { timeout: 20_000 }).toMatchObject(UNSAFE);
  // One look reads two sections.
  expect(await tries(lone, "info", refusal)).toBe(2);
  expect(performance.now() - start).toBeGreaterThan(10_000);
  await evict("noeviction");
  expect(await queue(lone.admin, { name }).park()).toMatchObject(PARKED);
});

test("a call that fails, or finds no queue, does not use up the look at Redis", async () => {
  const [client, { name, waits }] = [lone.admin.duplicate(), queue(lone.admin)];
  const [unconnected, early] = [queue(client, { name }), queue(lone.admin, { name })];
  await early.drain();
  await waits.pause();
  await evict("allkeys-lfu");
  await expect(unconnected.park()).rejects.toThrow(/closed/);
  onTestFinished(() => client.destroy());
  await client.connect();
  await expect(unconnected.park()).rejects.toMatchObject(UNSAFE);
  await evict("noeviction");
  expect(await early.park()).toMatchObject(PARKED);
});

describe.for(clients)("$name", (kind) => {
  const connect = ({ url }) => forTest(kind.single(url));

  test("waits for a replica, but not on a lone server or with minReplicas: 0", async () => {
    const [redis, alone] = [await connect(group.master), queue(await connect(lone))];
    expect(await tries(lone, "wait", () => live(alone))).toBe(0);
    const [release, { name, park }] = [await holdBackReplica(), queue(redis, HASTY)];
    await expect(park()).rejects.toMatchObject(NOT_REPLICATED);
    expect(await queue(redis, { name, minReplicas: 0 }).signal()).toMatchObject({ released: 1 });
    await release();
    // This object learns of the replica from the reply to its first claim.
    expect(await queue(redis, { name }).drain()).toMatchObject([{ attempt: 1 }]);
  });

  test("stops waiting once no replica has been seen for 30 seconds", async () => {
    const { admin } = group.master;
    const { key, park, signal } = queue(await connect(group.master), HASTY);
    async function age(ms) {
      const state = JSON.parse(await admin.hGet(key("records"), "state"));
      await admin.hSet(key("records"), "state", JSON.stringify(state.with(REPLICA_AT, state[REPLICA_AT] - ms)));
    }
    await expect.poll(() => park()).toMatchObject(PARKED);
    await group.replica.admin.sendCommand(["REPLICAOF", "NO", "ONE"]);
    onTestFinished(async () => {
      await group.replica.admin.replicaOf("127.0.0.1", group.master.port);
      await vi.waitUntil(async () => (await admin.wait(1, 100)) === 1, 30_000);
    });
    await expect.poll(() => admin.info("replication")).not.toMatch("state=online");
    await age(20_000);
    await expect(park({ correlationId: "other" })).rejects.toMatchObject(NOT_REPLICATED);
    await age(10_000);
    expect(await signal()).toMatchObject({ released: 1, duplicate: false });
    expect(await tries(group.master, "wait", signal)).toBe(0);
  });

  test.for(["info", "wait"])("an ACL without %s fails no call, and is not asked again", async (command) => {
    await group.master.admin.aclSetUser(command, ["on", ">secret", "~*", "&*", "+@all", `-${command}`]);
    const subject = queue(await connect({ url: group.master.url.replace("//", `//${command}:secret@`) }));
    await live(subject);
    await group.master.admin.aclLogReset();
    await live(subject);
    expect([await group.master.admin.aclLog(), subject.lines]).toEqual([[], []]);
  });
});

test("a host that refuses WAIT in other words fails no call", async () => {
  const redis = await forTest(clients[2].single(group.master.url));
  const multi = redis.multi.bind(redis);
  const execAsPipeline = vi.fn(() => Promise.reject(new Error("ERR Command is not available: 'WAIT'")));
  redis.multi = () => Object.assign(multi(), { execAsPipeline });
  await live(queue(redis));
  expect(execAsPipeline).toHaveBeenCalledOnce();
});
