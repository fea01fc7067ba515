// Real processes of the releases that store formats 1 and 2, beside this checkout's. Each release is built from git
// under .tools/, once. UPGRADE_WAITS sets the size of the large queue.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { computeIntentHash } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { buildRelease } from "./release.mjs";
import { root } from "./shell.mjs";

const RELEASES = ["a41863f", "88b0c4f"];
const LEASE_MS = 1000;
const PATIENCE_MS = 300_000;
const TOO_SLOW = "over 30 s, or 50 ms for a script";
const LARGE = Number(process.env.UPGRADE_WAITS ?? 100_000);

/** @param {string} checkout @param {object} options */
async function startProcess(checkout, options) {
  const child = fork(new URL("old-process.mjs", import.meta.url), [checkout, JSON.stringify(options)]);
  const answer = async () => (await once(child, "message", { signal: AbortSignal.timeout(PATIENCE_MS) }))[0];
  await answer();
  return {
    /** @param {string} name @param {unknown} [argument] @returns {Promise<{ value?: any, code?: string }>} */
    call: (name, argument) => (child.send([name, argument]), answer()),
    kill: () => void child.kill("SIGKILL"),
  };
}

/** @param {string} expected @param {() => Promise<boolean>} isMet */
async function until(expected, isMet) {
  for (const end = Date.now() + PATIENCE_MS; !(await isMet()); await sleep(10)) {
    if (Date.now() > end) throw new Error(`Timed out before ${expected}`);
  }
}

/** @param {string} correlationId */
const paid = (correlationId) => ({ signal: "paid", correlationId });

/** @param {string} nonce */
function parkArgs(nonce) {
  const fields = { version: 2, kind: "charge.capture", payload: {}, nonce, taint: "TRUSTED" };
  const envelope = /** @type {any} */ ({ ...fields, actor: { principal: "user", sessionId: "s" } });
  return { envelope: { ...envelope, intentHash: computeIntentHash(envelope) }, ...paid(nonce), timeoutMs: 3_600_000 };
}

/** @typedef {ReturnType<typeof connect>} Redis */
const connect = () => createClient({ url: process.env.REDIS_URL });

/** @param {Redis} redis @param {string} checkout @param {string[] | undefined} sealKeys */
async function deploy(redis, checkout, sealKeys) {
  const options = { name: randomUUID(), sealKeys };
  const old = await startProcess(checkout, options);
  try {
    const waits = createWaits({ redis, ...options });
    const parkOld = async (/** @type {string} */ nonce) => (await old.call("park", parkArgs(nonce))).value.id;
    const [running, waiting] = [await parkOld("running"), await parkOld("waiting")];
    await old.call("signal", { ...paid("running"), data: 1 });
    await old.call("work", { leaseMs: LEASE_MS, pollMs: 10 });
    await until("the old worker claimed", async () => (await waits.get(running))?.status === "running");

    // The new process has only read so far, so the old one still writes.
    assert.deepEqual(await old.call("signal", { ...paid("early"), data: 3 }), {
      value: { released: 0, duplicate: false },
    });
    await waits.signal({ ...paid("waiting"), data: 2 });

    const records = async () => ({ ...(await redis.hGetAll(`waits:{${options.name}}:records`)) });
    const upgraded = await records();
    const calls = { park: parkArgs("late"), signal: paid("late"), cancel: waiting, retry: waiting, get: waiting };
    for (const [name, argument] of Object.entries({ ...calls, stats: undefined, drain: undefined })) {
      assert.deepEqual(await old.call(name, argument), { code: "ERR_QUEUE_FORMAT" }, name);
    }
    await old.call("finishHandler", "old");
    await until("the old worker said why it stalls", async () =>
      /has the format/.test((await old.call("logged")).value),
    );
    assert.deepEqual(await records(), upgraded);

    await waits.park(parkArgs("early"));
    /** @type {unknown[]} */
    const runs = [];
    await until("the new process finished every wait", async () => {
      await waits.drain(({ data, attempt }) => (runs.push([data, attempt]), "new"), { onTimeout() {} });
      return (await waits.stats()).done === 3;
    });
    assert.deepEqual(runs.sort(), [
      [1, 2],
      [2, 1],
      [3, 1],
    ]);
    assert.equal((await waits.get(running))?.result, "new");
  } finally {
    old.kill();
  }
}

/**
 * Has a release store a sealed queue in which half of the waits are waiting, a quarter ready and a quarter done.
 * @param {string} checkout
 * @param {number} count A multiple of 1,000.
 */
