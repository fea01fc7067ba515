// Where a vetoed wait goes, and how long a veto lasts.
import { describe, expect, test } from "vitest";
import { CANCELED, decisions, deferTo, other } from "../support/conditions.mjs";
import { ANA, HOUR, NONE, QUORUM, REJECTED } from "../support/queue.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

describeSetups(({ open }) => {
  describe("a veto", () => {
    test("goes to onVeto with its data, and its result is kept", async () => {
      const { waits, park, signal, drain } = open();
      const { id } = await park({ unless: [CANCELED] });
      await signal({ ...CANCELED, data: "fraud" });
      const vetoed = { ...CANCELED, cause: "signal", vetoed: true, data: "fraud" };
      expect(await waits.get(id)).toMatchObject({ ...vetoed, status: "ready" });
      expect(await drain(undefined, { onVeto: ({ data }) => `told of ${data}` })).toEqual([]);
      expect(await waits.get(id)).toMatchObject({ ...vetoed, status: "done", result: "told of fraud" });
    });

    test("cancels the wait in a worker without onVeto, and holds up no other", async () => {
      const { waits, park, signal, drain, ready, clock } = open({ quotaPerSession: Infinity });
      const parks = Array.from({ length: 20 }, (_, at) => park({ envelope: other(`${at}`), unless: [CANCELED] }));
      const [{ id }] = await Promise.all(parks);
      await signal(CANCELED);
      clock.now += 1;
      const behind = await ready();
      expect(await drain(undefined, { concurrency: 1 })).toMatchObject([{ id: behind }]);
      expect(await waits.get(id)).toMatchObject({ status: "cancelled", vetoed: true, attempt: 0 });
      expect(await waits.stats()).toEqual({ ...NONE, cancelled: 20, done: 1 });
    });

    test("stays with onVeto through a failure, death and a retry", async () => {
      const q = open();
      const { id } = await q.park({ unless: [CANCELED] });
      await q.signal(CANCELED);
      const onVeto = ({ attempt }) => Promise.reject(new Error(`mail is down ${attempt}`));
      expect(await q.drain(undefined, { onVeto, maxAttempts: 2, backoffMs: 0 })).toEqual([]);
      expect(await q.waits.get(id)).toMatchObject({ status: "dead", vetoed: true, error: "mail is down 2" });
      await q.waits.retry(id);
      expect(await decisions(q)).toMatchObject({ handled: [], vetoed: [{ id }] });
    });

    test("ends with its cycle if onVeto defers, as for an appeal", async () => {
      const { park, signal, drain } = open();
      await park({ unless: [CANCELED] });
      await signal(CANCELED);
      await drain(undefined, { onVeto: deferTo(ANA) });
      await signal(ANA);
      const [wait] = await drain();
      expect(wait).toMatchObject({ ...ANA, cycle: 2, signals: [CANCELED, ANA] });
      expect(wait).not.toHaveProperty("vetoed");
    });

    test("does not make a veto of the next cycle's timeout", async () => {
      const q = open();
      await q.park({ unless: [CANCELED] });
      await q.signal(CANCELED);
      await q.drain(undefined, { onVeto: deferTo(ANA) });
      q.clock.now += HOUR;
      expect(await decisions(q)).toMatchObject({ handled: [{ cause: "timeout", cycle: 2 }], vetoed: [] });
    });

    test("stops later waits for as long as it is remembered", async () => {
      const { park, signal, clock } = open();
      await signal({ ...REJECTED, retainMs: 100 });
      clock.now += 99;
      expect((await park(QUORUM)).status).toBe("ready");
      clock.now += 1;
      expect((await park({ ...QUORUM, envelope: other("later") })).status).toBe("waiting");
    });
  });
});
