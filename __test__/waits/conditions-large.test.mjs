// Conditions at their limits: unfinished fan-outs, many signals and much data.
import { expect, test } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { ADDRESS, ANA, BO, CY, HOUR, NONE, QUORUM, REJECTED, voteOf } from "../support/queue.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

const MIB = 1 << 20;
const CROWD = 200;

/** A string whose JSON has this many bytes. */
const dataOf = (bytes) => "x".repeat(bytes - 2);
const sizesIn = ({ signals }) => signals.map((it) => (it.dataOmitted ? ["omitted", it.data] : it.data.length + 2));
const OMITTED = ["omitted", undefined];

/** Sends a signal from a process that dies after its first script. */
function signalAndDie(q, args) {
  return new Promise((resolve) => {
    const dying = (redis) => intercepted(redis, (_, send) => send().then(() => new Promise(() => resolve())));
    q.reopen({}, dying).signal({ retainMs: 0, ...args });
  });
}

describeSetups(
  ({ open }) => {
    async function crowded() {
      const q = open({ quotaPerSession: Infinity });
      const parks = Array.from({ length: CROWD }, (_, at) =>
        q.park({ ...QUORUM, envelope: envelopeFor({ nonce: `${at}` }) }),
      );
      return { ...q, ids: (await Promise.all(parks)).map(({ id }) => id).sort() };
    }

    test.each([
      ["a veto", [ANA, REJECTED], BO, true],
      ["a quorum", [CY, ANA], REJECTED, undefined],
    ])("%s whose fan-out is unfinished has decided every wait", async (_, first, later, vetoed) => {
      const q = await crowded();
      for (const address of first) await signalAndDie(q, address);
      expect((await q.waits.stats()).waiting).toBeGreaterThan(4);
      const [read, signalled, moved, cancelled] = q.ids.slice(-4);
      expect(await q.waits.get(read)).toMatchObject({ status: "ready", signals: first });
      expect((await q.waits.history(read)).slice(1)).toMatchObject(first);
      expect(await q.signal({ ...later, waitId: signalled })).toEqual({ released: 0, duplicate: false });
      expect(await q.waits.reschedule(moved, { timeoutMs: 5 })).toBe(false);
      await q.waits.cancel(cancelled);
      expect(await q.waits.get(cancelled)).toMatchObject({ status: "cancelled", signals: first });

      await q.signal(later);
      q.clock.now += 2 * HOUR;
      const seen = [];
      const note = (wait) => void seen.push([wait.vetoed, wait.cause, ...wait.signals.map((it) => it.correlationId)]);
      await q.drain(note, { onVeto: note });
      expect(seen).toEqual(Array(CROWD - 1).fill([vetoed, "signal", ...first.map((it) => it.correlationId)]));
      expect(await q.waits.stats()).toEqual({ ...NONE, done: CROWD - 1, cancelled: 1 });
    });

    test("released counts a whole fan-out of votes that decide nothing", async () => {
      const { waits, signal } = await crowded();
      expect(await signal(ANA)).toEqual({ released: CROWD, duplicate: false });
      expect(await waits.stats()).toEqual({ ...NONE, waiting: CROWD });
      expect(await signal(BO)).toEqual({ released: CROWD, duplicate: false });
      expect(await waits.stats()).toEqual({ ...NONE, ready: CROWD });
    });

    test("signals keeps the last 32", async () => {
      const { park, signal, drain } = open();
      const on = Array.from({ length: 20 }, (_, at) => voteOf(`${at}`));
      const { id } = await park({ on, need: "all" });
      const seen = [];
      for (let data = 0; data < 60; data++) {
        await signal({ ...on[data % 20], data, ...(data % 2 ? { waitId: id } : { retainMs: 0 }) });
        if (data % 20 < 19) continue;
        seen.push(...(await drain((_, { defer }) => data < 59 && defer({ on, need: "all", timeoutMs: HOUR }))));
      }
      const range = (from, length) => Array.from({ length }, (_, at) => from + at);
      expect(seen.map((it) => it.signals.map(({ data }) => data))).toEqual([range(0, 20), range(8, 32), range(28, 32)]);
    });

    test.each([
      [2 * MIB, [2 * MIB, 2 * MIB, 4 * MIB]],
      [2 * MIB + 1, [OMITTED, 2 * MIB, 4 * MIB]],
    ])("besides the deciding signal's, data is given newest first up to 4 MiB (%#)", async (oldest, sizes) => {
      const { waits, park, signal, drain } = open();
      const { id } = await park({ on: [ANA, BO, CY], need: "all" });
      await signal({ ...ANA, data: dataOf(oldest) });
      await signal({ ...BO, data: dataOf(2 * MIB), waitId: id });
      await signal({ ...CY, data: dataOf(4 * MIB) });
      const [wait] = await drain((_, { defer }) => defer({ ...ADDRESS, timeoutMs: HOUR }));
      expect([sizesIn(wait), wait.data.length + 2]).toEqual([sizes, 4 * MIB]);
      await signal({ data: dataOf(3) });
      expect((await drain()).map(sizesIn)).toEqual([[OMITTED, OMITTED, 4 * MIB, 3]]);
      expect(sizesIn(await waits.get(id))).toEqual([OMITTED, OMITTED, 4 * MIB, 3]);
    });
  },
  { isBrief: true },
);
