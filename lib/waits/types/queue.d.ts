// A queue's calls.
import type { AnswerResult, ApproveOptions, ReassignOptions, RejectOptions } from "./approvals.js";
import type {
  BriefWaitPage,
  CancelOptions,
  ChangeOptions,
  EraseFilter,
  EraseOptions,
  FeedPage,
  OutcomeOptions,
  PageArgs,
  QueueHealth,
  WaitFilter,
  WaitPage,
} from "./calls.js";
import type { ParkArgs, ParkResult, WaitExpiry } from "./conditions.js";
import type { HistoryEntry } from "./history.js";
import type { BriefWait, SignalArgs, SignalResult, Wait, WaitStatus } from "./wait.js";
import type { DrainOptions, DrainResult, QueueHandler, WaitWorker, WorkOptions } from "./worker.js";

/** A queue of waits, as {@link createWaits} gives it. */
export interface WaitQueue<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> {
  /** The `name` that it was opened with, or `"default"`. */
  readonly name: string;
  /**
   * Stores an intent until the `need`th signal of `on`, a veto or its deadline, whichever is first. It is safe to retry.
   * One key is one wait: a different park under the same session, kind and key rejects with a `KeyConflictError`.
   *
   * @example
   * await waits.park({ envelope, timeoutMs, ...succeeded, unless: [canceled] });
   * await waits.park({ envelope, deadline, on: [ana, bo, cy], need: 2, unless: [rejected] });
   */
  park(args: ParkArgs<Payload, Signals>): Promise<ParkResult>;
  /** Tells every wait on an address, parked before or after, or with `waitId` that wait alone. It is safe to deliver twice. */
  signal(args: SignalArgs<Data, Signals>): Promise<SignalResult>;
  /** Counts a person's approval towards the current step. The last one needed decides the wait. It is safe to repeat. */
  approve(id: string, options: ApproveOptions): Promise<AnswerResult<Wait<Payload, Data, Result, Signals>>>;
  /** Vetoes the wait, for whoever may answer the current step or has approved. It is safe to repeat. */
  reject(id: string, options: RejectOptions): Promise<AnswerResult<Wait<Payload, Data, Result, Signals>>>;
  /** Puts `to` in the place of `from`, in each step that `from` has not approved. Gives whether it did. */
  reassign(id: string, options: ReassignOptions): Promise<boolean>;
  /** Starts a worker, which runs the handler for each wait whose condition was met. Others go to `onTimeout` or `onVeto`. */
  work(
    handler: QueueHandler<Payload, Data, Result, Signals>,
    options: WorkOptions<Payload, Data, Result, Signals>,
  ): WaitWorker;
  /** Works until nothing is due now, for cron and serverless. It rejects if Redis keeps failing or stops answering. */
  drain(
    handler: QueueHandler<Payload, Data, Result, Signals>,
    options: DrainOptions<Payload, Data, Result, Signals>,
  ): Promise<DrainResult>;
  /** The wait, or `null` if there is none or its retention has passed. */
  get(id: string): Promise<Wait<Payload, Data, Result, Signals> | null>;
  /**
   * Reads waits a page at a time. It is no snapshot. It always ends, because it may leave out waits that come to match
   * the filter after it began.
   */
  list(filter?: WaitFilter & { readonly brief?: false }): AsyncIterableIterator<Wait<Payload, Data, Result, Signals>>;
  /** With `brief: true` it gives no payload, `meta`, data or result, so large waits list quickly. */
  list(filter: WaitFilter & { readonly brief?: boolean }): AsyncIterableIterator<BriefWait>;
  /** One page of `list`. By `status` alone, open waits come soonest due first, and ended ones newest first. */
  page(args?: PageArgs & { readonly brief?: false }): Promise<WaitPage<Payload, Data, Result, Signals>>;
  /** With `brief: true` it gives no payload, `meta`, data or result, so large waits do not cut the page short. */
  page(args: PageArgs & { readonly brief?: boolean }): Promise<BriefWaitPage>;
  /**
   * The waits that have ended, in the order of their ending: each exactly once for a reader that keeps its cursor. It rejects
   * with `ERR_CURSOR_EXPIRED` if retention has removed one that the cursor had not reached. `limit` is 1 to 500, by default 50.
   */
  feed(args?: {
    readonly cursor?: string | null;
    readonly limit?: number;
  }): Promise<FeedPage<Payload, Data, Result, Signals>>;
  /** What has happened to a wait, oldest first: the first entry, the last 99, and every answer. `null` if there is no such wait. */
  history(id: string): Promise<HistoryEntry[] | null>;
  /** Waits until the wait is `done`, `dead` or `cancelled`, or for `timeoutMs`. Gives it as it then is, or `null`. */
  outcome(id: string, options: OutcomeOptions): Promise<Wait<Payload, Data, Result, Signals> | null>;
  /** Cancels a `waiting`, `ready` or `dead` wait, or with `interrupt` a `running` one too. After `true`, no further attempt is claimed. */
  cancel(id: string, options?: CancelOptions): Promise<boolean>;
  /** Makes a `dead` wait `ready`, with fresh attempts and cycles. Gives whether it was dead. */
  retry(id: string, options?: ChangeOptions): Promise<boolean>;
  /**
   * Moves a wait's deadline, sooner or later, unless the wait is decided or its deadline has passed. Gives whether it
   * did.
   */
  reschedule(id: string, expiry: WaitExpiry, options?: ChangeOptions): Promise<boolean>;
  /** Stops every worker of the queue from claiming. Parks, signals and running handlers go on. Gives whether it changed. */
  pause(): Promise<boolean>;
  /** Lets workers claim again. Gives whether the queue was paused. */
  unpause(): Promise<boolean>;
  /** How many waits have each status, without a scan. */
  stats(): Promise<Readonly<Record<WaitStatus, number>>>;
  /** How well workers keep up, without a scan. */
  health(): Promise<QueueHealth>;
  /**
   * Deletes all that users wrote in the waits that match, and cannot be undone. Each keeps its id, status and times
   * until its retention ends, so a repeated park is still a duplicate. It is safe to repeat.
   */
  erase(filter: EraseFilter, options?: EraseOptions): Promise<{ readonly erased: number }>;
}
