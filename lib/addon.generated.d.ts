// The types of the addon's exports. `npm run build` writes them, after this header from scripts/addon-header.d.ts.
export type Text = string;
export type SessionId = string | number;
export type Serve = (favor: number, slot: number, ...operands: any[]) => unknown;
export type KeyBytes = string | Uint8Array;
export type Bridge = "Bridge";
export type Call = "Call";
export type Opaque<T> = { readonly opaque: T };

export declare function checkEndStatus(status: Text): boolean | Fault

export declare function counterKey(sessionId: SessionId): Text

export declare function createBridge(dispatch: (...message: any[]) => void): Opaque<Bridge>

export declare const DEFAULT_CYCLE_CAP: number

export declare const DEFAULT_QUOTA: number

export declare function fail(call: Opaque<Call>, serve: Serve, seat: number, slot: number, message: string): number

/** What a synchronous function gives in place of its result when it refuses its input. */
export interface Fault {
  code: string
  message: string
}

/** A request made while a call is being polled, and answered at once. */
export declare enum Favor {
  Key = 0,
  KeyText = 1,
  Parse = 2,
  ForgoScripts = 3,
  Log = 4,
  Timestamp = 5,
  Resolve = 6,
  Rethrow = 7,
  Reject = 8,
}

export declare function fulfil(call: Opaque<Call>, serve: Serve, seat: number, slot: number, reply: unknown): number

export declare function intentHash(json: Text): Text | Fault

/** Resolves with `(count)`, or with `(observed, limit)` when the quota refuses. The blob is the call's input. */
export declare function park(bridge: Opaque<Bridge>, hasLogger: boolean, blob: string, isFlat: boolean, sessionId: SessionId, intentHash: Text, signal: Text, ttlSeconds: number, quota: number | undefined | null, hasIncrCheck: boolean, atomic: boolean | undefined | null, scripts: Scripts, keys?: Array<KeyBytes> | undefined | null): Opaque<Call>

export declare function pendingKey(sessionId: SessionId): Text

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
  ReportLimit = 10,
  /** A job off the event loop has ended. It needs only an answer, which polls the call. */
  Computed = 11,
}

/** Resolves with `(parked, reason)`: the slot of the parsed blob if there is one, and the refusal if there is one. */
export declare function resume(bridge: Opaque<Bridge>, hasLogger: boolean, sessionId: SessionId, signal: Text, cycleCap: number | undefined | null, verifyHash: Text | undefined | null, incr: boolean, decr: boolean, expire: boolean, atomic: boolean | undefined | null, scripts: Scripts, keys?: Array<KeyBytes> | undefined | null): Opaque<Call>

export declare function resumeHash(intentHash: Text, signal: Text): Text

export declare const RETENTION_SECONDS: number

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

/** Polls a new call. Like `fulfil` and `fail`, it gives the number of messages that the call will be sent. */
export declare function start(call: Opaque<Call>, serve: Serve, seat: number): number

/** What to do about an event, and the run's next phase. `status` is the run's own, if it has one yet. */
export declare function stepRun(phase: number, event: RunEvent, status?: string | undefined | null): [RunAction, number]

export declare function supportsNativeReplay(levels: Array<string>): boolean

export declare const UNSUPPORTED_LEVEL: string

export declare const UNSUPPORTED_MODE: string

/** `true` if it verifies, `false` if it lacks the fields, and else the hash that it should have had. */
export declare function verifyEnvelope(json: Text): boolean | Text | Fault
