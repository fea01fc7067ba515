// Seeded histories of one wait with approvals, on real Redis, compared with the model after every step.
import { expect, test } from "vitest";
import { inFlight } from "../../../bench/timing.mjs";
import { inconsistencies, leftovers } from "../../support/consistency.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, REJECTED, clockedQueue } from "../../support/queue.mjs";
import { seeded } from "../../support/random.mjs";
import { useClient } from "../../support/redis.mjs";
import { report, scaled } from "../../support/scale.mjs";
import { ApprovalModel } from "./approvals.mjs";

const client = useClient();
const PEOPLE = ["ana", "bo", "cy", "dan", "dee", "fay", "Ana ", "new0", "new1"];
const causeOf = ({ cause, vetoed }) => (vetoed ? (cause === "signal" ? "veto" : "rejection") : cause);

async function play(seed, met) {
  const { pick, chance, below } = seeded(seed);
  const finance = new Set(["fay", "Ana ", "bo"]);
  const groupsOf = (person) => (finance.has(person) ? ["finance"] : []);
  const q = clockedQueue(client, { groupsOf, maxCycles: 99, sealKeys: chance(0.3) ? ["k".repeat(32)] : undefined });
  const escalate = () => (chance(0.5) ? { afterMs: HOUR, people: ["dee"] } : undefined);
  const first = () => ({ people: ["ana", "bo", "cy", "dan"], need: 1 + below(2), escalate: escalate() });
  const condition = (requestedBy) => ({
    approval: {
      requestedBy,
      editable: { cents: "lower" },
      steps: [first(), ...pick([[], [{ groups: ["finance"], need: 1, escalate: escalate() }]])],
    },
    unless: [REJECTED],
    timeoutMs: pick([2, 9]) * HOUR,
  });
  const parked = condition(pick(["dan", undefined]));
  const { id } = await q.waits.park({ envelope: envelopeFor({ payload: { cents: 900 } }), ...parked });
  const model = new ApprovalModel(q.clock, groupsOf, parked.approval, parked.timeoutMs);
  let reassigned = 0;

  async function answer(call, args) {
    const { accepted, duplicate, reason } = await q.waits[call](id, args);
    const outcome = accepted ? (duplicate ? "duplicate" : "accepted") : reason;
    expect(outcome, `${call} ${JSON.stringify(args)}`).toBe(model[call](args));
    met.add(outcome);
  }
  const steps = {
    approve: () =>
      answer("approve", {
        by: pick(PEOPLE),
        revision: chance(0.8) ? model.revision : 1,
        edit: chance(0.3) ? { cents: pick([300, 600, 900]) } : undefined,
      }),
    reject: () => answer("reject", { by: pick(PEOPLE) }),
    async reassign() {
      const args = { from: pick(PEOPLE), to: `new${reassigned++}`, by: "admin" };
      expect(await q.waits.reassign(id, args)).toBe(model.reassign(args));
    },
    veto: () => (model.veto(), q.signal({ ...REJECTED, retainMs: 0 })),
    cancel: async () => expect(await q.waits.cancel(id)).toBe(model.cancel()),
    leave: () => finance.delete(pick(PEOPLE)),
    tick: () => (q.clock.now += pick([1, HOUR - 1, HOUR])),
    async drain() {
      const [next, runs, cause] = [chance(0.9) && condition(), [], model.claim()];
      const run = (wait, { defer }) => (runs.push([causeOf(wait), wait.envelope.payload.cents]), next && defer(next));
      await q.waits.drain(run, { onTimeout: run, onVeto: run, onNotice: chance(0.5) ? () => {} : undefined });
      expect(runs).toEqual(cause ? [[cause, model.cents]] : []);
      if (cause && next) model.ask(next.approval, next.timeoutMs);
      met.add(cause);
    },
  };
  const weights = { approve: 60, reject: 4, reassign: 6, veto: 1, cancel: 1, leave: 2, tick: 10, drain: 20 };
  const names = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));

  for (let count = 0; count < 50; count++) {
    await steps[pick(names)]();
    const [{ approval, envelope }, approver] = [await q.waits.get(id), pick(PEOPLE)];
    const approvers = ({ steps: all }) => all.map(({ approvedBy }) => approvedBy.map(({ by }) => by));
    expect([approvers(approval), approval.revision, envelope.payload.cents]).toEqual([
      approvers(model),
      model.revision,
      model.cents,
    ]);
    expect((await q.waits.page({ approver })).waits.length, `inbox of ${approver}`).toBe(
      Number(model.mayApprove(approver)),
    );
  }
  expect(await inconsistencies(client, q)).toEqual([]);
  await q.waits.cancel(id);
  q.clock.now += 400 * HOUR;
  await q.drain();
  expect(await leftovers(client, q)).toEqual([]);
}

test("the handler runs only if distinct, entitled people approved the payload that it gets", async () => {
  const [seeds, met] = [Array.from({ length: scaled(30, 2000) }, (_, seed) => seed), new Set()];
  await inFlight(seeds, 8, (seed) =>
    play(seed, met).catch((error) =>
      Promise.reject(Object.assign(error, { message: `seed ${seed}: ${error.message}` })),
    ),
  );
  const reasons = "accepted duplicate decided expired requester already_answered not_an_approver changed edit_refused";
  expect(`${reasons} approval rejection veto timeout`.split(" ").filter((fact) => !met.has(fact))).toEqual([]);
  report("Histories with approvals", { agreed: seeds.length });
});
