// What the addon must not do to the process that loads it.
import { expect, test } from "vitest";
import { node, program } from "../support/programs.mjs";

test.each([
  ["waits for a call that is its only work, and then ends", "small"],
  ["waits for a job off the event loop, and then ends", "large"],
  ["ends although a client never answers and deadlines are open", "unanswered"],
  ["outlives worker threads that are terminated in mid-call", "workers"],
])("the process %s", async (_, scenario) => {
  expect(await program("lifetime.cjs", scenario)).toBe(true);
});

test("worker threads use the addon beside the main thread, each gets its own result, and they end", async () => {
  expect(await program("lifetime.cjs", "neighbours")).toEqual([true, 10, 2 << 20, 2 << 20]);
});

test("calls whose client never answers are collected", async () => {
  expect(await program("lifetime.cjs", "abandoned")).toBe(100);
});

test("the addon's memory for calls whose client never answers is freed", async () => {
  expect(await program("lifetime.cjs", "abandonedNative")).toBeLessThan(200);
});

test("calls whose client answers only after collections get their own results", async () => {
  expect(await program("lifetime.cjs", "slow")).toEqual([10, 2 << 20]);
});

test.runIf(process.platform === "linux")("threads run only for large blobs, two at most, and then end", async () => {
  expect(await program("lifetime.cjs", "threads")).toEqual({ idle: 0, busy: expect.toBeOneOf([1, 2]) });
});

test("results and errors belong to Jest's realm", async () => {
  const config = JSON.stringify({
    roots: ["__test__/programs"],
    testMatch: ["**/realm.jest.cjs"],
    transform: {},
    testTimeout: 60_000,
  });
  const report = JSON.parse(await node(["node_modules/jest/bin/jest.js", "--json", "--config", config]));
  expect(report).toMatchObject({ numPassedTests: 2, numFailedTests: 0 });
});
