// Which path a call takes, on a server of its own, whose command counts show it.
import { fromIoredis } from "@adjudicate/runtime";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { clients, forTest, intercepted } from "../support/clients.mjs";
import { queue } from "../support/queue.mjs";
import { portable, stored } from "../support/redis.mjs";
import { useServer } from "../support/servers.mjs";
import { session } from "../support/session.mjs";

const server = useServer();
const UNAVAILABLE = { code: "ERR_ATOMIC_UNAVAILABLE" };

beforeEach(() => server.admin.configResetStat());

/** Only the portable path sends INCR. */
const tookPortablePath = async () => (await server.admin.info("commandstats")).includes("cmdstat_incr:");

async function cycle(redis, options) {
  const { park, resume } = session(redis, options);
  expect([await park(), (await resume()).resumed]).toEqual([{ parked: true, count: 1 }, true]);
}

async function userWith(kind, ...rules) {
  await server.admin.sendCommand(["ACL", "SETUSER", "app", "reset", "on", ">word", "~*", "+@all", ...rules]);
  return forTest(kind.single(server.url.replace("//", "//app:word@")));
}

describe.each(clients)("$name", (kind) => {
  const connect = () => forTest(kind.single(server.url));

  test("is atomic as it is, in three round trips", async () => {
    const redis = await connect();
    await cycle(redis);
    expect(await tookPortablePath()).toBe(false);
    const adapter = intercepted(redis);
    await cycle(adapter);
    expect(adapter.sent).toEqual(["evalSha", "get", "evalSha"]);
  });

  test.each([false, "false"])("is portable when atomic is %j", async (atomic) => {
    await cycle(await connect(), { atomic });
    expect(await server.admin.info("commandstats")).not.toContain("eval");
  });

  test("stays atomic while the scripts are flushed", async () => {
    const redis = await connect();
    await Promise.all(
      Array.from({ length: 8 }, async () => {
        for (let round = 0; round < 10; round++) await Promise.all([cycle(redis), server.admin.scriptFlush()]);
      }),
    );
    expect(await tookPortablePath()).toBe(false);
  });

  test.each(["get", "set"])("is portable when a spy overrides %s, unless told otherwise", async (method) => {
    const redis = await connect();
    vi.spyOn(redis, method);
    await cycle(redis, { atomic: true });
    expect(await tookPortablePath()).toBe(false);
    await cycle(redis);
    expect(await server.admin.info("commandstats")).toContain("cmdstat_incr:calls=2,");
  });

  test("falls back for a user without scripting, and remembers", async () => {
    const redis = intercepted(await userWith(kind, "-@scripting"));
    await cycle(redis);
    await cycle(redis);
    expect(redis.sent.filter((method) => method.startsWith("eval"))).toEqual(["evalSha"]);

    const { park, resume, rk } = session(redis);
    await park();
    const before = await stored(server.admin, rk);
    for (const call of [park, resume]) {
      const cause = { message: expect.stringContaining("NOPERM") };
      await expect(call({ atomic: true })).rejects.toMatchObject({ ...UNAVAILABLE, cause });
    }
    expect(await stored(server.admin, rk)).toEqual(before);
  });
});

test("the scripts need no command that the portable path does not", async () => {
  const commands = ["get", "set", "del", "incr", "decr", "expire", "eval", "evalsha"].map((command) => `+${command}`);
  await cycle(await userWith(clients[2], "-@all", "+@connection", ...commands), { atomic: true });
});

test("a user who may park but not GET still parks", async () => {
  expect(await session(await userWith(clients[2], "-get")).park()).toEqual({ parked: true, count: 1 });
});

test.each([
  ["denies SET", () => userWith(clients[2], "-set")],
  ["is full", () => server.admin.configSet("maxmemory", "1").then(() => server.admin)],
])("on a server that %s, a script changes nothing", async (_, restrict) => {
  const { park, resume, rk } = session(server.admin, { atomic: true });
  await park();
  const before = await stored(server.admin, rk);
  onTestFinished(() => server.admin.configSet("maxmemory", "0"));
  const redis = await restrict();
  for (const call of [park, resume])
    await expect(call({ redis, signal: "go" })).rejects.toThrow(/OOM|refused the script/);
  expect(await stored(server.admin, rk)).toEqual(before);
});

