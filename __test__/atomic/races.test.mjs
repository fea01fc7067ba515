// Races between a resume's read and its commit, forced by holding the read's reply.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clients, forSuite, intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { stored, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const admin = useClient();

describe.each(clients)("$name", (kind) => {
  const redis = forSuite(kind);

  /** An adapter that runs the next of `rivals` after each read, before the reader hears its reply. */
  const overtakenBy = (...rivals) =>
    intercepted(redis, async (method, send) => {
      const reply = await send();
      if (method === "get" || Array.isArray(reply)) await rivals.shift()?.();
      return reply;
    });

  test("fifty concurrent duplicates use one cycle, and all are told so", async () => {
    const { park, resume, keys } = session(redis);
    await park();
    let [readers, release] = [0];
    const allHaveRead = new Promise((resolve) => (release = resolve));
    const wait = () => (++readers === 50 ? release() : allHaveRead);
    const results = await Promise.all(Array.from({ length: 50 }, () => resume({ redis: overtakenBy(wait) })));
    expect(results.map(({ reason }) => reason).sort()).toEqual([
      ...Array(49).fill("duplicate_resume_suppressed"),
      undefined,
    ]);
    expect(await admin.mGet([keys.cycle, keys.count])).toEqual(["1", "0"]);
  });

  test("a duplicate leaves the next park alone", async () => {
    const { park, resume, keys } = session(redis);
    await park();
    const rival = () => resume().then(() => park({ signal: "next" }));
    expect((await resume({ redis: overtakenBy(rival) })).reason).toBe("duplicate_resume_suppressed");
    expect(await admin.get(keys.cycle)).toBe("1");
    expect((await resume({ signal: "next" })).resumed).toBe(true);
  });

  test("an intent cancelled after the read does not resume", async () => {
    const { park, resume, keys, rk } = session(redis);
    await park();
    expect((await resume({ redis: overtakenBy(() => admin.del(keys.pending)) })).reason).toBe("no_parked_envelope");
    expect(await stored(admin, rk)).toEqual({ "defer:count:s": "1" });
  });

  test("a resume that a newer park overtakes takes its intent from where it is kept", async () => {
    const { park, resume, keys } = session(redis);
    await park();
    expect((await resume({ redis: overtakenBy(() => park({ signal: "no" })) })).resumed).toBe(true);
    expect(await admin.mGet([keys.cycle, keys.count])).toEqual(["1", "1"]);
    expect((await resume({ signal: "no" })).resumed).toBe(true);
  });

  test.each([
    ["another intent", envelopeFor({ nonce: "n-2" })],
    ["one payload byte", { ...envelopeFor(), payload: { amount: 1300, note: "café" } }],
  ])("a replacement of the same length and time is noticed: %s", async (_, envelope) => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const { park, resume } = session(redis, { verifyHash: "off" });
    await park();
    expect((await resume({ redis: overtakenBy(() => park({ envelope })) })).parked.envelope).toEqual(envelope);
  });

  test("a client that decodes the blob lossily still resumes by a script", async () => {
    const adapter = intercepted(redis);
    const { park, resume, keys } = session(redis);
    await park({ envelope: { ...envelopeFor(), note: "?" } });
    await admin.setRange(keys.pending, Buffer.from(await admin.get(keys.pending)).indexOf("?"), Buffer.from([0xff]));
    expect((await resume({ redis: adapter })).parked.envelope.note).toBe("\ufffd");
    expect(adapter.sent.filter((method) => !method.startsWith("eval"))).toEqual(["get"]);
    expect(await admin.mGet([keys.pending, keys.count])).toEqual([null, "0"]);
  });

  const parking = (park, nonce) => () =>
    park({ envelope: envelopeFor({ nonce }), replace: true, quotaPerSession: 100 });

  test("a resume that is overtaken twice gets the newest park, and no other", async () => {
    const { park, resume } = session(redis);
    await park();
    const overtaken = overtakenBy(parking(park, "n-2"), parking(park, "n-3"));
    expect((await resume({ redis: overtaken })).parked.envelope.nonce).toBe("n-3");
    expect((await resume()).reason).toBe("no_parked_envelope");
  });

  test.each([true, undefined])(
    "a park and then a cancellation leave nothing to resume (atomic: %s)",
    async (atomic) => {
      const { park, resume, keys, rk } = session(redis, { atomic });
      await park();
      const overtaken = overtakenBy(parking(park, "n-2"), () => admin.del(keys.pending));
      expect((await resume({ redis: overtaken })).reason).toBe("no_parked_envelope");
      expect(overtaken.sent.filter((method) => !method.startsWith("eval"))).toEqual(["get"]);
      expect(await stored(admin, rk)).toEqual({ "defer:count:s": "2" });
    },
  );

  test("a resume that is always overtaken rejects, and leaves the newest park", async () => {
    const { park, resume } = session(redis);
    await park();
    const rivals = Array.from({ length: 20 }, (_, n) => parking(park, `rival-${n}`));
    await expect(resume({ redis: overtakenBy(...rivals) })).rejects.toMatchObject({ code: "ERR_LIMIT_EXCEEDED" });
    expect((await resume()).resumed).toBe(true);
  });

  test("a commit that is sent twice resumes once", async () => {
    const { park, resume, keys } = session(redis);
    await park();
    await park();
    expect((await resume({ redis: intercepted(redis, (_, send) => send().then(send)) })).resumed).toBe(true);
    expect(await admin.mGet([keys.cycle, keys.count])).toEqual(["1", "1"]);
  });
});
