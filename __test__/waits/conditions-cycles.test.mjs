// What a wait keeps of its signals when a handler defers it.
import { describe, expect, test } from "vitest";
import { HEARD, deferTo } from "../support/conditions.mjs";
import { ADDRESS, ANA, BO, CY, HOUR, QUORUM, START, iso, voteOf } from "../support/queue.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

describeSetups(({ open }) => {
  describe("over several cycles", () => {
    test("a remembered signal that decides each cycle is listed once", async () => {
      const { park, signal, drain } = open();
      await park();
      await signal({ data: 1 });
      const seen = await drain(deferTo(ADDRESS));
      expect(seen.map(({ signals }) => signals)).toEqual(Array(3).fill([{ ...ADDRESS, data: 1, at: iso(START) }]));
    });

    test("signals are oldest first, even one that was heard later", async () => {
      const { park, signal, drain } = open();
      await park();
      await signal({ ...ANA, data: "early" });
      await signal({ data: "late" });
      const [, second] = await drain((wait, context) => wait.cycle === 1 && deferTo(ANA)(wait, context));
      expect(second).toMatchObject({ ...ANA, data: "early", signals: [ANA, ADDRESS] });
    });

    test.each([{ retainMs: 0 }, { isForOne: true }, { retainMs: 5 }])(
      "an escalation keeps the votes on the addresses that it repeats (%j)",
      async ({ retainMs, isForOne }) => {
        const { waits, park, signal, drain, clock } = open();
        const { id } = await park({ on: [ANA, BO, CY], need: "all" });
        const vote = (address, data) => signal({ ...address, data, retainMs, ...(isForOne && { waitId: id }) });
        for (const address of [ANA, BO]) await vote(address, "first");
        const boss = voteOf("boss");
        for (const cycle of [2, 3]) {
          clock.now += HOUR;
          await drain(deferTo({ on: [boss, ANA, CY], need: 2 }));
          expect(await waits.get(id)).toMatchObject({ status: "waiting", cycle, condition: { heard: [ANA] } });
        }
        expect((await vote(ANA, "again")).released).toBe(0);
        await vote(boss, "last");
        const signals = [{ ...ANA, data: "first" }, { ...BO, data: "first" }, boss];
        expect(await drain()).toMatchObject([{ data: "last", condition: { heard: [ANA, boss] }, signals }]);
      },
    );

    test("kept votes that meet a lower need decide the new cycle at once", async () => {
      const { park, signal, drain, clock } = open();
      await park({ ...QUORUM, need: 3 });
      for (const address of [CY, BO]) await signal({ ...address, data: address.correlationId, retainMs: 0 });
      clock.now += HOUR;
      const [, second] = await drain(
        ({ cycle, condition }, { defer }) => cycle === 1 && defer({ ...condition, need: 1, timeoutMs: HOUR }),
      );
      expect(second).toMatchObject({ cause: "signal", data: "cy", condition: { heard: [CY] }, signals: [CY, BO] });
    });

    test("votes that decided a cycle do not count in the next, unless they are remembered", async () => {
      const { waits, park, signal, drain } = open();
      const { id } = await park(QUORUM);
      await signal({ ...ANA, data: 1, retainMs: 0 });
      await signal({ ...BO, data: 2 });
      await drain(deferTo(QUORUM));
      expect(await waits.get(id)).toMatchObject({ status: "waiting", condition: { heard: [BO] } });
      expect(await signal({ ...ANA, data: 3 })).toEqual(HEARD);
      expect((await drain())[0].signals.map(({ data }) => data)).toEqual([1, 2, 3]);
    });
  });
});
