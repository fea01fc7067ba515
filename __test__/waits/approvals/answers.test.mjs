import { tracingChannel } from "node:diagnostics_channel";
import { computeIntentHash } from "@adjudicate/runtime";
import { expect, onTestFinished, test } from "vitest";
import { envelopeFor } from "../../support/envelopes.mjs";
import { memoryQueue } from "../../support/memory.mjs";
import { ADDRESS, HOUR, REJECTED, START, iso } from "../../support/queue.mjs";
import { describeSetups } from "../../support/waits-setups.mjs";
import { PAYLOAD, TWO_STEPS, asking } from "./scenes.mjs";

describeSetups(({ open }) => {
  test("the handler runs once each step is met, with the payload as it was edited", async () => {
    const q = await asking(open);
    expect(await q.approve("ana", { comment: "Fine" })).toBe("accepted");
    expect(await q.approve("fay")).toBe("not_an_approver");
    expect(await q.approve("bo", { edit: { cents: 500 } })).toBe("accepted");
    expect(await q.drain()).toEqual([]);
    expect(await q.approve("fay")).toBe("changed");
    expect(await q.approve("fay", { revision: 2 })).toBe("accepted");

    const [wait, ...others] = await q.drain();
    expect(others).toEqual([]);
    expect(wait).toMatchObject({ cause: "approval", envelope: { payload: { ...PAYLOAD, cents: 500 } } });
    expect(wait.envelope.intentHash).toBe(computeIntentHash(wait.envelope));
    expect(wait).not.toHaveProperty("signal");
    expect(wait.approval).toMatchObject({ requestedBy: "dan", step: null, revision: 2, requestedPayload: PAYLOAD });
    expect(wait.approval.steps[0].approvedBy).toEqual([
      { by: "ana", at: iso(START), revision: 1, comment: "Fine" },
      { by: "bo", at: iso(START), revision: 1, edit: { cents: 500 } },
    ]);
    expect(await q.park()).toMatchObject({ id: q.id, duplicate: true });
    expect([await q.approve("bo", { edit: { cents: 500 } }), await q.approve("cy")]).toEqual(["duplicate", "decided"]);
  });

  test("the requester never counts, a person counts once, and groups are read at each answer", async () => {
    const q = await asking(open);
    expect([await q.approve("dan"), await q.reject(" DAN"), await q.approve("Ana")]).toEqual([
      "requester",
      "requester",
      "not_an_approver",
    ]);
    await Promise.all([q.approve("ana"), q.approve("bo")]);
    q.finance.add("ANA ").delete("fay");
    expect([await q.approve("ana"), await q.approve("ANA "), await q.approve("fay")]).toEqual([
      "duplicate",
      "already_answered",
      "not_an_approver",
    ]);
    expect((await q.get()).status).toBe("waiting");
  });

  test("someone who has approved can reject until the decision, and onVeto runs", async () => {
    const q = await asking(open);
    await Promise.all([q.approve("ana"), q.approve("bo")]);
    expect([await q.reject("cy"), await q.reject("bo", { comment: "No" }), await q.reject("bo")]).toEqual([
      "not_an_approver",
      "accepted",
      "duplicate",
    ]);
    expect(await q.approve("fay")).toBe("decided");
    expect(await q.drain(undefined, { onVeto: ({ approval }) => approval.rejectedBy.comment })).toEqual([]);
    expect(await q.get()).toMatchObject({ status: "done", cause: "approval", vetoed: true, result: "No" });
  });

  test("escalation and the deadline hold with no worker, for answers and inboxes", async () => {
    const q = await asking(open);
    expect([await q.approve("dee"), await q.inbox("dee"), await q.inbox("dan")]).toEqual(["not_an_approver", [], []]);
    q.clock.now += HOUR;
    expect([await q.inbox("dee"), await q.approve("dee"), await q.inbox("dee")]).toEqual([[q.id], "accepted", []]);
    q.clock.now += 23 * HOUR;
    expect([await q.approve("ana"), await q.inbox("ana")]).toEqual(["expired", []]);
  });

  test("a veto's signal decides it, and gives the wait its address", async () => {
    const q = await asking(open, TWO_STEPS, { unless: [REJECTED] });
    await q.signal(REJECTED);
    expect(await q.approve("ana")).toBe("decided");
    expect(await q.get()).toMatchObject({ ...REJECTED, cause: "signal", vetoed: true, approval: { step: null } });
  });

  test("an old button cannot answer the approval that a defer starts, which inherits the requester", async () => {
    const q = await asking(open, { requestedBy: "dan", people: ["ana"] });
    await q.approve("ana");
    await q.drain((_, { defer }) => defer({ approval: { people: ["ana", "dan"] }, timeoutMs: HOUR }));
    expect([await q.approve("ana"), await q.approve("dan", { revision: 2 })]).toEqual(["changed", "requester"]);
    expect(await q.reject("ana", { revision: 1 })).toBe("changed");
    expect(await q.approve("ana", { revision: 2 })).toBe("accepted");
    await q.drain((_, { defer }) => defer({ ...ADDRESS, timeoutMs: HOUR }));
    await q.signal();
    expect(await q.drain()).toMatchObject([{ cause: "signal", cycle: 3, approval: { revision: 2 } }]);
  });

  test("erase leaves only who answered, and when", async () => {
    const q = await asking(open);
    await q.approve("ana", { comment: "secret", edit: { "items.0.note": "secret" } });
    await q.waits.erase({ id: q.id });
    const [wait, history] = [await q.get(), await q.waits.history(q.id)];
    expect(JSON.stringify([wait, history])).not.toMatch(/secret|dan/);
    expect(wait.approval.steps[0].approvedBy).toMatchObject([{ by: "ana", at: iso(START) }]);
    expect(history).toContainEqual(expect.objectContaining({ event: "approved", by: "ana" }));
    expect(await q.approve("ana", { edit: { "items.0.note": "secret" } })).toBe("duplicate");
  });
});

