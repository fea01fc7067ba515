// What a wait listens for, and the arguments and the result of `park`.
import type { IntentEnvelope } from "../../../index.js";
import type { ApprovalPolicy } from "./approvals.js";
import type { WaitStatus } from "./wait.js";

/** An envelope, in the kernel's form or the flat one, with its payload's type. */
export type WaitEnvelope<Payload = unknown> = Omit<IntentEnvelope, "payload"> & { readonly payload: Payload };

/** What a wait listens on, and a signal is sent to. Each part is at most 1 KiB. */
export interface WaitAddress<Name extends string = string> {
  /** The kind of event, such as `"payment.confirmed"`. */
  readonly signal: Name;
  /**
   * The one charge or request that it concerns. Never use the session's id: one approval would then release the
   * session's next wait too. A whole number means the same as its digits.
   */
  readonly correlationId: string;
}

/** The names that `Signals` declares, or any string if the queue declares none. See {@link createWaits}. */
export type SignalName<Signals = unknown> = unknown extends Signals ? string : keyof Signals & string;

/** When a wait times out. Given both, `timeoutMs` wins. */
export type WaitExpiry =
  | {
      /** How long from now, by Redis's clock. Above 0, and up to ten years. */
      readonly timeoutMs: number;
    }
  | {
      /** A `Date`, or an ISO string with its offset, such as `"2030-01-31T17:00:00Z"`. It may have passed. */
      readonly deadline: Date | string;
      readonly timeoutMs?: number;
    };

interface Vetoes<Name extends string> {
  /**
   * A signal on any of these is a veto, if it comes before the decision: the wait goes to `onVeto`, or is cancelled.
   * Only final events belong here, since a remembered one also stops later waits.
   */
  readonly unless?: readonly WaitAddress<Name>[];
}

interface OneAddress<Name extends string> extends WaitAddress<Name>, Vetoes<Name> {
  readonly on?: undefined;
  readonly approval?: undefined;
}

interface ByApproval<Name extends string> extends Vetoes<Name> {
  /** The people who must approve, in place of addresses. */
  readonly approval: ApprovalPolicy;
  readonly on?: undefined;
  readonly signal?: undefined;
  readonly correlationId?: undefined;
}

interface SeveralAddresses<Name extends string> extends Vetoes<Name> {
  /** The addresses to listen on, in place of `signal` and `correlationId`. With `unless`, at most 32, and none twice. */
  readonly on: readonly WaitAddress<Name>[];
  /** How many of `on` decide the wait. It has no default. */
  readonly need: "any" | "all" | number;
  readonly approval?: undefined;
  readonly signal?: undefined;
  readonly correlationId?: undefined;
}

/**
 * What a wait listens for, and until when, as `park` and `defer` take it: one address, `on` with `need`, or an `approval`.
 *
 * @example
 * defer({ on: [paid, verified], need: "all", unless: [refunded], deadline: "2030-01-31T17:00:00Z" });
 */
export type ConditionArgs<Name extends string = string> = (
  OneAddress<Name> | SeveralAddresses<Name> | ByApproval<Name>
) &
  WaitExpiry;

/** The arguments of {@link WaitQueue.park}. With `on` or `unless`, the wait's id comes from the intent's hash alone. */
export type ParkArgs<Payload = unknown, Signals = unknown> = ConditionArgs<SignalName<Signals>> & {
  /** It must match its `intentHash`. At most 4 MiB of JSON. */
  readonly envelope: WaitEnvelope<Payload>;
  /** Any JSON to keep with the wait, outside its hash and its id. At most 4 MiB. */
  readonly meta?: unknown;
};

/**
 * What {@link WaitQueue.park} rejects with if another wait has this session, kind and key, and this park differs from it
 * in its payload or its condition. Nothing was written.
 */
export interface KeyConflictError extends Error {
  readonly code: "ERR_KEY_CONFLICT";
  /** Those of the wait that has the key. */
  readonly id: string;
  readonly status: WaitStatus;
}

/** With `duplicate`, the wait existed already and is unchanged, whatever its `status`. */
export type ParkResult =
  | { readonly parked: true; readonly id: string; readonly status: WaitStatus; readonly duplicate: boolean }
  | { readonly parked: false; readonly reason: "quota_exceeded"; readonly observed: number; readonly limit: number };

// Without this line, a declaration file also exports the types that are not marked `export`.
export {};
