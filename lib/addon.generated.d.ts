// The types of the addon's exports. `npm run build` writes them, after this header from scripts/addon-header.d.ts.
export type Text = string;
export type SessionId = string | number;
export type Serve = (callback: number, valueId: number, ...operands: any[]) => unknown;
export type KeyBytes = string | Uint8Array;
export type Bridge = "Bridge";
export type Queue = "Queue";
export type Store = "Store";
export type WorkerHandle = "WorkerHandle";
export type Opaque<T> = { readonly opaque: T };

/** Frees a call that nothing can answer any more. */
export declare function abandon(bridge: Opaque<Bridge>, callId: number): void

/** A request made while a call is being polled, and answered at once. */
export declare enum Callback {
  Key = 0,
  Text = 1,
  KeyText = 2,
  StoreText = 3,
  Parse = 4,
  ForgoScripts = 5,
  ClaimSource = 6,
  Log = 7,
  Timestamp = 8,
  Deliver = 9,
  Refuse = 10,
  Resolve = 11,
  Rethrow = 12,
  Reject = 13,
}

/** Lets `defer` refuse its arguments where the handler calls it. */
export declare function checkCondition(json: string): boolean | Fault

export declare function checkEndStatus(status: Text): boolean | Fault

export declare function counterKey(sessionId: SessionId): Text

export declare function createBridge(dispatch: (...message: any[]) => void): Opaque<Bridge>

export declare function createQueue(args: QueueArgs): Opaque<Queue> | Fault

export declare function createStore(): Opaque<Store>

export declare function createWorker(queue: Opaque<Queue>, args: WorkerArgs): Opaque<WorkerHandle> | Fault

export declare const DEFAULT_CYCLE_CAP: number

export declare const DEFAULT_QUEUE_NAME: string

export declare const DEFAULT_QUOTA: number

/** Runs a command at a time, in milliseconds since 1970. Gives Redis's reply, or a `StoreError`. */
export declare function execute(store: Opaque<Store>, now: number, words: Array<Text>): any

export declare function fail(bridge: Opaque<Bridge>, callId: number, receiver: unknown, serve: Serve, valueId: number, message: string): number

/** What a synchronous function gives in place of its result when it refuses its input. */
export interface Fault {
  code: string
  message: string
}

export declare function fulfil(bridge: Opaque<Bridge>, callId: number, receiver: unknown, serve: Serve, valueId: number, reply: unknown): number

/** Gives the worker the answers that `runCalls` has kept for it. */
export declare function handleAnswers(handle: Opaque<WorkerHandle>, now: number): void

/** `event` is the JSON of an `Event`. `result` goes with a handler that has returned one. */
export declare function handleEvent(handle: Opaque<WorkerHandle>, now: number, event: string, result?: Text | undefined | null): boolean | Fault

export declare function intentHash(json: Text): Text | Fault

/** A longer string is over the limit for a name. */
export declare const LONGEST_NAME: number

/** A longer string is over every limit of waits. */
export declare const LONGEST_TEXT: number

/** Resolves once the event loop has turned, which no fake timer can hold up. */
export declare function nextTurn(bridge: Opaque<Bridge>, callId: number): void

/** Resolves with `(count)`, or with `(observed, limit)` when the quota refuses. The blob is the call's input. */
export declare function park(bridge: Opaque<Bridge>, callId: number, hasLogger: boolean, blobLength: number, isFlat: boolean, sessionId: SessionId, intentHash: Text, storedHash: Text | undefined | null, signal: Text, ttlSeconds: number, quota: number | undefined | null, replaces: boolean, now: number, get: boolean, incrCheck: boolean, atomic: boolean | undefined | null, scripts: Scripts, keys?: Array<KeyBytes> | undefined | null): void

export declare function pendingKey(sessionId: SessionId): Text

/** The JSON of the next `Action`. With none left it gives the time of the next step, which is `now` if an exchange is due. */
export declare function pollWorker(handle: Opaque<WorkerHandle>, now: number): Text | number

