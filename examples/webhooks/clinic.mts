// What the service and its workers share: the queue of waits, and the calendar, both in Redis.
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";
import { HOUR_MS, clinicPolicies } from "../clinic/clinic-policies.ts";
import type { ClinicEnvelope, ClinicPayload } from "../clinic/clinic-policies.ts";
import { adjudicate } from "../clinic/kernel-stand-in.ts";

export interface Payment {
  readonly chargeId: string;
  readonly amount: number;
}

export type Clinic = Awaited<ReturnType<typeof openClinic>>;

export async function openClinic(url: string, name: string) {
  const redis = await createClient({ url }).on("error", console.error).connect();
  const waits = createWaits<ClinicPayload, Payment, string>({ redis, name });
  const [holds, bookings] = [`${name}:holds`, `${name}:bookings`];
  return {
    redis,
    waits,
    /** Holds the slot for a charge. Holding it again for the same charge succeeds, so a request can be repeated. */
    async hold(slotId: string, chargeId: string): Promise<boolean> {
      await redis.hSetNX(holds, slotId, chargeId);
      return (await redis.hGet(holds, slotId)) === chargeId;
    },
    async release(slotId: string, chargeId: string): Promise<void> {
      if ((await redis.hGet(holds, slotId)) === chargeId) await redis.hDel(holds, slotId);
    },
    /** A second call with the same key books nothing more. */
    book: (slotId: string, idempotencyKey: string) => redis.hSetNX(bookings, idempotencyKey, slotId),
    booked: async (): Promise<string[]> => (await redis.hVals(bookings)).toSorted(),
  };
}

/** Asks the kernel about a booking whose slot is held for it. */
export function decide(envelope: ClinicEnvelope, depositPaid: boolean) {
  const now = Date.now();
  const slots = new Map([[`${envelope.payload.slotId}`, { startsAt: now + 48 * HOUR_MS, taken: false }]]);
  return adjudicate(envelope, { now, slots, patientVerified: true, depositPaid }, clinicPolicies);
}
