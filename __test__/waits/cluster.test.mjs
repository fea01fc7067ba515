import { expect, test } from "vitest";
import { clients, forTest } from "../support/clients.mjs";
import { NONE, queue } from "../support/queue.mjs";
import { useCluster } from "../support/servers.mjs";

const nodes = useCluster();
const connect = (kind) => forTest(kind.cluster(nodes.map(({ url }) => url)));

test.for(clients)("$name works several queues, spread over every master", async (kind) => {
  const redis = await connect(kind);
  const rk = (raw) => `${kind.name}:${raw}`;
  for (const name of ["a", "b", "c", "d", "e", "f"]) {
    const { waits, ready, drain } = queue(redis, { name, rk });
    for (let count = 0; count < 10; count++) await ready({ data: name });
    expect((await drain()).map(({ data }) => data)).toEqual(Array(10).fill(name));
    expect(await waits.stats()).toEqual({ ...NONE, done: 10 });
  }
  for (const { admin } of nodes) expect(await admin.keys(rk("*:records"))).not.toEqual([]);
});

test("an rk that drops the hash tag is refused with the cure", async () => {
  const { park } = queue(await connect(clients[2]), { rk: (raw) => raw.replaceAll(/[{}]/g, "") });
  await expect(park()).rejects.toMatchObject({ code: "ERR_ATOMIC_UNAVAILABLE", message: /hash tag/ });
});
