// The command against a master that has one replica.
import { beforeAll, expect, test, vi } from "vitest";
import { applicationWith, cli } from "../support/cli.mjs";
import { queue } from "../support/queue.mjs";
import { useServer } from "../support/servers.mjs";

const [master, replica] = [useServer(["--repl-diskless-sync-delay", "0"]), useServer()];

beforeAll(async () => {
  await replica.admin.replicaOf("127.0.0.1", master.port);
  await vi.waitUntil(async () => (await master.admin.info("replication")).includes("state=online"), 60_000);
});

test.for([{ redis: "redis" }, { ioredis: "ioredis" }])("--min-replicas holds a change to it, on %o", async (client) => {
  const { name, park } = queue(master.admin, { rk: undefined });
  await park();
  const pause = (count) =>
    cli(["pause", "--url", master.url, "--name", name, "--min-replicas", count], { cwd: applicationWith(client) });
  const [enough, tooMany, unreadable] = [await pause("1"), await pause("2"), await pause("one")];
  expect(enough.code).toBe(0);
  expect(tooMany).toMatchObject({ code: 1, err: expect.stringContaining("that 2 replicas have the change") });
  expect(unreadable).toMatchObject({ code: 2, err: expect.stringContaining("--min-replicas must be a number") });
});

test("doctor suggests minReplicas on a server that refuses CONFIG", async () => {
  await master.admin.sendCommand(["ACL", "SETUSER", "hosted", "on", ">secret", "~*", "+@all", "-config"]);
  const { json } = await cli(["doctor", "--json", "--url", master.url.replace("//", "//hosted:secret@")]);
  expect(json.find(({ check }) => check === "replicas").cure).toContain("minReplicas");
});
