// The arguments and the results of the calls that list, steer and erase waits.
import type { WaitAddress } from "./conditions.js";
import type { HistoryEntry } from "./history.js";
import type { BriefWait, Wait, WaitStatus } from "./wait.js";

/** The filter of {@link WaitQueue.list}. `correlationId` matches any address of a wait's cycle, and `signal` needs it. */
export type WaitFilter = {
  readonly sessionId?: string;
  readonly status?: WaitStatus;
  /** The `key` of `createEnvelope`, which is the envelope's `nonce`. */
  readonly key?: string | number;
  /** Only the waits that this person can approve now, soonest deadline first. `undefined` is refused. */
  readonly approver?: string;
} & (WaitAddress | { readonly signal?: undefined; readonly correlationId?: WaitAddress["correlationId"] });

/** The arguments of {@link WaitQueue.page}. */
export type PageArgs = WaitFilter & {
  /** Only waits whose id starts with these 1 to 32 hex digits. */
  readonly idPrefix?: string;
  /** The most waits in the page, from 1 to 500. Default 50. */
  readonly limit?: number;
  /** The `cursor` of the page before, which must have had the same filter. */
  readonly cursor?: string | null;
};

/** The result of {@link WaitQueue.page}. */
export interface WaitPage<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> {
  /** It may be short, or even empty, before the end. */
  readonly waits: Wait<Payload, Data, Result, Signals>[];
  /** Give it to the next call. It is `null` at the end. */
  readonly cursor: string | null;
}

/** The result of {@link WaitQueue.page} with `brief: true`. */
export interface BriefWaitPage extends Pick<WaitPage, "cursor"> {
  /** It may be short, or even empty, before the end. */
  readonly waits: BriefWait[];
}

/** The result of {@link WaitQueue.feed}. */
export interface FeedPage<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> {
  /** Oldest ending first. It is empty only at the end. A wait that ends twice has a new `endingId`. */
  readonly waits: (Wait<Payload, Data, Result, Signals> & {
    readonly history: HistoryEntry[];
    readonly endedAt: string;
    readonly endingId: string;
  })[];
  /** Store it with the waits, and give it to the next call. */
  readonly cursor: string;
}

/** Who made a change, and why, for the wait's history. Each is at most 1 KiB. */
export interface ChangeOptions {
  readonly by?: string;
  readonly reason?: string;
}

/** The options of {@link WaitQueue.cancel}. */
export interface CancelOptions extends ChangeOptions {
  /**
   * Also takes a `running` wait, whose `abortSignal` fires with `ERR_WAIT_CANCELLED`. If its handler still returns
   * anything but a deferral, the wait is `done`. Any other end makes it `cancelled`.
   */
  readonly interrupt?: boolean;
}

/** The options of {@link WaitQueue.outcome}. */
export interface OutcomeOptions {
  /** How long to wait for the end. After that the call gives the wait as it is. */
  readonly timeoutMs: number;
  /** Rejects the call with its reason. The wait is not touched. */
  readonly abortSignal?: AbortSignal;
}

type Only<Fields> = Fields & {
  readonly [Other in Exclude<"id" | "sessionId" | keyof WaitAddress | "status" | "endedBefore", keyof Fields>]?: never;
};

/**
 * The filter of {@link WaitQueue.erase}. By id, session or address it also cancels open waits, and forgets their
 * signals. By status it only frees the memory of ended waits. A field that is `undefined` is refused.
 *
 * An erased veto's address takes a new signal as a duplicate unless a wait is listening, and a wait that has it in `on`
 * does not hear the veto. A signal that an erased wait heard in `on` may be forgotten, even if another had it in `unless`.
 */
export type EraseFilter =
  | Only<{ readonly id: string }>
  | Only<{ readonly sessionId: string }>
  | Only<WaitAddress>
  | Only<{
      readonly status: "done" | "cancelled";
      /** A `Date`, or an ISO string with its offset. */
      readonly endedBefore?: Date | string;
    }>;

/** The options of {@link WaitQueue.erase}. `by` and `reason` outlast the erasure, so put no personal data in them. */
export interface EraseOptions extends ChangeOptions {
  /** Called after each batch, with the number of waits erased so far. If it throws, the call stops and rejects. */
  readonly onProgress?: (erased: number) => void;
}

/** The result of {@link WaitQueue.health}. A wait is due at its deadline, when it is ready, and when its lease ends. */
export interface QueueHealth {
  readonly paused: boolean;
  /** How many waits have been due for five seconds. Above 0, workers are missing, paused or behind. */
  readonly overdue: number;
  /** The longest time for which a wait has been due, or 0. */
  readonly oldestDueMs: number;
  /** How long the oldest running attempt has taken so far, or 0. If workers' `leaseMs` differ, it can miss one not yet renewed. */
  readonly longestRunningMs: number;
  /**
   * How many notices have been due for five seconds. Above 0, no worker with `onNotice` is keeping up. Past 100 waits,
   * each further wait counts as one.
   */
  readonly unsentNotices: number;
}

// Without this line, a declaration file also exports the types that are not marked `export`.
export {};