test.for([
  [{ cents: 901 }, "can only be lowered"],
  [{ cents: -1 }, "can only be lowered"],
  [{ cents: 1.5 }, "whole"],
  [{ cents: "5" }, "must be a number"],
  [{ "items.0.note": 5 }, "must keep its type"],
  [{ items: [] }, "is not editable"],
])("the edit %j is refused", async ([edit, words]) => {
  const q = await asking(memoryQueue);
  const message = expect.stringContaining(words);
  expect(await q.waits.approve(q.id, { by: "ana", edit })).toEqual({
    accepted: false,
    reason: "edit_refused",
    message,
  });
});

test("a free edit needs nobody to have approved, and a value that is equal is no edit", async () => {
  const q = await asking(memoryQueue);
  expect(await q.approve("ana", { edit: { cents: 900, rate: 0.25 } })).toBe("accepted");
  expect(await q.approve("bo", { revision: 2, edit: { "items.0.note": "b" } })).toBe("edit_refused");
  expect(await q.approve("bo", { revision: 2, edit: { "items.0.note": "a" } })).toBe("accepted");
  expect((await q.get()).approval).toMatchObject({ revision: 2, step: 1 });
});

test("reassign puts a person in another's place, unless that breaks the policy", async () => {
  const q = await asking(memoryQueue, { requestedBy: "dan", people: ["ana", "bo"], need: 2 });
  const reassign = (from, to, by = "admin") => q.waits.reassign(q.id, { from, to, by });
  await q.approve("ana");
  for (const args of [
    ["bo", "eve", "eve"],
    ["bo", "eve", "Dan"],
    ["bo", "dan"],
    ["bo", "ANA"],
  ]) {
    await expect(reassign(...args)).rejects.toMatchObject({ code: "ERR_INVALID_ARG_VALUE" });
  }
  expect([await reassign("ana", "eve"), await reassign("bo", "eve")]).toEqual([false, true]);
  expect([await q.inbox("bo"), await q.inbox("eve")]).toEqual([[], [q.id]]);
  expect([await q.approve("bo"), await q.approve("eve")]).toEqual(["not_an_approver", "accepted"]);
  expect((await q.waits.history(q.id))[2]).toMatchObject({ event: "reassigned", from: "bo", to: "eve", by: "admin" });
});

