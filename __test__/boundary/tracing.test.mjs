import { tracingChannel } from "node:diagnostics_channel";
import { expect, onTestFinished, test, vi } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { ADDRESS, HOUR, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const client = useClient();
const { intentHash } = envelopeFor();

/** Each event as it is when its call has ended. */
function listen(name) {
  const [channel, events] = [tracingChannel(`adjudicate:${name}`), []];
  const subscribers = { asyncEnd: (event) => events.push({ ...event }) };
  channel.subscribe(subscribers);
  onTestFinished(() => void channel.unsubscribe(subscribers));
  return events;
}

test("park and resume publish ids and outcomes, and the caller still gets the intent", async () => {
  const [parks, resumes, { park, resume }] = [listen("park"), listen("resume"), session(client)];
  await park();
  await park({ quotaPerSession: 0 });
  expect((await resume()).parked.envelope).toEqual(envelopeFor());
  await resume();
  const ids = { sessionId: "s", signal: "go" };
  expect(parks).toEqual(["parked", "quota_exceeded"].map((outcome) => ({ ...ids, intentHash, result: { outcome } })));
  expect(resumes).toEqual([
    { ...ids, result: { outcome: "resumed", intentHash } },
    { ...ids, result: { outcome: "no_parked_envelope" } },
  ]);
});

test("a failure is published, and reaches the caller as it was", async () => {
  const [events, error] = [listen("resume"), new Error("down")];
  await expect(session(intercepted(client, () => Promise.reject(error))).resume()).rejects.toBe(error);
  expect(events).toEqual([{ sessionId: "s", signal: "go", error }]);
});

test("a wait's park, signal and handler runs publish no payload, data or result", async () => {
  const [parks, signals, runs] = ["park", "signal", "handler"].map((name) => listen(`waits:${name}`));
  const { waits, name, park, signal, drain } = queue(client);
  const { id } = await park({ meta: { trace: "t" } });
  await park();
  await signal({ data: "secret" });
  await signal();
  await drain(({ cycle }, { defer }) => (cycle === 1 ? defer({ ...ADDRESS, timeoutMs: HOUR }) : "secret"));
  const ids = { queue: name, sessionId: "s", intentHash, ...ADDRESS };
  expect(parks).toEqual(["parked", "duplicate"].map((outcome) => ({ ...ids, result: { outcome, id } })));
  expect(signals).toEqual([
    { queue: name, ...ADDRESS, result: { outcome: "delivered", released: 1 } },
    { queue: name, ...ADDRESS, result: { outcome: "duplicate", released: 0 } },
  ]);
  const run = { ...ids, id, cause: "signal", attempt: 1, meta: { trace: "t" } };
  expect(runs).toEqual([
    { ...run, cycle: 1, result: { outcome: "deferred" } },
    { ...run, cycle: 2, result: { outcome: "returned" } },
  ]);
  expect((await waits.get(id)).result).toBe("secret");
});

test("with no subscriber nothing is traced", async () => {
  const traced = vi.spyOn(Object.getPrototypeOf(tracingChannel("any")), "tracePromise");
  onTestFinished(() => traced.mockRestore());
  const [{ park, resume }, { ready, drain }] = [session(client), queue(client)];
  for (const call of [park, resume, ready, drain]) await call();
  expect(traced.mock.calls.filter(([, event]) => "signal" in event)).toEqual([]);
});
