import type { fromIoredis, IntentEnvelope, ParkLogger, ScriptRedis } from "../../index.js";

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
  /** Where workers report trouble, and where likely mistakes are warned of. Default: `process.emitWarning`. */
  readonly log?: ParkLogger;
  /**
   * A second node-redis or ioredis client, as `client.duplicate()` gives, which several queues may share. Workers and
   * `outcome` are then woken by a message, and otherwise sleep until the next thing is due. A process that only parks
   * or signals needs none.
   */
  readonly subscriber?: SubscriberClient | ReturnType<typeof fromIoredis>;
  /**
   * A call that writes resolves, and a handler starts, only once this many replicas have the change. Default 0. `redis`
   * must then be a node-redis or ioredis client that nothing else uses, because `WAIT` blocks its connection.
   */
  readonly minReplicas?: number;
  /**
   * How long a change may wait for `minReplicas`. Then its call rejects with `ERR_NOT_REPLICATED`, and may or may not
   * have taken effect: repeat it, as after a lost reply. Default 2,000.
   */
  readonly replicaTimeoutMs?: number;
}

/** What {@link WaitsOptions.subscriber} needs of a client. */
export interface SubscriberClient {
  subscribe(...args: any[]): Promise<unknown>;
  unsubscribe(...args: any[]): Promise<unknown>;
  on(event: any, listener: (...args: any[]) => void): unknown;
  off(event: any, listener: (...args: any[]) => void): unknown;
}

/** What a wait listens on, and a signal is sent to. Each part is at most 1 KiB. */
export interface WaitAddress<Name extends string = string> {
  /** The kind of event, such as `"payment.confirmed"`. */
  readonly signal: Name;
  /** The one charge or request that it concerns. Never the session: one approval would release the next. */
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
}

interface SeveralAddresses<Name extends string> extends Vetoes<Name> {
  /** The addresses to listen on, in place of `signal` and `correlationId`. With `unless`, at most 32, and none twice. */
  readonly on: readonly WaitAddress<Name>[];
  /** How many of `on` decide the wait. It has no default. */
  readonly need: "any" | "all" | number;
  readonly signal?: undefined;
  readonly correlationId?: undefined;
}

/**
 * What a wait listens for, and until when, as `park` and `defer` take it: one address, or `on` with `need`.
 *
 * @example
 * defer({ on: [ana, bo, cy], need: 2, unless: [rejected], deadline: "2030-01-31T17:00:00Z" });
 */
export type ConditionArgs<Name extends string = string> = (OneAddress<Name> | SeveralAddresses<Name>) & WaitExpiry;

/** The arguments of `defer` for one address and a timeout. {@link ConditionArgs} has every form. */
export interface DeferArgs extends WaitAddress {
  /** How long to listen before the handler runs with the cause `"timeout"`. Up to ten years. */
  readonly timeoutMs: number;
}

/** The arguments of `park` for one address and a timeout. {@link QueueParkArgs} has every form. */
export interface ParkArgs<Payload = unknown> extends DeferArgs {
  /** It must match its `intentHash`. At most 4 MiB of JSON. */
  readonly envelope: WaitEnvelope<Payload>;
  /** Any JSON to keep with the wait, outside its hash and its id. At most 4 MiB. */
  readonly meta?: unknown;
}

/** The arguments of {@link WaitQueue.park}. With `on` or `unless`, the wait's id comes from the intent's hash alone. */
export type QueueParkArgs<Payload = unknown, Signals = unknown> = Pick<ParkArgs<Payload>, "envelope" | "meta"> &
  ConditionArgs<SignalName<Signals>>;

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
  /** Who sent it, for the wait's `signals` and its history. At most 1 KiB. */
  readonly by?: string;
  /** Sends it to this wait alone, and does not remember it, so that an old link cannot approve a newer request. */
  readonly waitId?: string;
}

/** `data` may be left out only where its type allows `undefined`. */
type WithData<Data> = undefined extends Data ? { readonly data?: Data } : { readonly data: Data };

/** The arguments of {@link WaitQueue.signal}. If the queue declares `Signals`, the name fixes the type of `data`. */
export type QueueSignalArgs<Data = unknown, Signals = unknown> = unknown extends Signals
  ? SignalArgs<Data>
  : {
      [Name in keyof Signals & string]: SignalArgs<Signals[Name]> & WaitAddress<Name> & WithData<Signals[Name]>;
    }[keyof Signals & string];

