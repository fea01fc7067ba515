// Histories that random ones reach too seldom.
import { expect, test } from "vitest";
import { intercepted } from "../../support/clients.mjs";
import { inconsistencies } from "../../support/consistency.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, clockedQueue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { isFanOut, servers } from "./play.mjs";

const client = useClient();

const address = (correlationId) => ({ signal: "paid", correlationId: `${correlationId}` });

test("an erasure forgets a signal that no other wait heard, however far its fan-out has come", async () => {
  const cutOff = intercepted(servers(client).having({}), async (_, send, args) => {
    if (isFanOut(args)) throw new Error("Cut off");
    return send();
  });
  const subject = clockedQueue(cutOff);
  const { waits } = subject;
  const park = (sessionId, timeoutMs, condition) =>
    waits.park({ envelope: envelopeFor({ actor: { sessionId }, nonce: `${timeoutMs}` }), timeoutMs, ...condition });
  // A fan-out goes by deadline, so neither signal's first batch reaches the last wait.
  for (const timeoutMs of [1000, 2000]) {
    await park("stays", timeoutMs, address("first"));
    await park("leaves", timeoutMs, address("second"));
  }
  await park("stays", HOUR, { on: [address("first"), address("second")], need: "any" });
  await waits.signal(address("first"));
  await waits.signal({ ...address("second"), data: "a card number" });

  expect(await waits.erase({ sessionId: "leaves" })).toEqual({ erased: 2 });
  expect(Object.values(await client.hGetAll(subject.key("records"))).join()).not.toContain("a card number");
  expect(await inconsistencies(client, subject)).toEqual([]);
});

test("an id stays a duplicate for a remembered signal that the wait no longer lists", async () => {
  const { waits, clock, park, signal, drain } = clockedQueue(client, { retentionMs: 1000 });
  const [envelope, on] = [envelopeFor(), Array.from({ length: 32 }, (_, at) => address(at))];
  const { id } = await park({ envelope });
  await signal({ retainMs: HOUR });
  await drain((_, { defer }) => defer({ on, need: "all", timeoutMs: HOUR }));
  await Promise.all(on.map((each) => signal({ ...each, retainMs: 0 })));
  await drain();
  clock.now += 1000;
  await drain();

  expect(await waits.get(id)).toBeNull();
  expect(await park({ envelope })).toEqual({ parked: true, id, status: "done", duplicate: true });
});
