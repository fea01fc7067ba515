import type { IntentEnvelope, ParkLogger, ScriptRedis } from "../../index.js";

/** An envelope, in the kernel's form or the flat one, with its payload's type. */
export type WaitEnvelope<Payload = unknown> = Omit<IntentEnvelope, "payload"> & { readonly payload: Payload };

/** `done` and `cancelled` are final. A `dead` wait stays until someone retries or cancels it. */
export type WaitStatus = "waiting" | "ready" | "running" | "done" | "dead" | "cancelled";

/** The options of {@link createWaits}. */
export interface WaitsOptions {
  /** A node-redis client or cluster, or an adapter such as `fromIoredis(client)`. It is shared: nothing blocks or subscribes on it. */
  readonly redis: ScriptRedis;
  /** The queue: 1 to 64 of `A-Za-z0-9._-`. Default `"default"`. Queues share nothing. */
  readonly name?: string;
  /** Makes the Redis key of a raw one. It must keep the raw key's hash tag. Default: no change. */
  readonly rk?: (raw: string) => string;
  /** How many open waits a session may have before their deadlines. Default 16; 0 refuses all. */
  readonly quotaPerSession?: number;
  /** How many times a wait may listen, its park included. Default 3. */
  readonly maxCycles?: number;
  /** How long `done` and `cancelled` waits are kept, and by default signals. Default 14 days. */
  readonly retentionMs?: number;
  /** Secrets of 32 bytes or more: the first seals, and any opens. A queue is sealed from its first write, or never. */
  readonly sealKeys?: readonly (string | Uint8Array)[];
  /** Where workers report trouble. Default: `process.emitWarning`. */
  readonly log?: ParkLogger;
}

/** What a wait listens on, and a signal is sent to. Each part is at most 1 KiB. */
export interface WaitAddress {
  /** The kind of event, such as `"payment.confirmed"`. */
  readonly signal: string;
  /** The one charge or request that it concerns. Never the session: one approval would release the next. */
  readonly correlationId: string;
}

/** The arguments of a handler's `defer`. */
export interface DeferArgs extends WaitAddress {
  /** How long to listen before the handler runs with the cause `"timeout"`. Up to ten years. */
  readonly timeoutMs: number;
}

/** The arguments of {@link Waits.park}. */
export interface ParkArgs<Payload = unknown> extends DeferArgs {
  /** It must match its `intentHash`. At most 4 MiB of JSON. */
  readonly envelope: WaitEnvelope<Payload>;
  /** Any JSON to keep with the wait, outside its hash and its id. At most 4 MiB. */
  readonly meta?: unknown;
}

/** With `duplicate`, the wait existed already and is unchanged, whatever its `status`. */
export type ParkResult =
  | { readonly parked: true; readonly id: string; readonly status: WaitStatus; readonly duplicate: boolean }
  | { readonly parked: false; readonly reason: "quota_exceeded"; readonly observed: number; readonly limit: number };

/** The arguments of {@link Waits.signal}. */
export interface SignalArgs<Data = unknown> extends WaitAddress {
  /** Given to the handler. The first delivery's wins. At most 4 MiB of JSON. */
  readonly data?: Data;
  /** How long to remember it for later parks. Default `retentionMs`. 0 releases only those waiting now. */
  readonly retainMs?: number;
}

/** The result of {@link Waits.signal}. */
export interface SignalResult {
  /** How many waits it made ready. */
  readonly released: number;
  /** Whether the address had a remembered signal, which stands. */
  readonly duplicate: boolean;
}

/** A wait, as `get` and `list` give it. Its address is the one that it listened on last. */
export interface Wait<Payload = unknown, Data = unknown, Result = unknown> extends WaitAddress {
  /** 32 hex digits that never change. Use it as the idempotency key of side effects. */
  readonly id: string;
  readonly status: WaitStatus;
  /** Absent only if the record is unreadable. */
  readonly envelope?: WaitEnvelope<Payload>;
  readonly meta?: unknown;
  /** An ISO time, by Redis's clock. */
  readonly parkedAt: string;
  /** An ISO time, by Redis's clock. */
  readonly deadline: string;
  /** 1, and one more for each `defer`. */
  readonly cycle: number;
  /** The claims of this cycle so far: 1 in a handler's first run. */
  readonly attempt: number;
  /** What ended the listening. */
  readonly cause?: "signal" | "timeout";
  /** The signal's. */
  readonly data?: Data;
  /** What the handler returned. */
  readonly result?: Result;
  /** Why the last attempt failed, or why the result was not stored. */
  readonly error?: string;
}

/** A wait as its handler gets it: verified, and with its cause. */
export interface RunningWait<Payload = unknown, Data = unknown> extends Wait<Payload, Data, never> {
  readonly status: "running";
  readonly envelope: WaitEnvelope<Payload>;
  readonly cause: "signal" | "timeout";
}

