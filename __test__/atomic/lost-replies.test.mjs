// Connections that are cut after Redis has run a script, and before its reply arrives.
import { inspect } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../scripts/proxy.mjs";
import { clients, forTest, intercepted } from "../support/clients.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const admin = useClient();

/** A client that loses the first `times` replies that hold `word`. */
async function losing(kind, word, times, options) {
  const proxy = await startProxy(Number(new URL(redisUrl()).port), (cut) => ({
    request: (_, forward) => forward(),
    reply: (chunk, forward) => (chunk.includes(`\r\n${word}`) && times-- > 0 ? cut() : forward()),
  }));
  onTestFinished(proxy.stop);
  return { redis: await forTest(kind.single(proxy.url, options)), lostAll: () => times <= 0 };
}

// ioredis resends an unanswered command unless it is told not to. node-redis rejects it.
const NO_RESEND = { maxRetriesPerRequest: 0 };

describe.each(clients)("$name", (kind) => {
  test("the caller gets the intent, once, when the commit's reply is lost", async () => {
    const { redis, lostAll } = await losing(kind, "resumed", 1);
    const { park, resume, keys } = session(redis);
    await park();
    await park();
    expect((await resume()).resumed).toBe(true);
    expect(lostAll()).toBe(true);
    expect(await admin.mGet([keys.pending, keys.cycle, keys.count])).toEqual([null, "1", "1"]);
  });

  test("the error carries the intent, out of a logger's sight, when the retry's reply is lost too", async () => {
    const { redis } = await losing(kind, "resumed", 2, NO_RESEND);
    const { park, resume, keys, envelope } = session(redis);
    await park();
    const error = await resume().catch((thrown) => thrown);
    expect([error.code, error.parked.envelope]).toEqual(["ERR_RESUME_OUTCOME_UNKNOWN", envelope]);
    expect(error.cause).toBeInstanceOf(Error);
    expect(inspect(error, { depth: null }) + JSON.stringify(error)).not.toContain("café");
    expect(await admin.get(keys.pending)).toBeNull();
  });

  test("a park is not retried", async () => {
    const { redis } = await losing(kind, "parked", 1, NO_RESEND);
    const { park, keys } = session(redis);
    await expect(park()).rejects.toThrow();
    expect(await admin.get(keys.count)).toBe("1");
  });
});

test("a commit that never reached Redis is made by the retry", async () => {
  const { park, resume } = session(admin);
  await park();
  let failures = 1;
  const flaky = (method, send) => (method === "evalSha" && failures-- > 0 ? Promise.reject("ECONNRESET") : send());
  expect((await resume({ redis: intercepted(admin, flaky) })).resumed).toBe(true);
});

test("an error reply to the retry does not settle what the first try did", async () => {
  const { park, resume } = session(admin);
  await park();
  const errors = [new Error("Socket closed"), new Error("LOADING Redis is loading the dataset in memory")];
  const cause = errors[1];
  const redis = intercepted(admin, (method, send) => (method === "evalSha" ? Promise.reject(errors.shift()) : send()));
  await expect(resume({ redis })).rejects.toMatchObject({ code: "ERR_RESUME_OUTCOME_UNKNOWN", cause });
});

test.each([
  "LOADING Redis is loading the dataset in memory",
  "BUSY Redis is busy running a script",
  "NOPERM User app has no permissions to run the 'evalsha' command",
  "Too many Cluster redirections. Last error: ReplyError: CLUSTERDOWN The cluster is down",
])("a commit that ran resumes, though the client's second copy is answered: %s", async (message) => {
  const { park, resume, keys } = session(admin, { atomic: true });
  await park();
  const resending = (_, send) =>
    send().then((reply) => (reply === "resumed" ? Promise.reject(new Error(message)) : reply));
  expect((await resume({ redis: intercepted(admin, resending) })).resumed).toBe(true);
  expect(await admin.mGet([keys.cycle, keys.count])).toEqual(["1", "0"]);
});