async function fill(checkout, count) {
  const options = { name: randomUUID(), sealKeys: ["k".repeat(32)], quotaPerSession: count };
  const old = await startProcess(checkout, options);
  for (let from = 0; from < count; from += 250) {
    const nonces = Array.from({ length: 250 }, (_, at) => `${from + at}`);
    await old.call("each", ["park", nonces.map(parkArgs)]);
    if (from < count / 2) await old.call("each", ["signal", nonces.map((nonce) => ({ ...paid(nonce), data: nonce }))]);
    if (from < count / 4) await old.call("drain");
  }
  const stats = { waiting: count / 2, ready: count / 4, running: 0, done: count / 4, dead: 0, cancelled: 0 };
  assert.deepEqual(await old.call("stats"), { value: stats });
  return { old, options, stats };
}

/**
 * Pairs of new processes migrate a queue, and are killed as soon as they get on. The old one is refused throughout.
 * @param {Redis} redis
 * @param {string} checkout
 */
async function crash(redis, checkout) {
  const { old, options, stats } = await fill(checkout, 4000);
  const format = async () => `${await redis.hGet(`waits:{${options.name}}:records`, "format")}`;
  let kills = 0;
  for (; !(await format()).startsWith("3 "); kills++) {
    const [before, pair] = await Promise.all([format(), Promise.all([0, 1].map(() => startProcess(root, options)))]);
    for (const it of pair) it.call("unpause").catch(() => {});
    await until("the migration got on", async () => (await format()) !== before);
    pair[0].kill();
    assert.deepEqual(await old.call("signal", paid("late")), { code: "ERR_QUEUE_FORMAT" });
    await sleep(50);
    pair[1].kill();
  }
  old.kill();
  const waits = createWaits({ redis, ...options });
  assert.deepEqual(await waits.stats(), stats);
  await waits.drain(({ data, correlationId }) => assert.equal(data, correlationId), {
    onTimeout() {},
    concurrency: 64,
  });
  assert.deepEqual(await waits.stats(), { ...stats, ready: 0, done: stats.done + stats.ready });
  return `${kills} pairs of processes killed`;
}

/** @param {Redis} redis @param {string} checkout */
async function measure(redis, checkout) {
  const { old, options, stats } = await fill(checkout, LARGE);
  old.kill();
  const waits = createWaits({ redis, ...options });
  async function clocks() {
    const [{ user, system }, info] = [process.cpuUsage(), await redis.info("cpu")];
    const used = [...info.matchAll(/used_cpu_(?:sys|user):(\S+)/g)].reduce((sum, [, it]) => sum + Number(it), 0);
    return [performance.now() / 1000, (user + system) / 1e6, used];
  }
  await redis.configSet({ "slowlog-log-slower-than": "2000", "slowlog-max-len": "10000" });
  await redis.sendCommand(["SLOWLOG", "RESET"]);
  const before = await clocks();
  await waits.unpause();
  const [wall, node, server] = (await clocks()).map((seconds, at) => seconds - before[at]);
  const slow = /** @type {number[][]} */ (await redis.sendCommand(["SLOWLOG", "GET", "10000"]));
  const ms = slow.map(([, , microseconds]) => Math.round(microseconds / 1000)).sort((a, b) => b - a);
  assert.deepEqual(await waits.stats(), stats);
  await redis.flushAll();
  const figures =
    `${LARGE} waits in ${wall.toFixed(1)} s (CPU: Node ${node.toFixed(1)} s, Redis ${server.toFixed(1)} s), ` +
    `${ms.length} scripts over 2 ms (median ${ms[ms.length >> 1]} ms, longest ${ms[0]} ms)`;
  return wall > 30 || ms[0] >= 50 ? `${figures}: ${TOO_SLOW}` : figures;
}

/** @type {Record<string, () => Promise<unknown>>} */
export const upgrades = {
  async upgrade() {
    const redis = await connect().connect();
    const lines = [];
    try {
      for (const commit of RELEASES) {
        const checkout = await buildRelease(commit);
        for (const sealKeys of [undefined, ["k".repeat(32)]]) await deploy(redis, checkout, sealKeys);
        lines.push(`\n  from ${commit}: ${await crash(redis, checkout)}; ${await measure(redis, checkout)}`);
      }
    } finally {
      redis.destroy();
    }
    assert.ok(!lines.join("").includes(TOO_SLOW), lines.join(""));
    return lines.join("");
  },
};