/** The result of {@link Waits.signal}. */
export interface SignalResult {
  /** How many waits heard it, whether or not it decided them. */
  readonly released: number;
  /** Whether the address had a remembered signal, which stands. With `waitId`, whether that wait had heard the address. */
  readonly duplicate: boolean;
}

/** The condition of a wait's current cycle. It can be spread into `defer`. */
export interface WaitCondition<Name extends string = string> {
  readonly on: readonly WaitAddress<Name>[];
  /** How many of `on` decide the wait. */
  readonly need: number;
  readonly unless: readonly WaitAddress<Name>[];
  /** The addresses of `on` that count toward `need` in this cycle. */
  readonly heard: readonly WaitAddress<Name>[];
}

/** A signal that a wait has heard. */
export interface HeardSignal<Data = unknown, Name extends string = string> extends WaitAddress<Name> {
  readonly data?: Data;
  /** It has data, but newer signals have used up the 4 MiB that a wait is given. */
  readonly dataOmitted?: true;
  /** Who sent it. */
  readonly by?: string;
  /** When Redis received it, as an ISO time. */
  readonly at: string;
}

/**
 * A wait, as `get` and `list` give it. Its address is that of the deciding signal. Until there is one, and on a timeout,
 * it is the first that the wait listens on.
 */
