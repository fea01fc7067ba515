// The clinic example: its demo as a child process, and the rules that the demo's story does not reach.
import { expect, test } from "vitest";
import { HOUR_MS, clinicPolicies } from "../../examples/clinic/clinic-policies.ts";
import { adjudicate } from "../../examples/clinic/kernel-stand-in.ts";
import { node } from "../support/programs.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";

const client = useClient();

const demo = (url) => node(["--import", "tsx", "examples/clinic/demo.ts"], { env: { REDIS_URL: url } });

function expectStory(output, store) {
  expect(output).toContain(`Clinic demo, on ${store}\n`);
  expect(output).toContain("patient-1 asks for slot-1: DEFER until payment.confirmed, parked");
  expect(output.match(/delivery \d: resumed, EXECUTE: slot-1 is booked/g)).toHaveLength(1);
  expect(output.match(/delivery \d: not resumed \((duplicate_resume_suppressed|no_parked_envelope)\)/g)).toHaveLength(
    4,
  );
  expect(output).toContain("webhook: not resumed (park_blob_tampered)");
  expect(output).toMatch(/"Please bring"\s+cut at its deadline/);
  expect(output).toMatch(/Booked: slot-1\n$/);
}

test("the demo tells its story in memory", async () => {
  expectStory(await demo(""), "the in-memory store");
});

test("the demo tells its story twice on one Redis, and leaves only keys that expire", async () => {
  expectStory(await demo(redisUrl()), "Redis");
  expectStory(await demo(redisUrl()), "Redis");
  expect(await client.keys("clinic-demo:*:defer:resumed:*")).toHaveLength(2);
  for (const key of await client.keys("clinic-demo:*")) expect(await client.ttl(key), key).not.toBe(-1);
});

const slots = new Map([
  ["free", { startsAt: 48 * HOUR_MS, taken: false }],
  ["taken", { startsAt: 24 * HOUR_MS, taken: true }],
]);
const appointment = slots.get("taken");

test.each([
  ["book", "free", "EXECUTE", {}],
  ["book", "free", "DEFER", { depositPaid: false }],
  ["book", "free", "patient_unverified", { patientVerified: false, depositPaid: false }],
  ["book", "unknown", "slot_not_found", {}],
  ["book", "taken", "slot_taken", {}],
  ["cancel", undefined, "no_appointment", {}],
  ["cancel", undefined, "EXECUTE", { appointment }],
  ["cancel", undefined, "notice_too_short", { appointment, now: 1 }],
  ["reschedule", "free", "no_appointment", {}],
  ["reschedule", "taken", "slot_taken", { appointment }],
  ["reschedule", "free", "EXECUTE", { appointment }],
])("appointment.%s with slot %s gives %s", (action, slotId, outcome, facts) => {
  const envelope = { kind: `appointment.${action}`, payload: { slotId }, taint: "UNTRUSTED" };
  const state = { now: 0, slots, patientVerified: true, depositPaid: true, ...facts };
  const decision = adjudicate(envelope, state, clinicPolicies);
  expect(decision.refusal?.code ?? decision.kind).toBe(outcome);
});