export interface QueueArgs {
  name: Text
  /** What `rk` made of `queueKeys`. */
  keys: Array<Text>
  quotaPerSession?: number
  maxCycles?: number
  retentionMs?: number
  maxRequestBytes?: number
  sealKeys?: Array<KeyBytes>
  encryptionKeys?: Array<KeyBytes>
  isReplicated?: boolean
  allowEviction: boolean
}

export declare function queueKeys(name: Text): Array<string> | Fault

/** A request that goes through the threadsafe function, and is answered later. */
export declare enum Request {
  Get = 0,
  Set = 1,
  SetIfAbsent = 2,
  Del = 3,
  Incr = 4,
  Decr = 5,
  Expire = 6,
  IncrCheck = 7,
  EvalSha = 8,
  Eval = 9,
  Pause = 10,
  ReportLimit = 11,
  /** A job off the event loop has ended. It needs only an answer, which polls the call. */
  Computed = 12,
}

/** Resolves with `(parked, reason)`: the value id of the parsed blob if there is one, and the refusal if there is one. */
export declare function resume(bridge: Opaque<Bridge>, callId: number, hasLogger: boolean, sessionId: SessionId, signal: Text, intentHash: Text | undefined | null, cycleCap: number | undefined | null, verifyHash: Text | undefined | null, incr: boolean, decr: boolean, expire: boolean, atomic: boolean | undefined | null, scripts: Scripts, keys?: Array<KeyBytes> | undefined | null): void

export declare function resumeHash(intentHash: Text, signal: Text): Text

export declare const RETENTION_SECONDS: number

export declare enum RunAction {
  Create = 0,
  Join = 1,
  Patch = 2,
  Nothing = 3,
}

/**
 * Runs calls in one script, and then the exchange that `worker` last gave, if there is a worker.
 *
 * `calls` is the JSON of an array that has, for each call, its `Request` and how many of `texts` are its own. Each
 * outcome goes to the caller in the same place, the worker being the last. It resolves with whether a wait is due.
 */
export declare function runCalls(bridge: Opaque<Bridge>, callId: number, queue: Opaque<Queue>, calls: string, texts: Array<Text>, worker?: Opaque<WorkerHandle> | undefined | null): void

export declare enum RunEvent {
  Ensure = 0,
  Finish = 1,
  CreationFailed = 2,
  Patched = 3,
  PatchFailed = 4,
}

/** Whether a client can run scripts. */
export declare enum Scripts {
  Absent = 0,
  /** It can, but scripts would bypass its own `get` or `set`, or have already failed on it. */
  Inadvisable = 1,
  Advisable = 2,
}

export declare function sideEffectOfTool(name: string): string

/**
 * Polls a new call. Like `fulfil` and `fail`, it gives the number of requests that the call will be sent, and calls
 * `serve` as a method of `receiver`.
 */
export declare function start(bridge: Opaque<Bridge>, callId: number, receiver: unknown, serve: Serve): number

/** What to do about an event, and the run's next phase. `status` is the run's own, if it has one yet. */
export declare function stepRun(phase: number, event: RunEvent, status?: string | undefined | null): [RunAction, number]

export interface StoreError {
  error: string
}

export declare function supportsNativeReplay(levels: Array<string>): boolean

export declare const TEN_YEARS_MS: number

export interface Transmission {
  number: number
  bytes: number
  goesAlone: boolean
}

/** Has the worker make its exchange, if one is due. `runCalls` then sends it. */
export declare function transmit(handle: Opaque<WorkerHandle>, now: number): Transmission | null

export declare const UNSUPPORTED_LEVEL: string

export declare const UNSUPPORTED_MODE: string

/** `true` if the fields hash to `stored`, and else the hash that they have. */
export declare function verifyBinding(fields: Text, stored: Text): boolean | Text | Fault

/** `true` if it verifies, `false` if it lacks the fields, and else the hash that it should have had. */
export declare function verifyEnvelope(json: Text): boolean | Text | Fault

export interface WorkerArgs {
  concurrency?: number
  leaseMs?: number
  maxAttempts?: number
  backoffMs?: number
  pollMs?: number
  handlerTimeoutMs?: number
  graceMs?: number
  isDrain: boolean
  takesVetoes: boolean
  takesNotices: boolean
  channel?: string
  /** By the worker's own clock. */
  now: number
  /** `Date.now()`. */
  wallNow: number
}
