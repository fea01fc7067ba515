// A claim's reply is lost, and the queue moves on before the worker can undo the claim.
import { expect, test } from "vitest";
import { intercepted } from "../../support/clients.mjs";
import { HOUR } from "../../support/queue.mjs";
import { describeSetups } from "../../support/waits-setups.mjs";
import { events, heldRun } from "../steering/scenes.mjs";

/** Drains in another process, whose first claim loses its reply once `meanwhile` has run. Gives what it handled. */
function drainAfterLostClaim({ waits, reopen }, meanwhile) {
  let hasLost = false;
  const lossy = (redis) =>
    intercepted(redis, async (_, send) => {
      const reply = await send();
      if (hasLost || (await waits.stats()).running === 0) return reply;
      hasLost = true;
      await meanwhile();
      throw new Error("Socket closed");
    });
  return reopen({}, lossy).drain();
}

describeSetups(
  ({ open }) => {
    test("undoing a claim does not take the wait from the worker that has it by now", async () => {
      const q = open();
      const id = await q.ready();
      let run;
      const handled = await drainAfterLostClaim(q, async () => {
        q.clock.now += HOUR;
        run = await heldRun(q);
      });
      expect([handled, await run.finish(() => "paid")]).toMatchObject([[], [{ id, attempt: 2 }]]);
      expect(await events(q.waits, id)).not.toContain("handed_back");
      expect(await q.waits.get(id)).toMatchObject({ status: "done", result: "paid" });
    });

    test("undoing the claim of a wait that was interrupted cancels it", async () => {
      const q = open();
      const id = await q.ready();
      const handled = await drainAfterLostClaim(q, async () => {
        await q.waits.cancel(id, { interrupt: true });
        // Until the time to claim has passed, each exchange writes, and so a resent one is told to ask again.
        q.clock.now += 5000;
      });
      expect([handled, await q.waits.get(id)]).toMatchObject([[], { status: "cancelled", interrupted: true }]);
    });
  },
  { isBrief: true },
);
