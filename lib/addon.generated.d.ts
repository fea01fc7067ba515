// The types of the addon's exports. `npm run build` writes them, after this header from scripts/addon-header.d.ts.
export type Text = string;
export type SessionId = string | number;
export type Serve = (favor: number, slot: number, ...operands: any[]) => unknown;
export type KeyBytes = string | Uint8Array;
export type Bridge = "Bridge";
export type Call = "Call";
export type Queue = "Queue";
export type Store = "Store";
export type WorkSettings = "WorkSettings";
export type Opaque<T> = { readonly opaque: T };

export declare function cancelWait(bridge: Opaque<Bridge>, queue: Opaque<Queue>, id: Text): Opaque<Call>

export declare function checkEndStatus(status: Text): boolean | Fault

/** Lets `defer` refuse its arguments where the handler calls it. */
export declare function checkListen(signal: Text, correlationId: Text, timeoutMs: number): boolean | Fault

export declare function counterKey(sessionId: SessionId): Text

export declare function countWaits(bridge: Opaque<Bridge>, queue: Opaque<Queue>): Opaque<Call>

export declare function createBridge(dispatch: (...message: any[]) => void): Opaque<Bridge>

export declare function createQueue(name: Text, keys: Array<Text>, quota?: number | undefined | null, maxCycles?: number | undefined | null, retentionMs?: number | undefined | null, secrets?: Array<KeyBytes> | undefined | null): Opaque<Queue> | Fault

export declare function createStore(): Opaque<Store>

export declare const DEFAULT_CYCLE_CAP: number

export declare const DEFAULT_QUEUE_NAME: string

export declare const DEFAULT_QUOTA: number

/** Runs a command at a time, in milliseconds since 1970. Gives Redis's reply, or a `StoreError`. */
export declare function execute(store: Opaque<Store>, now: number, words: Array<Text>): any

export declare function fail(call: Opaque<Call>, serve: Serve, seat: number, slot: number, message: string): number

/** What a synchronous function gives in place of its result when it refuses its input. */
export interface Fault {
  code: string
  message: string
}

/** A request made while a call is being polled, and answered at once. */
export declare enum Favor {
  Key = 0,
  Text = 1,
  SpellKey = 2,
  Hold = 3,
  Parse = 4,
  ForgoScripts = 5,
  ClaimSource = 6,
  Log = 7,
  Timestamp = 8,
  Now = 9,
  Resolve = 10,
  Rethrow = 11,
  Reject = 12,
}

export declare function findWaits(bridge: Opaque<Bridge>, queue: Opaque<Queue>, start: Text): Opaque<Call>

export declare function fulfil(call: Opaque<Call>, serve: Serve, seat: number, slot: number, reply: unknown): number

export declare function getWait(bridge: Opaque<Bridge>, queue: Opaque<Queue>, id: Text): Opaque<Call>

export declare function intentHash(json: Text): Text | Fault

/** Resolves with `[waits, cursor]`. */
export declare function listWaits(bridge: Opaque<Bridge>, queue: Opaque<Queue>, sessionId: Text | undefined | null, status: Text | undefined | null, signal: Text | undefined | null, correlationId: Text | undefined | null, cursor: Text): Opaque<Call>

/** A longer string is over every limit of waits. */
export declare const LONGEST_TEXT: number

/** Resolves with `(count)`, or with `(observed, limit)` when the quota refuses. The blob is the call's input. */
export declare function park(bridge: Opaque<Bridge>, hasLogger: boolean, blob: string, isFlat: boolean, sessionId: SessionId, intentHash: Text, signal: Text, ttlSeconds: number, quota: number | undefined | null, hasIncrCheck: boolean, atomic: boolean | undefined | null, scripts: Scripts, keys?: Array<KeyBytes> | undefined | null): Opaque<Call>

export declare function parkWait(bridge: Opaque<Bridge>, queue: Opaque<Queue>, envelope: Text, meta: Text | undefined | null, signal: Text, correlationId: Text, timeoutMs: number): Opaque<Call>

export declare function pendingKey(sessionId: SessionId): Text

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
  Handle = 10,
  Abort = 11,
  Sleep = 12,
  Pause = 13,
  AwaitNudge = 14,
  ReportLimit = 15,
  /** A job off the event loop has ended. It needs only an answer, which polls the call. */
  Computed = 16,
}

/** Resolves with `(parked, reason)`: the slot of the parsed blob if there is one, and the refusal if there is one. */
export declare function resume(bridge: Opaque<Bridge>, hasLogger: boolean, sessionId: SessionId, signal: Text, cycleCap: number | undefined | null, verifyHash: Text | undefined | null, incr: boolean, decr: boolean, expire: boolean, atomic: boolean | undefined | null, scripts: Scripts, keys?: Array<KeyBytes> | undefined | null): Opaque<Call>

export declare function resumeHash(intentHash: Text, signal: Text): Text

export declare const RETENTION_SECONDS: number

export declare function retryWait(bridge: Opaque<Bridge>, queue: Opaque<Queue>, id: Text): Opaque<Call>

export declare enum RunAction {
  Create = 0,
  Join = 1,
  Patch = 2,
  Nothing = 3,
}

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
  /** They would bypass its own `get` or `set`, or have failed on it. */
  Inadvisable = 1,
  Advisable = 2,
}

export declare function sideEffectOfTool(name: string): string

export declare function signalWaits(bridge: Opaque<Bridge>, queue: Opaque<Queue>, signal: Text, correlationId: Text, data?: Text | undefined | null, retainMs?: number | undefined | null): Opaque<Call>

/** Polls a new call. Like `fulfil` and `fail`, it gives the number of messages that the call will be sent. */
export declare function start(call: Opaque<Call>, serve: Serve, seat: number): number

/** What to do about an event, and the run's next phase. `status` is the run's own, if it has one yet. */
export declare function stepRun(phase: number, event: RunEvent, status?: string | undefined | null): [RunAction, number]

export interface StoreError {
  error: string
}

export declare function supportsNativeReplay(levels: Array<string>): boolean

export declare function surveyQueue(bridge: Opaque<Bridge>, queue: Opaque<Queue>): Opaque<Call>

export declare const UNSUPPORTED_LEVEL: string

export declare const UNSUPPORTED_MODE: string

/** `true` if the fields hash to `stored`, and else the hash that they have. */
export declare function verifyBinding(fields: Text, stored: Text): boolean | Text | Fault

/** `true` if it verifies, `false` if it lacks the fields, and else the hash that it should have had. */
export declare function verifyEnvelope(json: Text): boolean | Text | Fault

/** Resolves with the number of handler runs. */
export declare function work(bridge: Opaque<Bridge>, queue: Opaque<Queue>, settings: Opaque<WorkSettings>, isDrain: boolean): Opaque<Call>

export declare function workSettings(concurrency?: number | undefined | null, leaseMs?: number | undefined | null, maxAttempts?: number | undefined | null, backoffMs?: number | undefined | null, pollMs?: number | undefined | null, handlerTimeoutMs?: number | undefined | null): Opaque<WorkSettings> | Fault
