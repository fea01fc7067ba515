// Checked by `tsc`, never run: an ES module that was written against the TypeScript package's types.
import {
  DEADLINE_HIT,
  decrementDeferCounter,
  parkDeferredIntent,
  resumeDeferredIntent,
  type CounterRedis,
  type DeferLogger,
  type DeferRedis,
  type DeferResumeResult,
  type ParkDeferredIntentArgs,
  type ParkDeferredIntentResult,
  type ParkedEnvelope,
  type ParkLogger,
  type ParkRedis,
  type ParkVerificationResult,
  type ResumeDeferredIntentArgs,
} from "@adjudicate/runtime";

type Holds<Claim extends true> = Claim;
type Interchangeable<A, B> = [A, B] extends [B, A] ? true : false;
/** Unlike assignment, this sees `readonly`. */
type Identical<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type AllReadonly<T> = T extends unknown ? Identical<Pick<T, keyof T>, Readonly<Pick<T, keyof T>>> : never;

type LogLine = (fields: Record<string, unknown>, message?: string) => void;

interface Envelope {
  intentHash: string;
  kind: string;
  actor: { sessionId: string };
  payload: unknown;
  version?: number;
  nonce?: string;
  taint?: "SYSTEM" | "TRUSTED" | "UNTRUSTED";
  actorPrincipal?: "llm" | "user" | "system";
}

interface Parked {
  envelope: Envelope;
  signal: string;
  parkedAt: string;
}

interface Parking {
  incr(key: string): Promise<number>;
  decr(key: string): Promise<number>;
  expire(key: string, seconds: number, mode?: "NX"): Promise<unknown>;
  set(key: string, value: string, options: { EX: number }): Promise<string | null>;
  evalIncrCheck?(counterKey: string, ttlSeconds: number, max: number): Promise<number>;
}

interface Resuming {
  get(key: string): Promise<string | null>;
  set(key: string, value: string, options: { NX: true; EX: number }): Promise<string | null>;
  del(key: string): Promise<unknown>;
  incr?(key: string): Promise<number>;
  decr?(key: string): Promise<number>;
  expire?(key: string, seconds: number): Promise<unknown>;
}

interface ParkArgs {
  envelope: Envelope;
  signal: string;
  ttlSeconds: number;
  redis: Parking;
  rk: (raw: string) => string;
  quotaPerSession?: number;
  log?: { warn?: LogLine; info?: LogLine };
}

interface ResumeArgs {
  sessionId: string;
  signal: string;
  redis: Resuming;
  rk: (raw: string) => string;
  log?: { warn?: LogLine; info?: LogLine; debug?: LogLine };
  maxResumeCycles?: number;
  verifyHash?: "strict" | "warn" | "off";
}

type ParkResult =
  { parked: true; count: number } | { parked: false; reason: "quota_exceeded"; observed: number; limit: number };

type Verification =
  | { verified: true }
  | { verified: false; reason: "tampered"; derived: string; stored: string }
  | { verified: null; reason: "missing_fields" };

export type Shapes = [
  Holds<Interchangeable<ParkRedis, Parking>>,
  Holds<Interchangeable<DeferRedis, Resuming>>,
  Holds<Interchangeable<CounterRedis, Pick<Parking, "decr">>>,
  Holds<Interchangeable<Required<ParkLogger>, Record<"warn" | "info", LogLine>>>,
  Holds<Interchangeable<Required<DeferLogger>, Record<"warn" | "info" | "debug", LogLine>>>,
  Holds<Interchangeable<ParkDeferredIntentArgs, ParkArgs>>,
  Holds<Interchangeable<ResumeDeferredIntentArgs, ResumeArgs>>,
  Holds<Interchangeable<ParkedEnvelope, Parked>>,
  Holds<Interchangeable<ParkDeferredIntentResult, ParkResult>>,
  Holds<Interchangeable<ParkVerificationResult, Verification>>,
  Holds<
    Interchangeable<DeferResumeResult, { resumed: boolean; reason?: string; intentHash?: string; parked?: Parked }>
  >,
];

export type ReadonlyFields = [
  Holds<AllReadonly<ParkDeferredIntentArgs>>,
  Holds<AllReadonly<ParkDeferredIntentResult>>,
  Holds<AllReadonly<ParkedEnvelope>>,
  Holds<AllReadonly<ParkedEnvelope["envelope"]>>,
  Holds<AllReadonly<ParkedEnvelope["envelope"]["actor"]>>,
  Holds<AllReadonly<ResumeDeferredIntentArgs>>,
  Holds<AllReadonly<DeferResumeResult>>,
  Holds<AllReadonly<ParkVerificationResult>>,
];

export const ofALaterKernel = (envelope: Envelope): ParkedEnvelope["envelope"] => ({
  ...envelope,
  actor: { sessionId: "s", principal: "llm", role: "CLERK" },
  actorRole: null,
  origin: "Human",
  resourceRefs: { account: "a" },
});

export async function misuse(park: ParkArgs, resume: ResumeArgs) {
  // @ts-expect-error A park needs its time to live.
  await parkDeferredIntent({ ...park, ttlSeconds: undefined });
  // @ts-expect-error A client that can resume may have no counters.
  await parkDeferredIntent({ ...park, redis: resume.redis });
  // @ts-expect-error There are three levels of taint.
  await parkDeferredIntent({ ...park, envelope: { ...park.envelope, taint: "SAFE" } });
  // @ts-expect-error A client that can park may not read.
  await resumeDeferredIntent({ ...resume, redis: park.redis });
  // @ts-expect-error `rk` is a function, not a prefix.
  await decrementDeferCounter(park.redis, "prod:", "s");
  // @ts-expect-error A refusal has no count.
  const { count } = await parkDeferredIntent(park);
  // @ts-expect-error No other symbol stands for the deadline.
  const hit: typeof DEADLINE_HIT = Symbol("DEADLINE_HIT");
  return [count, hit];
}
