// What fake timers must do for waits on the in-memory store, for any test runner. Each case is given `setTime(ms)`,
// and `advance(ms)`, which runs the timers that fall due.
const assert = require("node:assert/strict");
const { computeIntentHash, createMemoryRedis } = require("@adjudicate/runtime");
const { createWaits } = require("@adjudicate/runtime/waits");

const DAY = 86_400_000;
const address = { signal: "paid", correlationId: "charge-1" };
const quiet = { warn() {} };
const onTimeout = () => {};

async function parked() {
  const redis = createMemoryRedis();
  const waits = createWaits({ redis, log: quiet });
  const actor = { principal: "llm", sessionId: "s" };
  const intent = { version: 2, kind: "ship", payload: 1, nonce: "n", actor, taint: "UNTRUSTED" };
  const envelope = { ...intent, intentHash: computeIntentHash(intent) };
  const { id } = await waits.park({ envelope, ...address, timeoutMs: DAY });
  return { redis, waits, id };
}

/** Advances step by step until the wait has this status. A call to the store lets the worker catch up. */
async function advanceUntil(status, { waits, id }, advance) {
  for (let steps = 0; (await waits.get(id)).status !== status; steps++) {
    assert.ok(steps < 2000, `The wait never became ${status}`);
    await advance(100);
  }
}

module.exports = {
  async "setting the time and draining gives a timeout"({ setTime }) {
    const { waits } = await parked();
    const [start, causes] = [Date.now(), []];
    const note = ({ cause }) => void causes.push(`${cause} after ${Date.now() - start}`);
    for (const elapsed of [DAY - 1, DAY]) {
      setTime(start + elapsed);
      await waits.drain(() => void causes.push("handled"), { onTimeout: note });
    }
    assert.deepEqual(causes, [`timeout after ${DAY}`]);
  },

  async "advancing the timers drives a worker through its backoff"({ advance }) {
    const [subject, times] = [await parked(), []];
    await subject.waits.signal(address);
    const handler = () => (times.push(Date.now()) < 3 ? Promise.reject(new Error("declined")) : "ok");
    const worker = subject.waits.work(handler, { onTimeout, backoffMs: 4000 });
    await advanceUntil("done", subject, advance);
    await worker.close();
    assert.equal(times.length, 3);
    for (const [at, backoff] of [4000, 8000].entries()) {
      const delay = times[at + 1] - times[at];
      assert.ok(delay >= backoff && delay <= backoff * 1.25 + 500, `${delay} ms for a backoff of ${backoff}`);
    }
  },

  async "steps far longer than a poll time a handler out on time"({ advance }) {
    const subject = await parked();
    await subject.waits.signal(address);
    const worker = subject.waits.work(() => new Promise(() => {}), {
      onTimeout,
      handlerTimeoutMs: 10_000,
      maxAttempts: 1,
    });
    await advanceUntil("running", subject, advance);
    const start = Date.now();
    await advanceUntil("dead", subject, () => advance(1000));
    await worker.close();
    const elapsed = Date.now() - start;
    assert.ok(elapsed >= 9000 && elapsed <= 13_000, `It timed out after ${elapsed} ms`);
  },

  async "advancing the timers renews a lease, and loses it once its worker is cut off"({ advance }) {
    const subject = await parked();
    const { redis, waits, id } = subject;
    await waits.signal(address);
    let [isCut, abortSignal] = [false, undefined];
    const cuttable = (method) => (script, options) => (isCut ? new Promise(() => {}) : method(script, options));
    const doomed = createWaits({ redis: { eval: cuttable(redis.eval), evalSha: cuttable(redis.evalSha) }, log: quiet });
    doomed.work((_, context) => (({ abortSignal } = context), new Promise(() => {})), { onTimeout, leaseMs: 3000 });
    await advanceUntil("running", subject, advance);

    const heir = waits.work(({ attempt, error }) => `${attempt} ${error}`, { onTimeout });
    for (let elapsed = 0; elapsed < 9000; elapsed += 500) {
      await advance(500);
      assert.equal((await waits.get(id)).status, "running");
    }
    assert.equal(abortSignal.aborted, false);

    isCut = true;
    await advanceUntil("done", subject, advance);
    await heir.close();
    // The two workers' timers may fall in neighbouring steps.
    await advance(100);
    assert.equal((await waits.get(id)).result, "2 lease_lost");
    assert.equal(abortSignal.reason.code, "ERR_LEASE_LOST");
  },
};
