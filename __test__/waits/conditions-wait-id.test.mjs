// Signals that are sent to one wait.
import { describe, expect, test } from "vitest";
import { DUPLICATE, HEARD, UNHEARD, decisions, namesIn, other } from "../support/conditions.mjs";
import { ADDRESS, ANA, BO, CY, HOUR, QUORUM, REJECTED } from "../support/queue.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

describeSetups(({ open }) => {
  describe("a signal with a waitId", () => {
    test("is for that wait alone, and is not remembered", async () => {
      const { waits, park, signal, drain } = open();
      const [{ id }, beside] = [await park(), await park({ envelope: other("beside") })];
      expect(await signal({ waitId: id, data: "yes", by: "ana" })).toStrictEqual(HEARD);
      expect((await park({ envelope: other("newer") })).status).toBe("waiting");
      expect(await drain()).toMatchObject([{ id, data: "yes", signals: [{ by: "ana" }] }]);
      expect(await signal({ waitId: id })).toStrictEqual(DUPLICATE);
      expect(await waits.get(beside.id)).toMatchObject({ status: "waiting", signals: [] });
      expect(await signal()).toEqual({ released: 2, duplicate: false });
    });

    test("can be a veto", async () => {
      const q = open();
      const { id } = await q.park(QUORUM);
      await q.park({ ...QUORUM, envelope: other("beside") });
      await q.signal({ ...REJECTED, waitId: id });
      expect(await decisions(q)).toMatchObject({ handled: [], vetoed: [{ id }] });
    });

    test("says, if the wait cannot hear it, whether the wait has heard that address", async () => {
      const { waits, park, signal, clock } = open();
      const ids = [];
      for (const name of ["late", "decided", "cancelled"])
        ids.push((await park({ ...QUORUM, envelope: other(name) })).id);
      const [late, decided, cancelled] = ids;
      await signal(ANA);
      await signal({ ...CY, waitId: decided });
      await waits.cancel(cancelled);
      const send = (waitId, address) => signal({ ...address, waitId });
      expect([await send(late, ANA), await send(late, ADDRESS)]).toEqual([DUPLICATE, UNHEARD]);
      for (const id of [decided, cancelled]) {
        expect([await send(id, ANA), await send(id, BO), await send(id, REJECTED)]).toEqual([
          DUPLICATE,
          UNHEARD,
          UNHEARD,
        ]);
      }
      for (const id of ["0".repeat(32), "no such wait"]) expect(await send(id, BO)).toEqual(UNHEARD);
      clock.now += HOUR;
      expect([await send(late, ANA), await send(late, BO)]).toEqual([DUPLICATE, UNHEARD]);
      expect(await Promise.all(ids.map(async (id) => `${namesIn(await waits.get(id))}`))).toEqual([
        "ana",
        "ana,cy",
        "ana",
      ]);
    });
  });
});
