// What is particular to Upstash and GLIDE. The conformance suites run on both too.
import { fromGlide, fromUpstash } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { Decoder } from "@valkey/valkey-glide";
import { inspect } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectGlide, connectGlideCluster } from "../support/glide.mjs";
import { freshRk, stored } from "../support/redis.mjs";
import { useCluster, useServer } from "../support/servers.mjs";
import { session } from "../support/session.mjs";
import { startUpstash } from "../support/upstash.mjs";

const server = useServer();

async function forTest(connecting) {
  const { client, close } = await connecting;
  onTestFinished(close);
  return client;
}

const upstash = (options) => forTest(startUpstash(server.url, options));
const glide = (options) => forTest(connectGlide(server.url, options));
const script = (redis, source, ...args) => redis.eval(source, { keys: [], arguments: args });

describe.each([
  ["Upstash", fromUpstash, upstash],
  ["Upstash without pipelining", fromUpstash, () => upstash({ enableAutoPipelining: false })],
  ["Upstash without deserialization", fromUpstash, () => upstash({ automaticDeserialization: false })],
  ["Upstash in base64", fromUpstash, () => upstash({ responseEncoding: "base64" })],
  ["GLIDE", fromGlide, glide],
  ["GLIDE that decodes to bytes", fromGlide, () => glide({ defaultDecoder: Decoder.Bytes })],
])("%s", (_, adapt, connect) => {
  test("is refused bare, before any write, and the error names its adapter", async () => {
    const redis = await connect();
    const { park, resume, rk } = session(redis);
    const refusal = { code: "ERR_INVALID_ARG_TYPE", message: expect.stringContaining(`pass ${adapt.name}(client)`) };
    for (const call of [park, resume, async () => createWaits({ redis, rk })]) {
      await expect(call()).rejects.toMatchObject(refusal);
    }
    expect(await stored(server.admin, rk)).toEqual({});
  });

  test.each([true, false])("resumes one of three deliveries, and every key expires (atomic: %s)", async (atomic) => {
    await server.admin.scriptFlush();
    const { park, resume, rk } = session(adapt(await connect()), { atomic });
    await park();
    const results = await Promise.all([resume(), resume(), resume()]);
    expect(results.filter(({ resumed }) => resumed)).toHaveLength(1);
    const keys = await server.admin.keys(rk("*"));
    expect(keys.length).toBeGreaterThan(1);
    for (const key of keys) expect(await server.admin.ttl(key)).toBeGreaterThan(0);
  });

  test("passes texts through untouched", async () => {
    const redis = adapt(await connect());
    const texts = ['{ "a": 1.0 }', "", "null", "12", '"quoted"', "[]", "true", "é😀\0", "9007199254740993"];
    expect(await script(redis, "return ARGV", ...texts)).toEqual(texts);
    const key = freshRk()("text");
    for (const text of texts) {
      await redis.set(key, text, { EX: 60 });
      expect([await script(redis, "return ARGV[1]", text), await redis.get(key)]).toEqual([text, text]);
    }
    expect(await script(redis, "return {7, false, {'a'}, 'b\\255'}")).toEqual([7, null, ["a"], "b\ufffd"]);
    expect(await redis.expire(key, 60)).toBe(1);
  });

  test("gives Redis's errors in Redis's words", async () => {
    const redis = adapt(await connect());
    const words = `ASK BUSY CLUSTERDOWN CROSSSLOT ERR LOADING MASTERDOWN MISCONF MOVED NOAUTH NOPERM NOREPLICAS NOSCRIPT
      OOM READONLY TRYAGAIN WRONGTYPE`;
    for (const message of words.split(/\s+/).map((word) => `${word} 1 127.0.0.1:${server.port}`)) {
      await expect(script(redis, "return redis.error_reply(ARGV[1])", message)).rejects.toMatchObject({ message });
    }
  });

  test("has one adapter", async () => {
    const client = await connect();
    expect(adapt(client)).toBe(adapt(client));
  });
});

test.each([
  [fromUpstash, "client must be a Redis of @upstash/redis"],
  [fromGlide, "client.customCommand must be a function, got undefined"],
])("%o refuses another client", (adapt, message) => {
  expect(() => adapt(server.admin)).toThrow(expect.objectContaining({ code: "ERR_INVALID_ARG_TYPE", message }));
});

test.each([
  ["a spread copy of Upstash", fromUpstash, upstash, (client, methods) => ({ ...client, ...methods })],
  ["an heir of GLIDE", fromGlide, glide, (client, methods) => Object.assign(Object.create(client), methods)],
])("%s with a set of its own is taken as it is", async (_, adapt, connect, wrap) => {
  const client = await connect();
  const adapter = adapt(client);
  const methods = { get: adapter.get.bind(adapter), set: adapter.set.bind(adapter) };
  const { park, resume } = session(wrap(client, methods));
  expect([(await park()).parked, (await resume()).resumed]).toEqual([true, true]);
});

test("a request that Upstash refuses is not quoted in the error", async () => {
  const { park, intentHash } = session(fromUpstash(await upstash({ token: "wrong" })));
  const error = await park().catch((thrown) => thrown);
  expect(error.message).toBe("WRONGPASS invalid token");
  expect(inspect(error)).not.toContain(intentHash);
});

test("an aborted Upstash client does not report a parked intent as missing", async () => {
  const controller = new AbortController();
  const { park, resume } = session(fromUpstash(await upstash({ signal: controller.signal })), { atomic: false });
  await park();
  controller.abort();
  await expect(resume()).rejects.toThrow("Upstash gave no reply");
});

test("GLIDE's own error is the cause of a reworded one, and is thrown as it is if Redis did not answer", async () => {
  const client = await glide();
  await expect(script(fromGlide(client), "(")).rejects.toMatchObject({ cause: { name: "RequestError" } });
  client.close();
  await expect(fromGlide(client).get("key")).rejects.toMatchObject({ name: "ClosingError" });
});

describe("a GLIDE cluster", () => {
  const nodes = useCluster();
  const connect = async () => fromGlide(await forTest(connectGlideCluster(nodes.map(({ url }) => url))));

  test("is atomic when the keys share a hash tag", async () => {
    const redis = await connect();
    for (const tag of "abc") {
      const { park, resume } = session(redis, { rk: (raw) => `{${tag}}${raw}`, atomic: true });
      expect([(await park()).parked, (await resume()).resumed]).toEqual([true, true]);
    }
  });

  test("is portable when they do not, unless told to be atomic", async () => {
    const { park, resume } = session(await connect(), { rk: String });
    await expect(park({ atomic: true })).rejects.toMatchObject({ code: "ERR_ATOMIC_UNAVAILABLE" });
    expect([(await park()).parked, (await resume()).resumed]).toEqual([true, true]);
  });
});

test("a client that was not awaited is refused, and the error says so", async () => {
  const redis = Promise.resolve(server.admin);
  const { park, resume, rk } = session(redis);
  for (const call of [park, resume, async () => createWaits({ redis, rk })]) {
    await expect(call()).rejects.toMatchObject({
      code: "ERR_INVALID_ARG_TYPE",
      message: "redis is a Promise: await it first",
    });
  }
});
