// Each call against a signal, a deadline, a claim and a defer: before it, after it, and at the same time.
import { describe, expect, test } from "vitest";
import { intercepted } from "../../support/clients.mjs";
import { inconsistencies } from "../../support/consistency.mjs";
import { ANA, HOUR, clockedQueue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { heldRun } from "./scenes.mjs";

const [client, otherClient] = [useClient(), useClient()];

const CALLS = {
  reschedule: (waits, id) => waits.reschedule(id, { timeoutMs: 3 * HOUR }),
  cancel: (waits, id) => waits.cancel(id),
  interrupt: (waits, id) => waits.cancel(id, { interrupt: true }),
  erase: async (waits, id) => (await waits.erase({ id })).erased === 1,
  pause: (waits) => waits.pause(),
};

/** Each prepares a waiting wait, and gives the step that the call races. */
const RIVALS = {
  signal: (q) => () => q.signal(),
  deadline: (q) => async () => {
    q.clock.now += HOUR;
    await q.drain();
  },
  async defer(q) {
    await q.signal();
    const run = await heldRun(q);
    return () => run.finish((_, { defer }) => defer({ ...ANA, timeoutMs: HOUR }));
  },
};

/** Whether the call changed anything, and the wait's status: when the call comes first, and when it comes second. */
const RACES = [
  ["reschedule", "signal", "true ready", "false ready"],
  ["reschedule", "deadline", "true waiting", "false done"],
  ["reschedule", "defer", "false waiting", "true waiting"],
  ["cancel", "signal", "true cancelled", "true cancelled"],
  ["cancel", "deadline", "true cancelled", "false done"],
  ["cancel", "defer", "false waiting", "true cancelled"],
  ["interrupt", "signal", "true cancelled", "true cancelled"],
  ["interrupt", "deadline", "true cancelled", "false done", "true done"],
  ["interrupt", "defer", "true cancelled", "true cancelled"],
  ["erase", "signal", "true cancelled", "true cancelled"],
  ["erase", "deadline", "true cancelled", "true done"],
  ["erase", "defer", "true cancelled", "true cancelled"],
  ["pause", "signal", "true ready", "true ready"],
  ["pause", "deadline", "true ready", "true done"],
  ["pause", "defer", "true waiting", "true waiting"],
].map(([call, rival, ...endings]) => ({ call, rival, endings }));

describe.each([
  ["plain", {}],
  ["sealed", { sealKeys: ["k".repeat(32)] }],
])("on a %s queue", (_, options) => {
  async function setUp(call) {
    const q = clockedQueue(client, options);
    const { id } = await q.park();
    const { waits } = clockedQueue(otherClient, { name: q.name, clock: q.clock });
    async function ending(changed) {
      expect(await inconsistencies(client, q)).toEqual([]);
      return `${changed} ${(await waits.get(id)).status}`;
    }
    return { q, steer: () => CALLS[call](waits, id), ending };
  }

  test.each(RACES)("$call against a $rival ends as one order or the other does", async ({ call, rival, endings }) => {
    async function race(order) {
      const { q, steer, ending } = await setUp(call);
      return ending(await order(steer, await RIVALS[rival](q)));
    }
    expect(await race(async (steer, step) => [await steer(), await step()][0])).toBe(endings[0]);
    expect(await race(async (steer, step) => (await step(), steer()))).toBe(endings[1]);
    expect(endings).toContain(await race(async (steer, step) => (await Promise.all([steer(), step()]))[0]));
    expect(endings).toContain(await race(async (steer, step) => (await Promise.all([step(), steer()]))[1]));
  });

  test.each([
    ["reschedule", "false done", "false done"],
    ["cancel", "true cancelled", "false done"],
    ["interrupt", "true cancelled", "true done"],
    ["erase", "true cancelled", "true done"],
    ["pause", "true ready", "true done"],
  ])("%s before a claim, and while the claim's reply is on its way", async (call, ...endings) => {
    for (const [isLate, expected] of endings.entries()) {
      const { q, steer, ending } = await setUp(call);
      await q.signal();
      let changed;
      const act = async () => (changed = await steer());
      if (!isLate) await act();
      const redis = intercepted(client, async (_method, send) => {
        const reply = await send();
        // Only a reply that carries waits has more than one text.
        if (reply.length > 1 && changed === undefined) await act();
        return reply;
      });
      const ran = await clockedQueue(redis, { ...options, name: q.name, clock: q.clock }).drain();
      expect([await ending(changed), ran.length]).toEqual([expected, expected.endsWith("done") ? 1 : 0]);
    }
  });
});