export interface Wait<Payload = unknown, Data = unknown, Result = unknown> extends WaitAddress {
  /** 32 hex digits that never change. Make each side effect's idempotency key of it, as in `${wait.id}:capture`. */
  readonly id: string;
  readonly status: WaitStatus;
  /** Absent only if the wait is erased, or its record is unreadable. */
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
  /** The deciding signal's. */
  readonly data?: Data;
  /** Absent for a wait on one address alone. */
  readonly condition?: WaitCondition;
  /** What it has heard over all its cycles, oldest first: the last 32. A queue always gives it. */
  readonly signals?: readonly HeardSignal<Data>[];
  /** A signal of `unless` decided it. */
  readonly vetoed?: true;
  /** It was cancelled or erased while its handler ran, so it may have had effects. */
  readonly interrupted?: true;
  /** All that users wrote in it is deleted, and its `signal` and `correlationId` are empty. */
  readonly erased?: true;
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

/** One member for each declared signal, so that a test of `signal` narrows `data`. */
type DeclaredSignal<Signals> = {
  [Name in keyof Signals & string]: HeardSignal<Signals[Name], Name>;
}[keyof Signals & string];

type DecidedBySignal<Signals> = {
  [Name in keyof Signals & string]: { readonly cause: "signal"; readonly signal: Name; readonly data?: Signals[Name] };
}[keyof Signals & string];

/** A handler's wait is verified and not erased, so it has the data that its signal declares. */
type DecidedWithData<Signals> = {
  [Name in keyof Signals & string]: { readonly cause: "signal"; readonly signal: Name } & WithData<Signals[Name]>;
}[keyof Signals & string];

interface NotDecidedBySignal<Signals> {
  readonly cause?: "timeout";
  readonly signal: keyof Signals & string;
  readonly data?: undefined;
}

type WithDeclared<Base, Signals> = Omit<Base, "signal" | "data" | "condition" | "signals"> & {
  /** Absent for a wait on one address alone. */
  readonly condition?: WaitCondition<keyof Signals & string>;
  /** What it has heard over all its cycles, oldest first: the last 32. */
  readonly signals: readonly DeclaredSignal<Signals>[];
};

interface WithSignals<Data> {
  /** What it has heard over all its cycles, oldest first: the last 32. */
  readonly signals: readonly HeardSignal<Data>[];
}

/** A {@link Wait} as a {@link WaitQueue} reads it: it always has `signals`, and follows the declared `Signals`. */
export type QueueWait<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> = unknown extends Signals
  ? Wait<Payload, Data, Result> & WithSignals<Data>
  : WithDeclared<Wait<Payload, Data, Result>, Signals> & (DecidedBySignal<Signals> | NotDecidedBySignal<Signals>);

/**
 * A {@link RunningWait} as a {@link WaitQueue} gives it to a handler: it always has `signals`. If the queue declares
 * `Signals`, then under the cause `"signal"` a test of `wait.signal` narrows `wait.data`.
 */
export type QueueRunningWait<Payload = unknown, Data = unknown, Signals = unknown> = unknown extends Signals
  ? RunningWait<Payload, Data> & WithSignals<Data>
  : WithDeclared<RunningWait<Payload, Data>, Signals> & (DecidedWithData<Signals> | NotDecidedBySignal<Signals>);

declare const deferral: unique symbol;
// Without this line, a declaration file exports the symbol too, and no such value exists.
export {};

/** What `defer` gives. It has an effect only when the handler returns it. */
export interface Deferral {
  readonly [deferral]: true;
}

/** A handler's second argument. */
export interface WaitContext {
  /**
   * Fires when the handler should stop. Its reason's `code` says why: `ERR_LEASE_LOST`, `ERR_HANDLER_TIMEOUT`,
   * `ERR_WAIT_CANCELLED` or `ERR_WORKER_CLOSING`.
   */
  readonly abortSignal: AbortSignal;
  /** Return its result to have this wait listen again, on another address or for a recurring event. */
  readonly defer: (args: DeferArgs) => Deferral;
}

/** What it returns is the wait's result. If it throws, it is run again after a backoff. */
export type WaitHandler<Payload = unknown, Data = unknown, Result = unknown> = (
  wait: RunningWait<Payload, Data>,
  context: WaitContext,
) => Result | Deferral | void | PromiseLike<Result | Deferral | void>;

/** A handler's second argument as a {@link WaitQueue} gives it: its `defer` takes any condition. */
export interface QueueContext<Signals = unknown> extends Pick<WaitContext, "abortSignal"> {
  /** Return its result to have this wait listen again. After a timeout, it keeps the votes on addresses that it repeats. */
  defer(this: void, args: ConditionArgs<SignalName<Signals>>): Deferral;
}

/** The handler of a {@link WaitQueue}. It is a {@link WaitHandler} that can read `signals` and defer on any condition. */
export type QueueHandler<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> = (
  wait: QueueRunningWait<Payload, Data, Signals>,
  context: QueueContext<Signals>,
) => Result | Deferral | void | PromiseLike<Result | Deferral | void>;

/** A worker's `onVeto`. The wait's `signal`, `correlationId` and `data` are the veto's. */
export type VetoHandler<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> = (
  wait: QueueRunningWait<Payload, Data, Signals> & { readonly cause: "signal"; readonly vetoed: true },
  context: QueueContext<Signals>,
) => Result | Deferral | void | PromiseLike<Result | Deferral | void>;

/** Throw it from a handler when no further attempt can help: the wait is `dead` at once. */
export declare class FatalError extends Error {
  constructor(message?: string, options?: { readonly cause?: unknown });
}

/**
 * Throw it from a handler to choose when the next attempt comes. It counts toward `maxAttempts`.
 *
 * @example
 * throw new RetryAfterError("rate limited", 30_000);
 */
export declare class RetryAfterError extends Error {
  /** @param ms The delay, in place of the backoff. Up to ten years; below 0 means at once. */
  constructor(message: string, ms: number, options?: { readonly cause?: unknown });
  /** The delay before the next attempt. */
  readonly ms: number;
}

/** The options of {@link WaitQueue.work}. Without type arguments they suit any queue. */
export interface WorkOptions<Payload = unknown, Data = unknown, Result = any, Signals = any> {
  /** The most handlers at once, up to 1,000. Default 16. */
  readonly concurrency?: number;
  /** How long after a worker dies its waits are taken over. It is renewed while a handler runs. Default 30,000. */
  readonly leaseMs?: number;
  /** After this many, lost leases included, the wait is `dead`. Default 5. */
  readonly maxAttempts?: number;
  /** The delay after the first failure. It doubles, with jitter, up to an hour. Default 1,000. */
  readonly backoffMs?: number;
  /** How often an idle worker looks for timeouts and for other processes' signals. Default 100, or 10,000 with a `subscriber`. */
  readonly pollMs?: number;
  /** This long after the handler starts, the attempt has failed, and the worker stops waiting for it. Default: none. */
  readonly handlerTimeoutMs?: number;
  /** How long a closing worker awaits its handlers. Then it fires their `abortSignal`, and waits a second more. Default: for ever. */
  readonly graceMs?: number;
  /** Runs in place of the handler for a wait that a veto decided. Without it, this worker cancels such a wait. */
  readonly onVeto?: VetoHandler<Payload, Data, Result, Signals>;
}

/** The options of {@link WaitQueue.drain}. */
export interface DrainOptions<Payload = unknown, Data = unknown, Result = any, Signals = any> extends WorkOptions<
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
  /** The runs of the handler and of `onVeto`, failed ones included. */
  readonly handled: number;
  /** The runs that threw or timed out. */
  readonly failed: number;
}

