import { expect, onTestFinished, test } from "vitest";
import { cli } from "../support/cli.mjs";
import { queue } from "../support/queue.mjs";
import { session } from "../support/session.mjs";
import { useServer } from "../support/servers.mjs";

const server = useServer(["--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync-delay", "0"]);
const [plain, replica] = [useServer(["--maxmemory-policy", "allkeys-lru"]), useServer()];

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
  version: "ok",
  scripting: "ok",
  eviction: "ok",
  persistence: "ok",
  replicas: "note",
};

test("a durable server has no finding", async () => expect(await examine(server.url)).toEqual(HEALTHY));

test("each finding has its risk and its cure, within 80 columns", async () => {
  const { code, out } = await cli(["doctor", "--url", plain.url]);
  expect(out).toMatch(/^risk +eviction +allkeys-lru\n +Risk: .*\n.*Cure: maxmemory-policy noeviction$/ms);
  expect(out).toMatch(/^risk +persistence +no append-only file\n.*Cure: appendonly yes/ms);
  expect([code, out.match(/.{81}/)]).toEqual([1, null]);
});

test("a sync every second is a finding", async () => {
  await server.admin.configSet("appendfsync", "everysec");
  onTestFinished(() => server.admin.configSet("appendfsync", "always"));
  expect(await examine(server.url)).toEqual({ ...HEALTHY, code: 1, persistence: "risk" });
});

test("a check that the server refuses is unknown, and no failure", async () => {
  expect(await examine(await urlOfUser("hosted", "-config"))).toEqual({ ...HEALTHY, persistence: "unknown" });
  const blind = { version: "unknown", eviction: "unknown", persistence: "unknown", replicas: "unknown" };
  expect(await examine(await urlOfUser("blind", "-info"))).toEqual({ ...HEALTHY, ...blind });
});

test("refused scripting is a finding", async () => {
  const url = await urlOfUser("plain", "-@scripting");
  expect(await examine(url)).toEqual({ ...HEALTHY, code: 1, scripting: "risk", overdue: "unknown" });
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
