// What must survive the trip through the addon.
import { AsyncLocalStorage } from "node:async_hooks";
import { createMemoryRedis, resumeDeferredIntent } from "@adjudicate/runtime";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { blobOf, envelopeFor } from "../support/envelopes.mjs";
import { rejection, resumeText, session } from "../support/session.mjs";

describe.each([
  ["small", envelopeFor()],
  ["large", envelopeFor({ payload: "x".repeat(1 << 20) })],
])("with a %s blob", (_, envelope) => {
  test("the client, rk and logger run in their own caller's context", async () => {
    const storage = new AsyncLocalStorage();
    const cycle = async (name) => {
      const seen = [];
      const watched =
        (call) =>
        (...args) => (seen.push(storage.getStore()), call(...args));
      const redis = Object.fromEntries(Object.entries(createMemoryRedis()).map(([key, call]) => [key, watched(call)]));
      const { park, resume } = session(redis, { log: { info: watched(() => {}) } });
      await park({ envelope, rk: watched(String) });
      await resume({ rk: watched(String) });
      expect(new Set(seen)).toEqual(new Set([name]));
    };
    await Promise.all(["a", "b", "c"].map((name) => storage.run(name, cycle, name)));
  });

  test("fake timers do not hold a call up, and give it its time", async () => {
    vi.useFakeTimers({ now: new Date("2030-01-02T03:04:05.006Z") });
    onTestFinished(() => void vi.useRealTimers());
    const { park, resume } = session(createMemoryRedis());
    await park({ envelope });
    expect((await resume()).parked.parkedAt).toBe("2030-01-02T03:04:05.006Z");
  });

  test("the client may wait for whole calls of its own", async () => {
    const inner = [];
    const nesting =
      (call) =>
      async (...args) => {
        const { park, resume } = session(createMemoryRedis());
        await park({ envelope });
        inner.push((await resume()).resumed);
        return call(...args);
      };
    const redis = Object.fromEntries(Object.entries(createMemoryRedis()).map(([key, call]) => [key, nesting(call)]));
    const { park, resume } = session(redis);
    await park({ envelope });
    expect((await resume()).parked.envelope).toEqual(envelope);
    expect(inner).toEqual(Array(14).fill(true));
  });

  test("resume reads its arguments at once, and flushing microtasks sends nothing", async () => {
    const redis = createMemoryRedis();
    const { park, rk } = session(redis);
    await park({ envelope });
    const get = vi.spyOn(redis, "get");
    const args = { sessionId: "s", signal: "go", redis, rk };
    const resuming = resumeDeferredIntent(args);
    for (const key of Object.keys(args)) args[key] = null;
    for (let turn = 0; turn < 100; turn++) await Promise.resolve();
    expect(get).not.toHaveBeenCalled();
    expect((await resuming).resumed).toBe(true);
  });

  test("a throw after verification reaches the caller as it is", async () => {
    const thrown = Symbol("thrown");
    const rk = (raw) => {
      if (raw.startsWith("defer:resumed:")) throw thrown;
      return raw;
    };
    expect(await rejection(resumeText(blobOf(envelope), { rk }))).toEqual({ reason: thrown });
  });

  test("a session with a lone surrogate keeps it in its keys, and is no other session", async () => {
    const sessionId = "s\ud800";
    const own = envelopeFor({ payload: envelope.payload, actor: { sessionId } });
    const redis = createMemoryRedis();
    await session(redis, { rk: String }).park({ envelope: own });
    const blob = await redis.get(`defer:pending:${sessionId}`);
    for (const other of ["s\ud801", "s\ufffd"]) {
      expect((await resumeText(blob, { sessionId: other })).reason).toBe("park_blob_tampered");
    }
    expect((await resumeText(blob, { sessionId })).resumed).toBe(true);
  });
});

test("arguments are read at once, and commands go out on a later turn", async () => {
  const redis = createMemoryRedis();
  const incr = vi.spyOn(redis, "incr");
  const { park, resume } = session(redis);
  const envelope = envelopeFor();
  const parking = park({ envelope });
  envelope.payload.amount = 1;
  await Promise.resolve();
  expect(incr).not.toHaveBeenCalled();
  await parking;
  expect((await resume()).parked.envelope.payload.amount).toBe(1200);
});

test.each([undefined, null, 0, "text", Symbol("thrown"), { code: 1 }, Object.create(null), new Error("boom")])(
  "thrown value %# reaches the caller as it is",
  async (thrown) => {
    const throws = () => {
      throw thrown;
    };
    const { resume } = session(createMemoryRedis());
    const failing = (get) => ({ redis: { ...createMemoryRedis(), get } });
    for (const args of [{ rk: throws }, failing(throws), failing(() => Promise.reject(thrown))]) {
      const outcome = await rejection(resume(args));
      expect(outcome).toBeTypeOf("object");
      expect(outcome.reason).toBe(thrown);
    }
  },
);

test("signals that differ only in a lone surrogate are different signals", async () => {
  const blob = blobOf(envelopeFor(), "\ud800");
  for (const signal of ["\ud801", "\ufffd"])
    expect((await resumeText(blob, { signal })).reason).toBe("signal_mismatch");
  expect((await resumeText(blob, { signal: "\ud800" })).resumed).toBe(true);
});

test("rk and the logger may start calls of their own", async () => {
  const [outer, inner, started] = [session(createMemoryRedis()), session(createMemoryRedis()), []];
  const reenter = (raw) => (started.push(inner.park()), raw);
  expect(await outer.park({ rk: reenter, log: { info: reenter } })).toEqual({ parked: true, count: 1 });
  expect((await Promise.all(started)).map(({ count }) => count)).toEqual([1, 2, 3, 4, 5]);
});