declare const deferral: unique symbol;
// Without this line, a declaration file exports the symbol too, and no such value exists.
export {};

/** What `defer` gives. It has an effect only when the handler returns it. */
export interface Deferral {
  readonly [deferral]: true;
}

/** A handler's second argument. */
export interface WaitContext {
  /** Fires when the lease may be lost (`ERR_LEASE_LOST`), or at `handlerTimeoutMs` (`ERR_HANDLER_TIMEOUT`). */
  readonly abortSignal: AbortSignal;
  /** Return its result to have this wait listen again, on another address or for a recurring event. */
  readonly defer: (args: DeferArgs) => Deferral;
}

/** What it returns is the wait's result. If it throws, it is run again after a backoff. */
export type WaitHandler<Payload = unknown, Data = unknown, Result = unknown> = (
  wait: RunningWait<Payload, Data>,
  context: WaitContext,
) => Result | Deferral | void | PromiseLike<Result | Deferral | void>;

/** The options of {@link Waits.work}. */
export interface WorkOptions {
  /** The most handlers at once, up to 1,000. Default 16. */
  readonly concurrency?: number;
  /** How long after a worker dies its waits are taken over. It is renewed while a handler runs. Default 30,000. */
  readonly leaseMs?: number;
  /** After this many, lost leases included, the wait is `dead`. Default 5. */
  readonly maxAttempts?: number;
  /** The delay after the first failure. It doubles, with jitter, up to an hour. Default 1,000. */
  readonly backoffMs?: number;
  /** How often an idle worker looks for timeouts and for other processes' signals. Default 100. */
  readonly pollMs?: number;
  /** After this long the attempt has failed, and the worker stops waiting for the handler. Default: none. */
  readonly handlerTimeoutMs?: number;
}

/** The options of {@link Waits.drain}. */
export interface DrainOptions extends WorkOptions {
  /** Stops the claiming. Running handlers are awaited. */
  readonly abortSignal?: AbortSignal;
}

/** An open worker keeps the process alive. */
export interface WaitWorker {
  /** Stops claiming, and resolves when running handlers have ended and been recorded. Never await it in a handler. */
  close(): Promise<void>;
}

/** The filter of {@link Waits.list}. `signal` and `correlationId` go together. */
export type WaitFilter = { readonly sessionId?: string; readonly status?: WaitStatus } & (
  WaitAddress | { readonly signal?: undefined; readonly correlationId?: undefined }
);

/** A queue of waits. */
export interface Waits<Payload = unknown, Data = unknown, Result = unknown> {
  /** Stores an intent until its signal or its deadline. The same intent and address is one wait, so it is safe to retry. */
  park(args: ParkArgs<Payload>): Promise<ParkResult>;
  /** Releases every wait on an address, parked before or after. It is safe to deliver twice. */
  signal(args: SignalArgs<Data>): Promise<SignalResult>;
  /** Starts a worker, which runs the handler for each wait that is released or times out. */
  work(handler: WaitHandler<Payload, Data, Result>, options?: WorkOptions): WaitWorker;
  /** Works until nothing is due now, for cron and serverless. `handled` counts the handler's runs. */
  drain(handler: WaitHandler<Payload, Data, Result>, options?: DrainOptions): Promise<{ readonly handled: number }>;
  /** The wait, or `null` if there is none or its retention has passed. */
  get(id: string): Promise<Wait<Payload, Data, Result> | null>;
  /** Reads waits a page at a time. It is no snapshot: one that changes meanwhile may be missed, or seen twice. */
  list(filter?: WaitFilter): AsyncIterableIterator<Wait<Payload, Data, Result>>;
  /** Cancels a `waiting`, `ready` or `dead` wait. After `true`, no further attempt is claimed. */
  cancel(id: string): Promise<boolean>;
  /** Makes a `dead` wait `ready`, with fresh attempts and cycles. Gives whether it was dead. */
  retry(id: string): Promise<boolean>;
  /** How many waits have each status, without a scan. */
  stats(): Promise<Readonly<Record<WaitStatus, number>>>;
}

/**
 * Opens a queue of durable waits on your Redis. It sends nothing until it is used.
 *
 * @example
 * const waits = createWaits({ redis });
 * await waits.park({ envelope, signal: "payment.confirmed", correlationId: charge.id, timeoutMs: 900_000 });
 * await waits.signal({ signal: "payment.confirmed", correlationId: charge.id, data: event });
 * waits.work((wait) => (wait.cause === "signal" ? confirm(wait) : release(wait)));
 */
export declare function createWaits<Payload = unknown, Data = unknown, Result = unknown>(
  options: WaitsOptions,
): Waits<Payload, Data, Result>;
