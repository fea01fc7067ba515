// Redis reaches maxmemory.
import { describe, expect, test } from "vitest";
import { inconsistencies } from "../support/consistency.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { HOUR, NONE, clockedQueue } from "../support/queue.mjs";
import { report } from "../support/scale.mjs";
import { useServer } from "../support/servers.mjs";
import { session } from "../support/session.mjs";

const payload = "x".repeat(4000);
const orFull = (call) => call.catch((error) => void expect(error.message).toMatch(/OOM/));

describe.for(["noeviction", "volatile-lru"])("%s", (policy) => {
  const server = useServer(["--maxmemory", "8mb", "--maxmemory-policy", policy]);

  test("refused calls leave nothing, and workers drain the queue until it takes parks again", async () => {
    const { admin } = server;
    const subject = clockedQueue(admin, { quotaPerSession: Infinity, retentionMs: HOUR });
    const { waits, clock, park, signal, drain } = subject;
    const [ids, intents, envelope] = [[], [], envelopeFor({ payload })];
    let signals = 0;
    for (let number = 0, refusals = 0; refusals < 50; number++) {
      const dropIn = session(admin);
      if (await orFull(dropIn.park({ envelope }))) intents.push(dropIn);
      else expect(await admin.exists(Object.values(dropIn.keys))).toBe(0);
      const parked = await orFull(
        park({ envelope: envelopeFor({ payload, nonce: `${number}` }), correlationId: number }),
      );
      if (parked) ids.push(parked.id);
      else refusals++;
      if (number % 2) signals += (await orFull(signal({ correlationId: number, data: payload })))?.released ?? 0;
    }
    expect(await waits.stats()).toEqual({ ...NONE, ready: signals, waiting: ids.length - signals });
    expect(await inconsistencies(admin, subject)).toEqual([]);

    const kept = await admin.exists(intents.map(({ keys }) => keys.pending));
    report(`Full, ${policy}`, { waits: ids.length, intents: intents.length, intentsEvicted: intents.length - kept });
    expect(kept === intents.length).toBe(policy === "noeviction");

    // Far over the limit, so that no write gets in by luck.
    await admin.configSet("maxmemory", "4mb");
    for (const { resume, keys } of intents.slice(0, kept && 5)) {
      const isParked = await admin.exists(keys.pending);
      await orFull(resume());
      expect(await admin.exists([keys.pending, keys.token, keys.cycle])).toBe(isParked);
    }
    expect(await waits.cancel(ids[0])).toBe(true);
    clock.now += HOUR;
    expect(await drain(() => payload)).toHaveLength(ids.length - 1);
    expect(await inconsistencies(admin, subject)).toEqual([]);
    clock.now += HOUR;
    await drain();
    await admin.configSet("maxmemory", "8mb");
    expect([await waits.stats(), (await park()).parked]).toEqual([NONE, true]);
  });
});
