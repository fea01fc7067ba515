// A real process of the release that stores format 1, beside this checkout's. RELEASE_CHECKOUT may name a built
// checkout of that release. Without it, the release is built from git under .tools/, once.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { computeIntentHash } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { root, run } from "./shell.mjs";

const RELEASE = "a41863f";
const LEASE_MS = 1000;
const PATIENCE_MS = 30_000;

async function buildRelease() {
  const folder = join(root, ".tools", `release-${RELEASE}`);
  if (!existsSync(folder)) await run(root, ["git", "clone", "--quiet", "--no-checkout", root, folder]);
  await run(folder, ["git", "checkout", "--quiet", RELEASE]);
  // The package's `prepare` script builds the addon.
  if (!readdirSync(folder).some((name) => name.endsWith(".node"))) await run(folder, ["npm", "ci"]);
  return folder;
}

/** @param {string} checkout @param {object} options */
async function startOldProcess(checkout, options) {
  const child = fork(new URL("old-process.mjs", import.meta.url), [checkout, JSON.stringify(options)]);
  const answer = async () => (await once(child, "message", { signal: AbortSignal.timeout(PATIENCE_MS) }))[0];
  await answer();
  return {
    /** @param {string} name @param {unknown} [argument] @returns {Promise<{ value?: any, code?: string }>} */
    call: (name, argument) => (child.send([name, argument]), answer()),
    stop: () => void child.kill(),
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
  return { envelope: { ...envelope, intentHash: computeIntentHash(envelope) }, ...paid(nonce), timeoutMs: 600_000 };
}

/** @param {string} checkout @param {string[] | undefined} sealKeys */
async function deploy(checkout, sealKeys) {
  const options = { name: randomUUID(), sealKeys };
  const old = await startOldProcess(checkout, options);
  const redis = await createClient({ url: process.env.REDIS_URL }).connect();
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
    old.stop();
    redis.destroy();
  }
}

/** @type {Record<string, () => Promise<unknown>>} */
export const upgrades = {
  async upgrade() {
    const checkout = process.env.RELEASE_CHECKOUT ?? (await buildRelease());
    for (const sealKeys of [undefined, ["k".repeat(32)]]) await deploy(checkout, sealKeys);
  },
};