/** An open worker keeps the process alive. */
export interface WaitWorker {
  /** Stops claiming, and resolves when running handlers have ended and been recorded, or `graceMs` is over. Never await it in a handler. */
  close(): Promise<void>;
}

/** The filter of {@link Waits.list}. `signal` and `correlationId` go together. */
export type WaitFilter = { readonly sessionId?: string; readonly status?: WaitStatus } & (
  WaitAddress | { readonly signal?: undefined; readonly correlationId?: undefined }
);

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
  readonly waits: QueueWait<Payload, Data, Result, Signals>[];
  /** Give it to the next call. It is `null` at the end. */
  readonly cursor: string | null;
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
  /** How long the oldest running attempt has taken so far, or 0. */
  readonly longestRunningMs: number;
}

/** What a {@link HistoryEntry} records. */
export type HistoryEvent =
  | "parked"
  | "heard"
  | "timed_out"
  | "started"
  | "failed"
  | "lease_lost"
  | "handed_back"
  | "deferred"
  | "rescheduled"
  | "interrupted"
  | "dead"
  | "retried"
  | "cancelled"
  | "done"
  | "erased";

/** What a handler threw, clipped to 8 KiB in all. */
export interface RecordedError {
  readonly name: string;
  readonly message: string;
  readonly code?: string | number;
  readonly stack?: string;
  /** Its `cause`, or the first error of an `AggregateError`. */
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
  /** Why the attempt `failed`. */
  readonly error?: RecordedError;
}

