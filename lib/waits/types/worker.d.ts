// Handlers, and the workers that run them.
import type { Notice } from "./approvals.js";
import type { ConditionArgs, SignalName, WaitExpiry } from "./conditions.js";
import type { QueueRunningWait } from "./wait.js";

declare const deferral: unique symbol;
// Without this line, a declaration file exports the symbol too, and no such value exists.
export {};

/** What `defer` gives. The handler must return it, or the wait is `dead`. */
export interface Deferral {
  readonly [deferral]: true;
}

/** A handler's second argument. */
export interface QueueContext<Signals = unknown> {
  /**
   * Fires when the handler should stop. Its reason's `code` says why: `ERR_LEASE_LOST`, `ERR_HANDLER_TIMEOUT`,
   * `ERR_WAIT_CANCELLED` or `ERR_WORKER_CLOSING`.
   */
  readonly abortSignal: AbortSignal;
  /**
   * Return its result to have this wait listen again. After a timeout, it keeps the votes on addresses that it repeats.
   * If the wait has a `condition`, spread that: spreading the whole wait makes it `dead`.
   */
  defer(
    this: void,
    args: ConditionArgs<SignalName<Signals>> | (Pick<QueueRunningWait, "parkedAt"> & WaitExpiry),
  ): Deferral;
}

/**
 * A handler, or an `onTimeout`. What it returns is the wait's result. If it throws, it is run again after a backoff. It runs
 * in the async context that started the worker.
 */
export type QueueHandler<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> = (
  wait: QueueRunningWait<Payload, Data, Signals>,
  context: QueueContext<Signals>,
) => Result | Deferral | void | PromiseLike<Result | Deferral | void>;

/** A worker's `onVeto`. Under the cause `"signal"`, the wait's `signal`, `correlationId` and `data` are the veto's. */
export type VetoHandler<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> = (
  wait: QueueRunningWait<Payload, Data, Signals> & { readonly cause: "signal" | "approval"; readonly vetoed: true },
  context: QueueContext<Signals>,
) => Result | Deferral | void | PromiseLike<Result | Deferral | void>;

/** The options of {@link WaitQueue.work}. Without type arguments they suit any queue. */
export interface WorkOptions<Payload = any, Data = any, Result = any, Signals = any> {
  /** Runs in place of the handler for a wait that timed out, and is retried as a handler is. */
  readonly onTimeout: QueueHandler<Payload, Data, Result, Signals>;
  /** The most handlers at once, up to 1,000. Default 16. */
  readonly concurrency?: number;
  /**
   * How long after a worker dies its waits are taken over. A live worker renews its leases, so a handler may run for
   * longer. Default 30,000.
   */
  readonly leaseMs?: number;
  /**
   * After this many attempts the wait is `dead`. An attempt whose lease was lost counts too, and the limit is that of the
   * worker that claimed it. Default 12, which is about half an hour.
   */
  readonly maxAttempts?: number;
  /** The delay after the first failure. It doubles, with jitter, up to an hour. Default 1,000. */
  readonly backoffMs?: number;
  /** How often an idle worker looks for timeouts and for other processes' signals. Default 100, or 10,000 with a `subscriber`. */
  readonly pollMs?: number;
  /** This long after the handler starts, the attempt has failed, and the worker stops waiting for it. Default: none. */
  readonly handlerTimeoutMs?: number;
  /** How long a closing worker awaits its handlers. Then it fires their `abortSignal`, and waits a second more. Default: for ever. */
  readonly graceMs?: number;
  /** Runs in place of the handler for a wait that a veto or a rejection decided. Without it, this worker cancels such a wait. */
  readonly onVeto?: VetoHandler<Payload, Data, Result, Signals>;
  /**
   * Tells one recipient about an approval, at least once. If it throws, it is retried as a handler is. It has `leaseMs` to
   * finish, and `concurrency` places of its own.
   */
  onNotice?(this: void, notice: Notice<Payload, Data, Result, Signals>): unknown;
}

/** The options of {@link WaitQueue.drain}. */
export interface DrainOptions<Payload = any, Data = any, Result = any, Signals = any> extends WorkOptions<
  Payload,
  Data,
  Result,
  Signals
> {
  /** Stops the claiming. Running handlers are awaited, for up to `graceMs`. */
  readonly abortSignal?: AbortSignal;
}

/** The result of {@link WaitQueue.drain}. */
export interface DrainResult {
  /** The runs of the handler, `onTimeout` and `onVeto`, failed ones included. */
  readonly handled: number;
  /** The runs that threw or timed out. */
  readonly failed: number;
}

/** An open worker keeps the process alive. */
export interface WaitWorker {
  /** Stops claiming, and resolves when running handlers have ended and been recorded, or `graceMs` is over. Never await it in a handler. */
  close(): Promise<void>;
}
