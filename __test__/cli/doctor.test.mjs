import { spawn } from "node:child_process";
import { once } from "node:events";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { SERVER_CHECKS } from "../../cli/doctor/server.js";
import { BIN, cli } from "../support/cli.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { clockedQueue, gate, queue } from "../support/queue.mjs";
import { session } from "../support/session.mjs";
import { useCluster, useServer } from "../support/servers.mjs";

const server = useServer(["--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync-delay", "0"]);
const [plain, replica] = [useServer(["--maxmemory-policy", "allkeys-lru"]), useServer()];

const nodes = useCluster();

beforeAll(() => queue(server.admin, { name: "default" }).park());

async function examine(url, ...args) {
  const { code, json } = await cli(["doctor", "--json", "--url", url, ...args]);
  return { code, ...Object.fromEntries(json.map(({ check, status }) => [check, status])) };
}

async function urlOfUser(name, ...rules) {
  await server.admin.sendCommand(["ACL", "SETUSER", name, "on", ">secret", "~*", "+@all", ...rules]);
  return server.url.replace("//", `//${name}:secret@`);
}

const HEALTHY = {
  code: 0,
  overdue: "ok",
  paused: "ok",
  handlers: "ok",
  memory: "ok",
  version: "ok",
  keys: "ok",
  scripting: "ok",
  safeguards: "ok",
  eviction: "ok",
  persistence: "ok",
  replicas: "note",
};

const UNREAD = { overdue: "unknown", paused: "unknown", handlers: "unknown", keys: "unknown", safeguards: "unknown" };

test("a durable server has no finding", async () => expect(await examine(server.url)).toEqual(HEALTHY));

test("each finding has its risk and its cure, within 80 columns", async () => {
  const { code, out } = await cli(["doctor", "--url", plain.url]);
  expect(out).toMatch(/^risk +eviction +allkeys-lru\n +Risk: .*\n.*Cure: maxmemory-policy noeviction$/ms);
  expect(out).toMatch(/^risk +persistence +no append-only file\n.*Cure: appendonly yes/ms);
  expect(out).toMatch(/ElastiCache,\s+keep\s+a\s+replica/);
  expect([code, out.match(/.{81}/)]).toEqual([1, null]);
});

test("a sync every second is a finding", async () => {
  await server.admin.configSet("appendfsync", "everysec");
  onTestFinished(() => server.admin.configSet("appendfsync", "always"));
  expect(await examine(server.url)).toEqual({ ...HEALTHY, code: 1, persistence: "risk" });
});

test("a check that the server refuses is unknown, and no failure", async () => {
  expect(await examine(await urlOfUser("hosted", "-config"))).toEqual({ ...HEALTHY, persistence: "unknown" });
  const blind = {
    memory: "unknown",
    version: "unknown",
    eviction: "unknown",
    persistence: "unknown",
    replicas: "unknown",
    safeguards: "warning",
  };
  expect(await examine(await urlOfUser("blind", "-info"))).toEqual({ ...HEALTHY, ...blind });
});

test("a refused WAIT is a warning", async () => {
  expect(await examine(await urlOfUser("no-wait", "-wait"))).toEqual({ ...HEALTHY, safeguards: "warning" });
});

test.for(["records", "index", "chores", "waiting", "ready", "timedOut", "running", "done", "dead", "cancelled"])(
  "a queue that has lost its key %s is a finding",
  async (lost) => {
    const { name, key, waits, park, ready, drain, work, reaches, clock } = clockedQueue(server.admin);
    await ready();
    await drain();
    await ready();
    await drain(() => Promise.reject(new Error("declined")), { maxAttempts: 1 });
    await waits.cancel((await park({ correlationId: "cancelled" })).id);
    const [id, hung] = [await ready(), gate()];
    onTestFinished(hung.open);
    work(() => hung.opened, { concurrency: 1 });
    await reaches(id, "running");
    await Promise.all([park(), ready(), park({ correlationId: "late", timeoutMs: 1 })]);
    clock.now += 1;
    await waits.pause();
    await drain();
    expect((await examine(server.url, "--name", name)).keys).toBe("ok");
    expect(await server.admin.del(key(lost))).toBe(1);
    expect(await examine(server.url, "--name", name)).toMatchObject({ keys: "risk" });
  },
);

test("refused scripting is a finding", async () => {
  const url = await urlOfUser("plain", "-@scripting");
  expect(await examine(url)).toEqual({ ...HEALTHY, code: 1, scripting: "risk", ...UNREAD });
});

test.for(["time", "zadd", "hset"])(
  "an ACL without %s is a finding, and its cure names the command",
  async (command) => {
    const { code, json } = await cli(["doctor", "--json", "--url", await urlOfUser(`no-${command}`, `-${command}`)]);
    const verdict = json.find(({ check }) => check === "scripting");
    expect([code, verdict]).toMatchObject([1, { status: "risk", cure: `ACL SETUSER <user> +${command}` }]);
  },
);

test("its script names a key, and a user who may only park and resume gets a warning", async () => {
  const url = await urlOfUser("drop-in", "resetkeys", "~defer:*");
  expect(await examine(url)).toEqual({ ...HEALTHY, ...UNREAD, scripting: "warning" });
});

