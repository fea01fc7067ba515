import { describe, expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../scripts/proxy.mjs";
import { forTest } from "../support/clients.mjs";
import { NONE, queue } from "../support/queue.mjs";
import { sentinelClients, useSentinel } from "../support/sentinel.mjs";
import { session } from "../support/session.mjs";

const group = useSentinel({ masterArgs: ["--enable-debug-command", "local"] });
const [nodeRedis] = sentinelClients;

describe.each(sentinelClients)("$name", (kind) => {
  test("resumes one of three deliveries, on the atomic path", async () => {
    const { park, resume } = session(await forTest(kind.through(group)), { atomic: true });
    await park();
    const results = await Promise.all([resume(), resume(), resume()]);
    expect(results.filter(({ resumed }) => resumed)).toHaveLength(1);
  });

  test("parks, signals and handles a wait", async () => {
    const { waits, ready, drain } = queue(await forTest(kind.through(group)));
    await ready({ data: "paid" });
    expect((await drain()).map(({ data }) => data)).toEqual(["paid"]);
    expect(await waits.stats()).toEqual({ ...NONE, done: 1 });
  });
});

test("a replica that lags drops no signal", async () => {
  const redis = await forTest(nodeRedis.through(group, { replicaPoolSize: 1 }));
  const { park, resume, keys } = session(redis);
  // A replica whose writes are paused applies nothing from its master, and still serves reads.
  await group.replica.admin.sendCommand(["CLIENT", "PAUSE", "60000", "WRITE"]);
  onTestFinished(() => group.replica.admin.sendCommand(["CLIENT", "UNPAUSE"]));
  await park();
  expect(await redis.get(keys.pending)).toBeNull();
  expect((await resume()).resumed).toBe(true);
});

test("a commit that ran, and whose second copy is answered LOADING, hands the intent over", async () => {
  let isLoading = false;
  const proxy = await startProxy(group.master.port, (cut) => ({
    request: (_, forward) => forward(),
    reply: (chunk, forward) => (!isLoading && chunk.includes("\r\nresumed") ? void reload().then(cut) : forward()),
  }));
  onTestFinished(proxy.stop);

  // Redis answers others only after each kilobyte that it loads, and takes a twentieth of a second over each key.
  const { admin } = group.master;
  await admin.configSet({ "key-load-delay": "50000", "loading-process-events-interval-bytes": "1024" });
  await admin.configSet("rdbcompression", "no");
  await admin.mSet(Array.from({ length: 60 }, (_, n) => [`ballast:${n}`, "x".repeat(2048)]));
  const probe = await admin.duplicate().connect();
  onTestFinished(() => probe.destroy());
  let reloaded;
  async function reload() {
    isLoading = true;
    reloaded = admin.sendCommand(["DEBUG", "RELOAD"]);
    await expect.poll(() => probe.info("persistence")).toContain("\nloading:1");
  }

  const address = { host: "127.0.0.1", port: Number(new URL(proxy.url).port) };
  const nodeAddressMap = { [`127.0.0.1:${group.master.port}`]: address };
  const { park, resume, envelope, keys } = session(await forTest(nodeRedis.through(group, { nodeAddressMap })));
  await park();
  const error = await resume().catch((thrown) => thrown);
  await reloaded;
  expect(error).toMatchObject({
    code: "ERR_RESUME_OUTCOME_UNKNOWN",
    cause: { message: expect.stringMatching(/^LOADING/) },
  });
  expect([error.parked.envelope, await admin.get(keys.pending)]).toEqual([envelope, null]);
});
