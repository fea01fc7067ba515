// Subscribers whose copies are unlike a plain client's: a Sentinel's, and a multi-database client's.
import { createMultiDbClient } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { sentinelClients, useSentinel } from "../../support/sentinel.mjs";
import { subscribed } from "./sleepers.mjs";

const group = useSentinel();
const multiDb = () => createMultiDbClient({ databases: [{ options: { url: group.master.url } }] });

async function connected({ client }) {
  await client.connect();
  onTestFinished(() => client.destroy());
  return client;
}

/** The ids of the master's connections, other than those of the replica and the Sentinel. */
async function connections() {
  const list = await group.master.admin.clientList();
  return list.filter(({ name, flags }) => !name.startsWith("sentinel-") && flags !== "S").map(({ id }) => id);
}

describe.for([
  ["sentinel.duplicate()", () => sentinelClients[0].through(group).client.duplicate()],
  ["an unconnected multi-database client", () => multiDb().client],
  ["a multi-database client's duplicate()", () => multiDb().client.duplicate()],
  ["a connected multi-database client", () => connected(multiDb())],
])("%s", ([, open]) => {
  test("wakes one worker after another, and leaves no connection of ours", async () => {
    const { admin } = group.master;
    const [q, before] = [subscribed(admin, await open(), admin), await connections()];
    await q.work().close();
    for (let round = 0; round < 2; round++) {
      const worker = q.work();
      await q.asleep();
      await q.reaches(await q.other.ready(), "done");
      await worker.close();
      await expect.poll(q.subscriptions).toBe(0);
      await q.other.ready();
    }
    await expect.poll(async () => (await connections()).filter((id) => !before.includes(id))).toEqual([]);
    expect(q.lines).toEqual([]);
  });
});
