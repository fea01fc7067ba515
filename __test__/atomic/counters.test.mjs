// Counters that applications have touched, and keys that hold the wrong thing.
import { decrementDeferCounter } from "@adjudicate/runtime";
import { expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { only, stored, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const redis = useClient();
const JUNK = ["junk", "", "1.5", " 1", "01", "0x1", "-0", "9223372036854775807"];

test("a refused park renews nothing", async () => {
  const { park, keys } = session(redis, { quotaPerSession: 1 });
  await park();
  await redis.expire(keys.count, 500);
  expect((await park()).parked).toBe(false);
  expect(await redis.ttl(keys.count)).toBeLessThanOrEqual(500);
});

test("a slot given back after a park that threw does not raise the quota", async () => {
  const { park, rk } = session(redis, { quotaPerSession: 1 });
  await expect(park({ redis: intercepted(redis, () => Promise.reject(new Error("down"))) })).rejects.toThrow("down");
  await decrementDeferCounter(redis, rk, "s");
  expect([await park(), (await park()).parked]).toEqual([{ parked: true, count: 1 }, false]);
});

test.each([null, "0", "-2", ...JUNK])("resume leaves a session's counter of %j alone", async (value) => {
  const { park, resume, keys } = session(redis);
  await park();
  await (value === null ? redis.del(keys.count) : redis.set(keys.count, value));
  expect((await resume()).resumed).toBe(true);
  expect(await redis.mGet([keys.count, keys.pending])).toEqual([value, null]);
});

test.each(JUNK)("a count of %j fails a park or a commit whole, with no retry", async (junk) => {
  const adapter = intercepted(redis);
  const { park, resume, keys, rk } = session(adapter);
  await park();
  await redis.mSet({ [keys.count]: junk, [keys.cycle]: junk });
  const before = await stored(redis, rk);
  await expect(park({ signal: "other" })).rejects.toThrow("not an integer");
  await expect(resume()).rejects.toThrow("not an integer");
  expect(await stored(redis, rk)).toEqual(before);
  expect(adapter.sent.filter((method) => method === "evalSha")).toHaveLength(3);
});

test.each([
  ["count", undefined],
  ["token", "duplicate_resume_suppressed"],
])("a list under the %s key gives the portable path's outcome", async (key, reason) => {
  for (const atomic of [true, false]) {
    const { park, resume, keys } = session(redis, { atomic });
    await park();
    await redis.del(keys[key]);
    await redis.rPush(keys[key], "item");
    expect((await resume()).reason).toBe(reason);
    expect(await redis.lLen(keys[key])).toBe(1);
  }
});

test.each([
  [[], ["1", null]],
  [["incr"], ["1", "1"]],
  [["decr"], ["0", null]],
])("a scripting adapter with %j counts what it would on the portable path", async (optional, counts) => {
  const { park, resume, keys } = session(redis, { atomic: true });
  await park();
  expect((await resume({ redis: only(redis, ["get", "set", "del", "evalSha", "eval", ...optional]) })).resumed).toBe(
    true,
  );
  expect(await redis.mGet([keys.count, keys.cycle])).toEqual(counts);
});
