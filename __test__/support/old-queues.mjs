// What the last release does to make the fixtures of old queues, and the upgrade's test does again to compare.
import { envelopeFor } from "./envelopes.mjs";

const HOUR = 3_600_000;
const ONCE_SIGNALLED = ["remembered", "expired", "heard an expired signal", "done", "tick", "crowd", "erased veto"];

export const paid = (correlationId) => ({ signal: "paid", correlationId });
export const APPROVED = { signal: "approved", correlationId: 'a "b" ç' };
export const parkArgs = (label, condition) => ({
  envelope: envelopeFor({ nonce: label }),
  meta: { label },
  timeoutMs: HOUR,
  ...condition,
});

/** Takes every wait to its end. Gives by label what became of each, and what handlers were given, in short. */
export async function finish(waits, clock) {
  const runs = {};
  function note({ meta, cause, vetoed, cycle, attempt, data, signals }) {
    const heard = signals.map((it) => [it.correlationId, it.data, it.by]);
    (runs[meta.label] ??= []).push({ cause, vetoed, cycle, attempt, data, heard });
  }
  const drain = () => waits.drain(note, { onTimeout: note, onVeto: note, concurrency: 4, maxAttempts: 10 });

  // New waits show what each address remembers.
  const asks = ONCE_SIGNALLED.flatMap((name) => [
    parkArgs(`on ${name}`, paid(name)),
    parkArgs(`unless ${name}`, { ...paid("never"), unless: [paid(name)] }),
  ]);
  asks.push(parkArgs("in order", { ...paid("remembered"), unless: [paid("remembered veto")] }));
  await Promise.all(asks.map((args) => waits.park(args)));
  for (const address of [APPROVED, ...["waiting", "tick", "expired", "bo"].map(paid)]) {
    await waits.signal({ ...address, data: "at last" });
  }
  await waits.unpause();
  await drain();
  for (const { id } of (await waits.page({ status: "dead" })).waits) await waits.retry(id);
  clock.now += 2 * HOUR;
  await drain();

  const ends = {};
  for await (const { id, status, meta: { label = id } = {} } of waits.list()) {
    const events = (await waits.history(id)).map(({ event }) => event);
    ends[label] = { status, events: events.slice(-12).join(" "), runs: runs[label] };
  }
  return JSON.parse(JSON.stringify(ends));
}
