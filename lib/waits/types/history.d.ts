// A wait's history.

/** What a {@link HistoryEntry} records. */
export type HistoryEvent =
  | "parked"
  | "heard"
  | "timed_out"
  | "started"
  | "failed"
  | "lease_lost"
  // A worker gave the wait back, and the attempt does not count.
  | "handed_back"
  | "deferred"
  | "rescheduled"
  // `cancel` or `erase` told its handler to stop.
  | "interrupted"
  | "dead"
  | "retried"
  | "cancelled"
  | "done"
  | "erased"
  | "approved"
  | "rejected"
  | "reassigned"
  // A notice ran out of attempts.
  | "notice_failed";

/** What a handler threw, clipped to 8 KiB in all. */
export interface RecordedError {
  readonly name: string;
  readonly message: string;
  readonly code?: string | number;
  readonly stack?: string;
  /** Its `cause`, or the first error of an `AggregateError`. Up to four causes are followed. */
  readonly cause?: RecordedError;
}

/** One event of a wait's life. It has the fields that belong to its event, and never a payload, data or a result. */
export interface HistoryEntry {
  /** An ISO time, by Redis's clock. */
  readonly at: string;
  readonly event: HistoryEvent;
  /** With `correlationId`: the address that was heard, or the only one that a park or a deferral listens on. */
  readonly signal?: string;
  readonly correlationId?: string;
  /** The ISO time that a park, a deferral or a rescheduling set. */
  readonly deadline?: string;
  /** The attempt that it concerns. */
  readonly attempt?: number;
  /** Who sent the signal, or made the change. */
  readonly by?: string;
  /** The reason that was given with the change, or why a wait is `dead` though its handler did not throw. */
  readonly reason?: string;
  /** Why the attempt or the notice failed. */
  readonly error?: RecordedError;
  /** With `step` and `revision`: those of an answer. */
  readonly comment?: string;
  readonly step?: number;
  readonly revision?: number;
  /** Whose place was `reassigned`. */
  readonly from?: string;
  /** Who took that place, or whom the notice did not reach. */
  readonly to?: string;
  /** The type of the notice that failed. */
  readonly notice?: string;
}
