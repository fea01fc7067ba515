// The cases of programs/fake-time.cjs, under each runner's fake timers.
import { createRequire } from "node:module";
import { createMemoryRedis } from "@adjudicate/runtime";
import { afterEach, expect, test, vi } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { node } from "../support/programs.mjs";
import { HOUR, gate, queue } from "../support/queue.mjs";

const cases = Object.entries(createRequire(import.meta.url)("../programs/fake-time.cjs"));

afterEach(() => void vi.useRealTimers());

test.each(cases)("Vitest: %s", (_, run) => {
  vi.useFakeTimers();
  return run({ setTime: vi.setSystemTime, advance: vi.advanceTimersByTimeAsync });
});

test("Vitest: long advances take a worker through every attempt, which outlast a short outage", async () => {
  vi.useFakeTimers();
  const { waits, ready } = queue(createMemoryRedis());
  const id = await ready();
  const worker = waits.work(() => Promise.reject(new Error("declined")), { onTimeout() {}, pollMs: 10_000 });
  await waits.stats();
  await vi.advanceTimersByTimeAsync(HOUR / 4);
  expect((await waits.get(id)).status).not.toBe("dead");
  await vi.advanceTimersByTimeAsync(HOUR / 2);
  expect(await waits.get(id)).toMatchObject({ status: "dead", attempt: 12, error: "declined" });
  await worker.close();
});

test("with real timers, setting the system's time forward does not time a handler out", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const client = intercepted(createMemoryRedis());
  const { waits, ready } = queue(client);
  const [id, ended] = [await ready(), gate()];
  async function handler() {
    vi.setSystemTime(Date.now() + 2 * HOUR);
    const polls = client.sent.length + 3;
    await expect.poll(() => client.sent.length).toBeGreaterThan(polls);
    ended.open();
  }
  const worker = waits.work(handler, { onTimeout() {}, handlerTimeoutMs: HOUR, leaseMs: 24 * HOUR, pollMs: 10 });
  await ended.opened;
  await worker.close();
  expect(await waits.get(id)).toMatchObject({ status: "done", attempt: 1 });
});

test("Jest passes the same cases", async () => {
  const config = JSON.stringify({ testMatch: ["**/fake-time.jest.cjs"], roots: ["__test__/programs"], transform: {} });
  const output = await node(["node_modules/jest/bin/jest.js", "--config", config, "--json", "--no-watchman"]);
  expect(JSON.parse(output)).toMatchObject({ success: true, numPassedTests: cases.length });
});

test("Node's runner passes the same cases", async () => {
  const output = await node(["--test-reporter=tap", "__test__/programs/fake-time.node.cjs"]);
  expect(output).toContain(`# pass ${cases.length}\n`);
});
