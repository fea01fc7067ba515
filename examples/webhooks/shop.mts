// What the service and its workers share: the queue of waits, and a ledger, both in Redis.
import { createWaits } from "@adjudicate/runtime/waits";
import { createClient } from "redis";

/** An order to ship, or a seller's share of one to pay out. */
export interface Sale {
  readonly orderId: string;
  readonly cents: number;
}

/** Each signal has the name of a Stripe event, and its `correlationId` is the id of that event's object. */
export interface Signals {
  "payment_intent.succeeded": { cents: number };
  "payment_intent.canceled": { reason: string | null };
  "identity.verification_session.verified": undefined;
  "identity.verification_session.canceled": undefined;
}

export type Shop = Awaited<ReturnType<typeof openShop>>;

export async function openShop(url: string, name: string) {
  const redis = await createClient({ url }).on("error", console.error).connect();
  const ledger = `${name}:ledger`;
  return {
    redis,
    waits: createWaits<Sale, unknown, string, Signals>({ redis, name }),
    /** Stands in for a carrier's API and for Stripe's transfers: a second call with the same key does nothing. */
    record: (entry: string, { idempotencyKey }: { idempotencyKey: string }) =>
      redis.hSetNX(ledger, idempotencyKey, entry),
    entries: async (): Promise<string[]> => (await redis.hVals(ledger)).toSorted(),
  };
}
