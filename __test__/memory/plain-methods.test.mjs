import { createMemoryRedis } from "@adjudicate/runtime";
import { expect, onTestFinished, test, vi } from "vitest";
import { program } from "../support/programs.mjs";
import { seeded } from "../support/random.mjs";
import { freshRk, useClient } from "../support/redis.mjs";

const client = useClient();

test("seeded commands get Redis's replies and errors", async () => {
  const [memory, rk, { pick }] = [createMemoryRedis(), freshRk(), seeded(1)];
  for (let step = 0; step < 3000; step++) {
    const key = rk(pick("abc"));
    const [method, ...args] = pick([
      ...["get", "del", "incr", "decr"].map((name) => [name, key]),
      [
        "set",
        key,
        pick(["7", "-1", "07", "junk"]),
        pick([undefined, { EX: 900 }, { NX: true, EX: 900 }, { EX: 1.5 }, { EX: -1 }]),
      ],
      ["expire", key, pick([900, 900, 0, 1.5]), pick([undefined, "NX"])],
    ]);
    const run = (redis) => redis[method](...args).catch((error) => error.message);
    expect(await run(memory), `step ${step}`).toBe(await run(client));
  }
});

test("a key expires on time, and a counter keeps its expiry", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const redis = createMemoryRedis();
  await redis.set("count", "1", { EX: 10 });
  vi.advanceTimersByTime(9999);
  expect(await redis.incr("count")).toBe(2);
  vi.advanceTimersByTime(1);
  expect(await redis.get("count")).toBeNull();
});

test("expired keys that nobody reads do not pile up, and live ones keep no process alive", async () => {
  expect(await program("lifetime.cjs", "expiry")).toBeLessThan(2 << 20);
});