test("a step is not reassigned to someone who has approved another", async () => {
  const q = await asking(memoryQueue, { steps: [{ people: ["ana", "bo"] }, { people: ["cy"] }] });
  await q.approve("ana");
  await expect(q.waits.reassign(q.id, { from: "cy", to: "ana", by: "admin" })).rejects.toThrow("counts once");
});

test.for([
  [{ approval: { people: ["ana", "Ana"], need: 2 } }, "ERR_INVALID_ARG_VALUE"],
  [{ approval: { requestedBy: "ana", people: ["ana"] } }, "ERR_INVALID_ARG_VALUE"],
  [{ approval: { steps: [{ people: ["ana"] }, { people: ["ana"] }] } }, "ERR_INVALID_ARG_VALUE"],
  [{ approval: { people: ["f\u00e9", "fe\u0301"], need: 2 } }, "ERR_INVALID_ARG_VALUE"],
  [{ approval: { steps: [] } }, "ERR_INVALID_ARG_VALUE"],
  [{ approval: { people: ["ana"], ned: 2 } }, "ERR_INVALID_ARG_VALUE"],
  [{ approval: { people: Array.from({ length: 257 }, (_, n) => `${n}`) } }, "ERR_LIMIT_EXCEEDED"],
  [ADDRESS, "ERR_INVALID_ARG_VALUE"],
  [{ approval: { people: ["bo"] } }, "ERR_KEY_CONFLICT"],
  [{ unless: [REJECTED] }, "ERR_KEY_CONFLICT"],
])("the park %# is refused", async ([args, code]) => {
  const q = await asking(memoryQueue);
  await expect(q.park(args)).rejects.toMatchObject({ code });
});

test("groups need groupsOf, and a wait with no approval takes no answer", async () => {
  const q = memoryQueue();
  const args = { envelope: envelopeFor(), approval: { groups: ["finance"] }, timeoutMs: HOUR };
  await expect(q.waits.park(args)).rejects.toThrow("groupsOf");
  expect(await q.waits.approve((await q.park()).id, { by: "ana" })).toEqual({ accepted: false, reason: "not_found" });
});

test("an inbox merges a person's waits with their groups', soonest deadline first", async () => {
  const q = await asking(memoryQueue, { people: ["fay"] });
  const park = (hours, approval) =>
    q.park({ envelope: envelopeFor({ nonce: `${hours}` }), approval, timeoutMs: hours * HOUR });
  const [late, , soon] = [
    await park(30, { groups: ["finance"] }),
    await park(2, { people: ["bo"] }),
    await park(1, { people: ["fay"], groups: ["finance"] }),
  ];
  const first = await q.waits.page({ approver: "fay", limit: 2 });
  const second = await q.waits.page({ approver: "fay", cursor: first.cursor });
  expect([...first.waits, ...second.waits].map(({ id }) => id)).toEqual([soon.id, q.id, late.id]);
  await expect(q.waits.page({ approver: undefined })).rejects.toMatchObject({ code: "ERR_INVALID_ARG_TYPE" });
});

test("answers and notices are traced, without their contents", async () => {
  const events = [];
  for (const { asyncEnd } of ["answer", "notice"].map((name) => tracingChannel(`adjudicate:waits:${name}`))) {
    const note = (event) => events.push(event);
    asyncEnd.subscribe(note);
    onTestFinished(() => void asyncEnd.unsubscribe(note));
  }
  const q = await asking(memoryQueue, { people: ["ana"] });
  await q.notices();
  await q.approve("ana", { comment: "secret" });
  expect(events).toMatchObject([
    { id: q.id, type: "asked", to: { person: "ana" }, result: { outcome: "delivered" } },
    { id: q.id, answer: "approve", by: "ana", result: { outcome: "accepted" } },
  ]);
  expect(JSON.stringify(events)).not.toMatch(/secret|cents/);
});