test("doctor and signal work for a user who has only the commands that waits use", async () => {
  const used = "eval evalsha time get set hget hmget hset hdel hstrlen".split(" ").map((name) => `+${name}`);
  const url = await urlOfUser("narrow", "-@all", "+@connection", "+@sortedset", ...used);
  expect(await examine(url)).toMatchObject({ code: 0, overdue: "ok", scripting: "ok" });
  expect(await cli(["signal", "a", "b", "--url", url])).toMatchObject({ code: 0, err: "" });
});

test("a queue that does not exist is a note, which names those that do", async () => {
  const { code, json } = await cli(["doctor", "--json", "--url", server.url, "--name", "typo"]);
  const found = expect.stringMatching(/no queue "typo".*--name default/);
  expect([code, json[0]]).toMatchObject([0, { check: "overdue", status: "note", found }]);
});

test("a paused queue is a finding", async () => {
  const { name, waits } = queue(server.admin);
  await waits.pause();
  expect(await examine(server.url, "--name", name)).toEqual({ ...HEALTHY, code: 1, paused: "risk" });
});

test.for([
  [1000, "note"],
  [30_000, "warning"],
])("a handler that has run for ten leases of %i ms is a %s", async ([leaseMs, handlers]) => {
  const { name, ready, work, reaches } = queue(server.admin, { clock: { now: Date.now() - 10 * leaseMs } });
  const [id, hung] = [await ready(), gate()];
  onTestFinished(hung.open);
  work(() => hung.opened, { leaseMs: 3_600_000 });
  await reaches(id, "running");
  expect(await examine(server.url, "--name", name)).toEqual({ ...HEALTHY, handlers });
});

test("memory that is nearly full is a warning, with erase as the cure", async () => {
  await server.admin.set("ballast", "x".repeat(10_000_000));
  onTestFinished(() => Promise.all([server.admin.configSet("maxmemory", "0"), server.admin.del("ballast")]));
  await server.admin.configSet("maxmemory", "8mb");
  const { code, out } = await cli(["doctor", "--url", server.url]);
  expect([code, out]).toEqual([0, expect.stringMatching(/^warning +memory .* of 8.0 MB\n.*\n +Cure: erase/m)]);
});

test("on a cluster, records that near the largest size that can migrate are a warning", async () => {
  for (const { admin } of nodes) await admin.configSet("proto-max-bulk-len", "1mb");
  const name = "b"; // Its slot is the first node's.
  const { park } = queue(nodes[0].admin, { name });
  const size = async () => (await examine(nodes[1].url, "--cluster", "--name", name)).size;
  await park();
  expect(await size()).toBe("ok");
  for (const nonce of "123456789") await park({ envelope: envelopeFor({ nonce, payload: "x".repeat(100_000) }) });
  expect(await size()).toBe("warning");
});

test.for([
  ["6.2.6", "1", { status: "warning", risk: expect.stringMatching(/scripts bypass/) }],
  ["6.2.6", "0", { status: "risk", cure: expect.stringMatching(/6\.2\.7/) }],
  ["6.2.7", "1", { status: "note" }],
  ["6.2.14", "1", { status: "note" }],
])("the replicas of Redis %s are judged with min-replicas-to-write %s", async ([version, least, verdict]) => {
  const send = async (command) =>
    command === "INFO" ? `redis_version:${version}\r\nrole:master\r\nconnected_slaves:1\r\n` : ["", least];
  expect(await SERVER_CHECKS.replicas(send)).toMatchObject(verdict);
  expect((await SERVER_CHECKS.replicas(send)).cure).toMatch("minReplicas");
});

test("a finding exits 1 though the reader has gone", async () => {
  const child = spawn(process.execPath, [BIN, "doctor", "--url", plain.url]);
  child.stdout.destroy();
  expect(await once(child, "exit")).toEqual([1, null]);
});

test("a wait that no worker takes is a finding", async () => {
  const { name, park } = queue(server.admin, { clock: { now: Date.now() - 60_000 } });
  await park();
  expect((await examine(server.url, "--name", name)).overdue).toBe("ok");
  await park({ correlationId: "late", timeoutMs: 1 });
  expect(await examine(server.url, "--name", name)).toEqual({ ...HEALTHY, code: 1, overdue: "risk" });
});

test("the commands that only read change nothing", async () => {
  const { name, park } = queue(plain.admin);
  const [{ id }] = [await park(), await session(plain.admin, { rk: String }).park()];
  const changes = async () => /rdb_changes_since_last_save:\d+/.exec(await plain.admin.info("persistence"))[0];
  const before = await changes();
  for (const args of [["stats"], ["list"], ["show", id], ["parked"], ["doctor"]]) {
    expect((await cli([...args, "--name", name, "--url", plain.url])).out).toMatch(/waiting|yes/);
  }
  expect(await changes()).toBe(before);
});

test("a replica, and a master that would go on without its replica, are findings", async () => {
  await replica.admin.replicaOf("127.0.0.1", server.port);
  await expect.poll(() => server.admin.info("replication")).toMatch("state=online");
  expect([(await examine(replica.url)).replicas, (await examine(server.url)).replicas]).toEqual(["risk", "risk"]);
  await server.admin.configSet("min-replicas-to-write", "1");
  expect(await examine(server.url)).toEqual(HEALTHY);
});
