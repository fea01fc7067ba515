// Many calls at once, on servers that do not have the script yet.
import { AsyncLocalStorage } from "node:async_hooks";
import { beforeEach, describe, expect, test } from "vitest";
import { clients, forTest, intercepted } from "../support/clients.mjs";
import { gate, queue } from "../support/queue.mjs";
import { freshRk } from "../support/redis.mjs";
import { useCluster, useServer } from "../support/servers.mjs";
import { session } from "../support/session.mjs";

const server = useServer();
const nodes = useCluster();

beforeEach(() =>
  Promise.all([server, ...nodes].flatMap(({ admin }) => [admin.scriptFlush(), admin.configResetStat()])),
);

const sourcesSentTo = async ({ admin }) => Number(/cmdstat_eval:calls=(\d+)/.exec(await admin.info("commandstats"))[1]);
const burst = (count, call) => Promise.all(Array.from({ length: count }, (_, n) => call(n)));

const entries = {
  "the drop-in": (redis, rk = freshRk()) => session(redis, { rk, atomic: true, quotaPerSession: 1e6 }).park,
  waits: (redis, rk) => {
    const { park } = queue(redis, { rk, quotaPerSession: 1e6 });
    let parks = 0;
    return () => park({ correlationId: `charge-${parks++}` });
  },
};

describe.each(Object.entries(entries))("%s", (_, parkerOn) => {
  test.for(clients)("sends the source once for 2,000 parks on $name", async (kind) => {
    const park = parkerOn(await forTest(kind.single(server.url)));
    expect((await burst(2000, () => park())).every(({ parked }) => parked)).toBe(true);
    expect(await sourcesSentTo(server)).toBe(1);
  });

  test.for(clients)("sends it about once to each node of a cluster of $name", async (kind) => {
    const redis = await forTest(kind.cluster(nodes.map(({ url }) => url)));
    const rk = freshRk();
    await burst(300, (n) => parkerOn(redis, (raw) => `{${n}}${rk(raw)}`)());
    for (const node of nodes) expect(await sourcesSentTo(node)).toBeLessThanOrEqual(3);
  });

  test("a source that is never answered holds up no other call", async () => {
    const [never, sent] = [gate(), gate()];
    let sources = 0;
    const redis = intercepted(server.admin, (method, send) =>
      method === "eval" && sources++ === 0 ? never.opened : send(),
    );
    // The calls of one queue would share a script, so each has a queue of its own.
    const park = () => parkerOn(redis)();
    let parked = 0;
    for (let n = 0; n < 50; n++) void park().then(() => ++parked === 49 && sent.open());
    await sent.opened;
    expect(sources).toBe(2);
  });

  test("a server that keeps no script still serves every call", async () => {
    const forgetful = (method, send) => (method === "evalSha" ? Promise.reject(new Error("NOSCRIPT")) : send());
    const redis = intercepted(server.admin, forgetful);
    const park = parkerOn(redis);
    expect((await burst(100, () => park())).every(({ parked }) => parked)).toBe(true);
    expect(redis.sent.length).toBeLessThanOrEqual(100 * 10);
  });

  test("each command leaves in its caller's async context", async () => {
    const [storage, callers] = [new AsyncLocalStorage(), []];
    const redis = intercepted(server.admin, (_method, send) => (callers.push(storage.getStore()), send()));
    await burst(3, (n) => storage.run(n, parkerOn(redis)));
    expect(callers).toEqual([0, 1, 2, 0, 1, 2]);
  });
});