test.each([
  ["time", "TIME", (redis) => queue(redis).park()],
  ["hmget", "HMGET", (redis) => queue(redis).park()],
  ["evalsha", "EVALSHA and EVAL", (redis) => queue(redis).park()],
  ["set", "SET", (redis) => session(redis).park({ atomic: true })],
])("the error of a user without %s says to allow %s", async (denied, named, call) => {
  const message = expect.stringMatching(new RegExp(`: allow ${named}$`));
  await expect(call(await userWith(clients[2], `-${denied}`))).rejects.toMatchObject({ ...UNAVAILABLE, message });
});

describe.each(["TIME", "HMGET", "ZADD"])("a server without %s", (command) => {
  const lacking = useServer(["--rename-command", command, ""]);
  test("is told so, though its error names no command", () =>
    expect(queue(lacking.admin).park()).rejects.toThrow(new RegExp(`: allow (HSET and )?${command}$`)));
});

describe("a server that does not know scripts", () => {
  const plain = useServer(["--rename-command", "EVALSHA", "", "--rename-command", "EVAL", ""]);
  test("gets plain commands", () => cycle(plain.admin));
});

test("a subclass that encodes values sees every one", async () => {
  const { admin } = server;
  const redis = Object.assign(Object.create(intercepted(admin)), {
    get: async (key) => decodeURIComponent(await admin.get(key)),
    set: (key, value, options) => admin.set(key, encodeURIComponent(value), options),
  });
  await cycle(redis);
  expect(redis.sent).not.toContain("evalSha");
});

test("evalIncrCheck keeps park portable, and not resume", async () => {
  const redis = Object.assign(intercepted(server.admin), { evalIncrCheck: async () => 1 });
  await cycle(redis);
  expect(redis.sent.filter((method) => method !== "eval")).toEqual(["get", "get", "set", "set", "get", "evalSha"]);
});

test.each([undefined, 1, "OK", ["parked", 1]])("an evalSha that answers %j is given up", async (reply) => {
  const redis = intercepted(server.admin, (method, send) => (method === "evalSha" ? reply : send()));
  await cycle(redis);
  expect(redis.sent.filter((method) => method === "evalSha")).toHaveLength(1);
  await expect(session(redis).park({ atomic: true })).rejects.toMatchObject(UNAVAILABLE);
});

test("an adapter that runs the commit but drops its reply loses no intent", async () => {
  const { park, resume, keys } = session(server.admin, { atomic: true });
  await park();
  const redis = intercepted(server.admin, (method, send) => (method === "get" ? send() : send().then(() => {})));
  expect((await resume({ redis })).resumed).toBe(true);
  expect(await server.admin.mGet([keys.count, keys.cycle])).toEqual(["0", "1"]);
});

test("atomic: true refuses a thin wrapper, and atomic must be a boolean", async () => {
  const { park, resume, rk } = session(portable(server.admin));
  for (const call of [park, resume]) {
    await expect(call({ atomic: true })).rejects.toMatchObject(UNAVAILABLE);
    await expect(call({ atomic: "yes" })).rejects.toThrow("atomic must be a boolean");
  }
  expect(await stored(server.admin, rk)).toEqual({});
});

test("a bare ioredis client is told of fromIoredis, before any write", async () => {
  const { client, ...connection } = clients[3].single(server.url);
  await forTest(connection);
  const { park, resume, rk } = session(client);
  for (const call of [park, resume]) await expect(call()).rejects.toThrow(/fromIoredis/);
  expect(await stored(server.admin, rk)).toEqual({});
  expect(fromIoredis(client)).toBe(fromIoredis(client));
  expect(() => fromIoredis(server.admin)).toThrow("client.evalsha must be a function");
});

test("a client's keyPrefix covers the scripts' keys", async () => {
  const ioredis = new Redis(server.url, { keyPrefix: "app:", stringNumbers: true });
  const nodeRedis = await createClient({ url: server.url, keyPrefix: "app:" }).connect();
  onTestFinished(() => (ioredis.disconnect(), nodeRedis.destroy()));
  for (const redis of [fromIoredis(ioredis), nodeRedis]) {
    const { park, resume, keys } = session(redis, { atomic: true });
    await park();
    expect((await resume()).resumed).toBe(true);
    expect(await server.admin.exists(`app:${keys.token}`)).toBe(1);
  }
});
