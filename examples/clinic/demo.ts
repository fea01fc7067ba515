// A booking waits for its deposit, and runs once however often the payment webhook comes.
// Run it with `npx tsx examples/clinic/demo.ts`: in memory, or on REDIS_URL if that is set.
import { randomUUID } from "node:crypto";
import {
  DEADLINE_HIT,
  createMemoryRedis,
  deferParkKey,
  parkDeferredIntent,
  resumeDeferredIntent,
  withDeadline,
} from "@adjudicate/runtime";
import type { DeferRedis, ParkRedis } from "@adjudicate/runtime";
import { createClient } from "redis";
import { HOUR_MS, PAYMENT_CONFIRMED, clinicPolicies, requestedSlot } from "./clinic-policies.ts";
import type { ClinicEnvelope, ClinicState, Slot } from "./clinic-policies.ts";
import { adjudicate, buildEnvelope } from "./kernel-stand-in.ts";

type Store = ParkRedis & DeferRedis;
type Session = ClinicState & { readonly sessionId: string };

const DELIVERIES = 5;
const STREAM_DEADLINE_MS = 300;

// Each run has its own keys, so runs on one Redis never meet.
const prefix = `clinic-demo:${randomUUID()}:`;
const rk = (raw: string) => prefix + raw;
// A real client gets the atomic path by itself. The in-memory store has to be asked.
const shared = { rk, atomic: true };

const now = Date.now();
const slots = new Map<string, Slot>([
  ["slot-1", { startsAt: now + 48 * HOUR_MS, taken: false }],
  ["slot-2", { startsAt: now + 49 * HOUR_MS, taken: false }],
  ["slot-3", { startsAt: now + 50 * HOUR_MS, taken: false }],
]);

const say = (line: string) => console.log(`   ${line}`);
const openSession = (sessionId: string): Session => ({
  sessionId,
  now,
  slots,
  patientVerified: true,
  depositPaid: false,
});

/** Puts a booking before the kernel, and does what it decides. */
async function submitBooking(redis: Store, session: Session, envelope: ClinicEnvelope): Promise<string> {
  const decision = adjudicate(envelope, session, clinicPolicies);
  if (decision.kind === "REFUSE") return `REFUSE: ${decision.refusal.userFacing}`;
  if (decision.kind === "DEFER") {
    const { signal, timeoutMs } = decision;
    const result = await parkDeferredIntent({ envelope, signal, ttlSeconds: timeoutMs / 1000, redis, ...shared });
    return `DEFER until ${signal}, ${result.parked ? "parked" : `not parked: ${result.reason}`}`;
  }
  // The policy has just found the slot.
  session.appointment = requestedSlot(envelope.payload, session)!;
  session.appointment.taken = true;
  return `EXECUTE: ${envelope.payload.slotId} is booked for ${session.sessionId}`;
}

async function requestBooking(redis: Store, session: Session, slotId: string): Promise<void> {
  const envelope = buildEnvelope({
    kind: "appointment.book",
    payload: { slotId },
    actor: { principal: "llm", sessionId: session.sessionId },
    taint: "UNTRUSTED",
  });
  say(`${session.sessionId} asks for ${slotId}: ${await submitBooking(redis, session, envelope)}`);
}

async function onPaymentWebhook(redis: Store, session: Session): Promise<string> {
  session.depositPaid = true;
  const { sessionId } = session;
  const { resumed, reason, parked } = await resumeDeferredIntent({
    sessionId,
    signal: PAYMENT_CONFIRMED,
    redis,
    ...shared,
  });
  if (!resumed || !parked) return `not resumed (${reason})`;
  // The kernel decides again, since the slot may have gone while the booking waited.
  return `resumed, ${await submitBooking(redis, session, parked.envelope as ClinicEnvelope)}`;
}

async function editParkedBlob(redis: Store, { sessionId }: Session, from: string, to: string): Promise<void> {
  const key = rk(deferParkKey(sessionId));
  const blob = await redis.get(key);
  if (blob === null) throw new Error(`Nothing is parked for ${sessionId}`);
  await redis.set(key, blob.replace(from, to), { EX: 60 });
  say(`the stored blob is changed from ${from} to ${to}`);
}

async function* stuckReply(): AsyncGenerator<string> {
  yield "Your appointment is confirmed.";
  yield "Please bring";
  await new Promise(() => {});
}

async function tellStory(redis: Store): Promise<void> {
  console.log("\n1. A booking waits for its deposit");
  const first = openSession("patient-1");
  await requestBooking(redis, first, "slot-1");

  console.log(`\n2. The payment webhook arrives ${DELIVERIES} times at once`);
  const outcomes = await Promise.all(Array.from({ length: DELIVERIES }, () => onPaymentWebhook(redis, first)));
  outcomes.forEach((outcome, index) => say(`delivery ${index + 1}: ${outcome}`));

  console.log("\n3. Someone edits a parked booking");
  const second = openSession("patient-2");
  await requestBooking(redis, second, "slot-2");
  await editParkedBlob(redis, second, "slot-2", "slot-3");
  say(`webhook: ${await onPaymentWebhook(redis, second)}`);

  console.log("\n4. The model's reply gets stuck");
  for await (const chunk of withDeadline(stuckReply(), STREAM_DEADLINE_MS)) {
    say(chunk === DEADLINE_HIT ? `cut at its deadline of ${STREAM_DEADLINE_MS} ms` : `"${chunk}"`);
  }

  const booked = [...slots].filter(([, slot]) => slot.taken).map(([slotId]) => slotId);
  console.log(`\nBooked: ${booked.join(", ")}`);
}

async function main(): Promise<void> {
  const url = process.env.REDIS_URL;
  console.log(`Clinic demo, on ${url ? "Redis" : "the in-memory store"}`);
  if (!url) return tellStory(createMemoryRedis());

  // With no reconnecting, a wrong address fails at once.
  const client = await createClient({ url, socket: { reconnectStrategy: false } }).connect();
  try {
    await tellStory(client);
  } finally {
    client.destroy();
  }
}

main().catch((error: unknown) => {
  console.error(error);
  process.exitCode = 1;
});