/** The core of a queue, on one address at a time: enough for a fake. {@link WaitQueue} has every call. */
export interface Waits<Payload = unknown, Data = unknown, Result = unknown> {
  /** Stores an intent until its signal or its deadline. The same intent and address is one wait, so it is safe to retry. */
  park(args: ParkArgs<Payload>): Promise<ParkResult>;
  /** Releases every wait on an address, parked before or after. It is safe to deliver twice. */
  signal(args: SignalArgs<Data>): Promise<SignalResult>;
  /** Starts a worker, which runs the handler for each wait that is released or times out. */
  work(handler: WaitHandler<Payload, Data, Result>, options?: WorkOptions<Payload, Data>): WaitWorker;
  /** Works until nothing is due now, for cron and serverless. `handled` counts the handler's runs. */
  drain(
    handler: WaitHandler<Payload, Data, Result>,
    options?: DrainOptions<Payload, Data>,
  ): Promise<{ readonly handled: number; readonly failed?: number }>;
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

/** A queue of waits, as {@link createWaits} gives it. Unless it declares `Signals`, it fits wherever {@link Waits} does. */
export interface WaitQueue<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> extends Pick<
  Waits,
  "stats"
> {
  /** The `name` that it was opened with, or `"default"`. */
  readonly name: string;
  /**
   * Stores an intent until the `need`th signal of `on`, a veto or its deadline, whichever is first. It is safe to retry.
   *
   * @example
   * await waits.park({ envelope, timeoutMs, ...succeeded, unless: [canceled] });
   * await waits.park({ envelope, deadline, on: [ana, bo, cy], need: 2, unless: [rejected] });
   */
  park(args: QueueParkArgs<Payload, Signals>): Promise<ParkResult>;
  /** Stores an intent until its signal or its deadline. The same intent and address is one wait, so it is safe to retry. */
  park(args: ParkArgs<Payload> & WaitAddress<SignalName<Signals>>): Promise<ParkResult>;
  /** Tells every wait on an address, parked before or after, or with `waitId` that wait alone. It is safe to deliver twice. */
  signal(args: QueueSignalArgs<Data, Signals>): Promise<SignalResult>;
  /** Starts a worker, which runs the handler for each wait that is released or times out. A veto goes to `onVeto`. */
  work(
    handler: QueueHandler<Payload, Data, Result, Signals>,
    options?: WorkOptions<Payload, Data, Result, Signals>,
  ): WaitWorker;
  /** Works until nothing is due now, for cron and serverless. It rejects if Redis keeps failing or stops answering. */
  drain(
    handler: QueueHandler<Payload, Data, Result, Signals>,
    options?: DrainOptions<Payload, Data, Result, Signals>,
  ): Promise<DrainResult>;
  /** The wait, or `null` if there is none or its retention has passed. */
  get(id: string): Promise<QueueWait<Payload, Data, Result, Signals> | null>;
  /** Reads waits a page at a time. It is no snapshot, and always ends: it need not yield waits that join its selection. */
  list(filter?: WaitFilter): AsyncIterableIterator<QueueWait<Payload, Data, Result, Signals>>;
  /** One page of `list`. By `status` alone, open waits come soonest due first, and ended ones newest first. */
  page(args?: PageArgs): Promise<WaitPage<Payload, Data, Result, Signals>>;
  /** What has happened to a wait, oldest first: the first entry and the last 99. `null` if there is no such wait. */
  history(id: string): Promise<HistoryEntry[] | null>;
  /** Waits until the wait is `done`, `dead` or `cancelled`, or for `timeoutMs`. Gives it as it then is, or `null`. */
  outcome(id: string, options: OutcomeOptions): Promise<QueueWait<Payload, Data, Result, Signals> | null>;
  /** Cancels a `waiting`, `ready` or `dead` wait, or with `interrupt` a `running` one too. Gives whether it did. */
  cancel(id: string, options: CancelOptions | undefined): Promise<boolean>;
  /** Cancels a `waiting`, `ready` or `dead` wait. After `true`, no further attempt is claimed. */
  cancel(id: string): Promise<boolean>;
  /** Makes a `dead` wait `ready`, and records who did it and why. Gives whether it was dead. */
  retry(id: string, options: ChangeOptions | undefined): Promise<boolean>;
  /** Makes a `dead` wait `ready`, with fresh attempts and cycles. Gives whether it was dead. */
  retry(id: string): Promise<boolean>;
  /** Moves the deadline of a wait that is undecided and not past it, either way. Gives whether it did. */
  reschedule(id: string, expiry: WaitExpiry, options?: ChangeOptions): Promise<boolean>;
  /** Stops every worker of the queue from claiming. Parks, signals and running handlers go on. Gives whether it changed. */
  pause(): Promise<boolean>;
  /** Lets workers claim again. Gives whether the queue was paused. */
  unpause(): Promise<boolean>;
  /** How well workers keep up, without a scan. */
  health(): Promise<QueueHealth>;
  /**
   * Deletes all that users wrote in the waits that match, and cannot be undone. Each keeps its id, status and times
   * until its retention ends, so a repeated park is still a duplicate. It is safe to repeat.
   */
  erase(filter: EraseFilter, options?: EraseOptions): Promise<{ readonly erased: number }>;
}

/**
 * Opens a queue of durable waits on your Redis. It sends nothing until it is used.
 *
 * `Payload` is the envelope's, `Data` every signal's, and `Result` the handler's. `Signals` maps each signal's name to
 * its data, as in `{ "payment.succeeded": Charge; "payment.canceled": undefined }`. With it, names and data are checked,
 * and a test of `wait.signal` narrows `wait.data`.
 *
 * @example
 * const waits = createWaits({ redis });
 * await waits.park({ envelope, signal: "payment.confirmed", correlationId: charge.id, timeoutMs: 900_000 });
 * await waits.signal({ signal: "payment.confirmed", correlationId: charge.id, data: event });
 * waits.work((wait) => (wait.cause === "signal" ? confirm(wait) : release(wait)));
 */
export declare function createWaits<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown>(
  options: WaitsOptions,
): WaitQueue<Payload, Data, Result, Signals>;
