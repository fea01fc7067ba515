// Checked by `tsc`, never run: an envelope keeps its type, and code that names no type needs none.
import { parkDeferredIntent, resumeDeferredIntent, verifyResourceBinding } from "@adjudicate/runtime";
import type * as api from "@adjudicate/runtime";
import { vi } from "vitest";

interface KernelEnvelope<Kind extends string, Payload> {
  readonly version: 2;
  readonly kind: Kind;
  readonly payload: Payload;
  readonly createdAt: string;
  readonly nonce: string;
  readonly actor: { readonly principal: "llm" | "user"; readonly sessionId: string; readonly attestation?: object };
  readonly taint: "TRUSTED" | "UNTRUSTED";
  readonly origin: "Human" | "LLM";
  readonly intentHash: string;
}
type Shipment = KernelEnvelope<"order.ship", { orderId: number }>;

declare const park: api.ParkDeferredIntentArgs<Shipment>;
declare const resume: api.ResumeDeferredIntentArgs;
declare const result: api.DeferResumeResult;

export async function comesBack(): Promise<Shipment | undefined> {
  await parkDeferredIntent({
    ...park,
    transformEnvelopeBeforePark: (envelope) => ({ ...envelope, payload: envelope.payload.orderId.toFixed() }),
  });
  return (await resumeDeferredIntent<Shipment>(resume)).parked?.envelope;
}

export function binding(envelope: Shipment, policy: api.ResourceBindingPolicy): string {
  const verdict: api.ResourceBindingResult = verifyResourceBinding(envelope);
  return verdict.bound || policy === "off" ? "" : verdict.derived + verdict.stored;
}

export async function misuse() {
  // @ts-expect-error The transform is synchronous.
  await parkDeferredIntent({ ...park, transformEnvelopeBeforePark: async (envelope) => envelope });
  // @ts-expect-error Only an envelope can come back.
  await resumeDeferredIntent<string>(resume);
  // @ts-expect-error With no type named, the payload is unknown.
  return (await resumeDeferredIntent(resume)).parked?.envelope.payload.orderId;
}

export const widened: api.ParkDeferredIntentArgs = park;
export const derived: [Parameters<typeof parkDeferredIntent>[0], Awaited<ReturnType<typeof resumeDeferredIntent>>] = [
  widened,
  result,
];
export const parks: (typeof parkDeferredIntent)[] = [
  (args) => parkDeferredIntent({ ...args, ttlSeconds: 1 }),
  (args: api.ParkDeferredIntentArgs) => parkDeferredIntent(args),
  vi.fn(parkDeferredIntent),
];
export const resumes: (typeof resumeDeferredIntent)[] = [
  async () => result,
  async (args) => ({ ...result, reason: args.signal }),
  (args) => resumeDeferredIntent({ ...args, verifyHash: "warn" }),
  vi.fn(resumeDeferredIntent).mockResolvedValue(result),
];
