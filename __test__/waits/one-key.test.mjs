// While a wait is kept, its session, kind and nonce name it alone.
import { expect, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { ADDRESS, ANA, HOUR, NONE, REJECTED, clockedQueue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

const client = useClient();
const DEARER = { envelope: envelopeFor({ payload: { amount: 9900 } }) };
const CONFLICT = { code: "ERR_KEY_CONFLICT" };
const refusal = (parked) => parked.then(expect.unreachable, (error) => error);

describeSetups(({ open }) => {
  test.each([
    ["another payload", DEARER, /another payload/],
    ["another taint", { envelope: envelopeFor({ taint: "UNTRUSTED" }) }, /taint/],
    ["another address", { envelope: envelopeFor(), ...ANA }, /another condition/],
    ["on", { on: [ADDRESS, ANA], need: 1 }, /another condition/],
    ["unless", { unless: [REJECTED] }, /another condition/],
  ])("a second park with %s is refused, with what differs and no payload", async (_, args, difference) => {
    const q = open();
    const { id } = await q.park();
    const error = await refusal(q.park(args));
    expect(error).toMatchObject({ ...CONFLICT, id, status: "waiting", message: expect.stringMatching(difference) });
    expect(error.message.replace(id, "")).not.toMatch(/1200|9900|café|amount/);
    expect(await q.park()).toEqual({ parked: true, id, status: "waiting", duplicate: true });
    expect(await q.waits.stats()).toEqual({ ...NONE, waiting: 1 });
  });

  test("another session, kind or nonce is another key", async () => {
    const q = open();
    const fields = [{}, { actor: { sessionId: "t" } }, { kind: "refund" }, { nonce: "n-2" }];
    for (const it of [...fields, { kind: "charge.capturen", nonce: "-1" }]) {
      expect(await q.park({ envelope: envelopeFor(it) })).toMatchObject({ parked: true, duplicate: false });
    }
  });

  test("it advises cancel and a new key only if no handler has run", async () => {
    const q = open();
    await q.park();
    const advice = () =>
      refusal(q.park(DEARER)).then(({ status, message }) => [status, /cancel.*new key/.test(message)]);
    expect(await advice()).toEqual(["waiting", true]);
    await q.signal();
    expect(await advice()).toEqual(["ready", true]);
    await q.drain((_, { defer }) => defer({ ...ANA, timeoutMs: HOUR }));
    expect(await advice()).toEqual(["waiting", false]);
    await q.signal(ANA);
    await q.drain();
    expect(await advice()).toEqual(["done", false]);
  });

  test("of parks that race, in one process and in several, one takes the key", async () => {
    const q = open();
    const views = [q, q.reopen(), q.reopen()];
    const park = (_, amount) => views[amount % 3].park({ envelope: envelopeFor({ payload: { amount } }) });
    const results = await Promise.allSettled(Array.from({ length: 12 }, park));
    const { id } = results.find(({ value }) => value).value;
    expect(results.flatMap(({ reason }) => reason ?? [])).toMatchObject(Array(11).fill({ ...CONFLICT, id }));
  });

  test("the check comes before the quota", async () => {
    const q = open({ quotaPerSession: 1 });
    await q.park();
    expect(await q.park(ANA)).toMatchObject({ reason: "quota_exceeded" });
    await expect(q.park(DEARER)).rejects.toMatchObject(CONFLICT);
  });

  test.each([
    ["cancelled", ({ cancel }, id) => cancel(id)],
    ["erased", ({ erase }, id) => erase({ id })],
  ])("a wait that is %s keeps its key taken until its retention ends", async (_, end) => {
    const q = open({ retentionMs: HOUR });
    const { id } = await q.park();
    await end(q.waits, id);
    await expect(q.park(DEARER)).rejects.toMatchObject({ ...CONFLICT, id, status: "cancelled" });
    expect(await q.park()).toMatchObject({ id, duplicate: true });
    q.clock.now += HOUR;
    await q.drain();
    expect(await q.park(DEARER)).toMatchObject({ parked: true, duplicate: false });
  });
});

test("a refused park writes nothing", async () => {
  const q = clockedQueue(client);
  await q.park();
  const stored = async () => Promise.all((await client.keys(q.key("*"))).sort().map((key) => client.dump(key)));
  const before = await stored();
  await expect(q.park(DEARER)).rejects.toMatchObject(CONFLICT);
  expect(await stored()).toEqual(before);
});
