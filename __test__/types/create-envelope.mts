// Checked by `tsc`, never run: an envelope's payload has the type that comes back from Redis.
import { createEnvelope, parkDeferredIntent, type ParkDeferredIntentArgs } from "@adjudicate/runtime";
import type { WaitQueue } from "@adjudicate/runtime/waits";
import { expectTypeOf } from "vitest";

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
interface Refund {
  cents: number;
  at: Date;
  lines: { shippedAt?: Date }[];
  range: [Date, number];
}
type StoredRefund = { cents: number; at: string; lines: { shippedAt?: string }[]; range: [string, number] };

declare const refund: Refund;
declare const json: Json;
declare const anything: unknown;
declare const park: ParkDeferredIntentArgs;
declare const waits: WaitQueue<StoredRefund>;
declare const jsonWaits: WaitQueue<Json>;

const ids = { kind: "refund.issue", sessionId: "customer-1", key: "refund-17" } as const;
const condition = { signal: "approved", correlationId: "17", timeoutMs: 1 };
const envelope = createEnvelope({ ...ids, payload: refund });

expectTypeOf(envelope.payload).toEqualTypeOf<StoredRefund>();
expectTypeOf(envelope.kind).toEqualTypeOf<"refund.issue">();
expectTypeOf(createEnvelope({ ...ids, payload: anything }).payload).toBeUnknown();

await parkDeferredIntent({ ...park, envelope });
await waits.park({ envelope, ...condition });
await jsonWaits.park({ envelope: createEnvelope({ ...ids, payload: json }), ...condition });

// @ts-expect-error The queue holds refunds.
await waits.park({ envelope: createEnvelope({ ...ids, payload: 42 }), ...condition });
// @ts-expect-error The key is required.
createEnvelope({ kind: "refund.issue", sessionId: "customer-1", payload: 42 });
