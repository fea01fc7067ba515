// Runs one suite of waits on every client, alone and as a cluster, in memory, sealed, and with every script sent twice.
import { beforeAll, describe } from "vitest";
import { clients, conformingClients, forSuite, intercepted } from "./clients.mjs";
import { memoryQueue } from "./memory.mjs";
import { clockedQueue, gate, queue } from "./queue.mjs";
import { isRelease } from "./scale.mjs";
import { useCluster } from "./servers.mjs";

const usual = clients[2];

// Only the second reply is heard, as after a lost one.
const twice = (redis) => intercepted(redis, async (_, send) => (await send(), send()));

const SINGLES = [
  ...conformingClients.map((kind) => ({ name: kind.name, use: () => forSuite(kind), isBrief: kind === usual })),
  { name: "in memory", isBrief: true },
  { name: "sealed", use: () => forSuite(usual), options: { sealKeys: ["k".repeat(32)] }, isBrief: true },
  { name: "every script twice", use: () => twice(forSuite(usual)), isResent: true, isBrief: true },
];

// The clock's adapter would hide a node-redis 4 cluster from the package. waits/cluster.test.mjs has that one.
const CLUSTERED = conformingClients.slice(1).filter((kind) => kind.cluster);

/** `getRedis` gives the client once the suite has begun. Without it, each queue has an in-memory store of its own. */
function setupOf({ name, options: shared, isResent = false }, getRedis) {
  function open(own) {
    const options = { ...shared, ...own };
    const q = getRedis ? { ...clockedQueue(getRedis(), options), redis: getRedis() } : memoryQueue(options);
    const clock = getRedis && q.clock;
    const reopen = (changes, wrap = (redis) => redis) =>
      queue(wrap(q.redis), { ...options, name: q.name, clock, ...changes });
    return { ...q, reopen };
  }
  return { name, open, isResent };
}

/**
 * Declares `suite({ name, open, isResent })` once for each setup. `open(options)` gives a queue on a clock of the
 * test's own, with its `redis`, and with `reopen(options, wrap)`, which gives another process's view of that queue.
 * `isBrief` leaves out the clusters and all clients but one. It is the default, except before a release.
 */
export function describeSetups(suite, { isBrief = !isRelease } = {}) {
  for (const single of SINGLES.filter((it) => it.isBrief || !isBrief)) {
    describe(single.name, () => {
      const redis = single.use?.();
      suite(setupOf(single, redis && (() => redis)));
    });
  }
  if (isBrief) return;
  describe("on a cluster", () => {
    const nodes = useCluster();
    describe.each(CLUSTERED)("$name", (kind) => {
      let connection;
      beforeAll(async () => {
        connection = kind.cluster(nodes.map(({ url }) => url));
        await connection.ready();
        return connection.close;
      });
      suite(setupOf({ name: `${kind.name} cluster` }, () => connection.redis));
    });
  });
}

export const describeEverySetup = (suite) => describeSetups(suite, { isBrief: false });

/**
 * Has another process claim the ready wait and then stall, so that it renews no lease. `finish(result)` lets its
 * handler return, and resolves once it has reported that.
 */
export async function stalledRun(reopen) {
  const [started, stall] = [gate(), gate()];
  let hasStarted = false;
  const { drain, lines } = reopen({}, (redis) =>
    intercepted(redis, (_, send) => (hasStarted ? stall.opened.then(send) : send())),
  );
  const drained = drain(() => ((hasStarted = true), started.open(), stall.opened));
  await started.opened;
  return { lines, finish: async (result) => (stall.open(result), void (await drained)) };
}
