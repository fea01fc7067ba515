// While a slot moves, Redis refuses a script unless all its keys exist on one node.
import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { clients, forTest, intercepted } from "../support/clients.mjs";
import { queue } from "../support/queue.mjs";
import { useCluster } from "../support/servers.mjs";
import { session } from "../support/session.mjs";

const nodes = useCluster();
const moved = new Set();

/** Both entries with something parked, in a slot that has begun to move from the first node to the second. */
async function migrating(kind) {
  const [from, to] = nodes.map(({ admin }) => admin);
  let tag, slot;
  do slot = await from.clusterKeySlot((tag = randomUUID()));
  while (slot > 5460 || moved.has(slot));
  moved.add(slot);

  const client = await forTest(kind.cluster(nodes.map(({ url }) => url)));
  const failed = new Set();
  const redis = intercepted(client, (_, send, args) =>
    send().catch((error) => {
      if (!error.message.startsWith("NOSCRIPT")) failed.add(args[1].keys[0]);
      throw error;
    }),
  );
  const under = (prefix) => session(redis, { rk: (raw) => `{${tag}}${prefix}:${raw}`, atomic: true });
  const [resumer, parker, waits] = [under("a"), under("b"), queue(redis, { name: tag })];
  await Promise.all([resumer.park(), parker.park(), waits.park()]);
  await from.del(parker.keys.pending);

  const setSlot = (admin, state, id) => admin.sendCommand(["CLUSTER", "SETSLOT", `${slot}`, state, id]);
  await setSlot(to, "IMPORTING", await from.clusterMyId());
  await setSlot(from, "MIGRATING", await to.clusterMyId());
  return {
    failed,
    resume: resumer.resume,
    calls: () => [resumer.resume(), parker.park(), waits.park({ correlationId: "charge-2" })],
    async finish() {
      const keys = await from.clusterGetKeysInSlot(slot, 100);
      await from.sendCommand(["MIGRATE", "127.0.0.1", `${nodes[1].port}`, "", "0", "5000", "KEYS", ...keys]);
      for (const admin of [to, from, nodes[2].admin]) await setSlot(admin, "NODE", await to.clusterMyId());
    },
  };
}

// A wrapped node-redis 4 cluster sends scripts to the wrong node.
describe.each(clients.filter(({ name }) => name !== "node-redis 4"))("$name", (kind) => {
  test("calls of both entries outlast a short migration", async () => {
    const { calls, failed, finish } = await migrating(kind);
    const results = Promise.all(calls());
    await expect.poll(() => failed.size).toBe(3);
    await finish();
    expect(await results).toMatchObject([{ resumed: true }, { parked: true, count: 2 }, { parked: true }]);
  });

  test("after a few seconds they reject with the client's error, and the intent stays", async () => {
    const { calls, finish, resume } = await migrating(kind);
    for (const { reason } of await Promise.allSettled(calls())) {
      expect(reason.message).toMatch(/^(TRYAGAIN|Too many Cluster redirections)/);
    }
    await finish();
    expect((await resume()).resumed).toBe(true);
  });
});
