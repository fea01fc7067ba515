// A wait as callers and handlers get it, and the signals that are sent to it.
import type { Approval } from "./approvals.js";
import type { WaitAddress, WaitEnvelope } from "./conditions.js";

/** `done` and `cancelled` are final. A `dead` wait stays until someone retries or cancels it. */
export type WaitStatus = "waiting" | "ready" | "running" | "done" | "dead" | "cancelled";

type SignalFields<Data> = WaitAddress & {
  /**
   * Given to the handler. If the signal is delivered twice, the first delivery's data is kept. At most 4 MiB of JSON.
   */
  readonly data?: Data;
  /** How long to remember it for later parks. Default `retentionMs`. 0 releases only those waiting now. */
  readonly retainMs?: number;
  /** Who sent it, for the wait's `signals` and its history. At most 1 KiB. */
  readonly by?: string;
  /** Sends it to this wait alone, and does not remember it, so that an old link cannot approve a newer request. `undefined` is refused. */
  readonly waitId?: string;
  /** With `waitId` and `by`: it is a duplicate if, in this cycle, the wait has heard this person on any of these addresses. */
  readonly onceAmong?: readonly WaitAddress[];
};

/** `data` may be left out only where its type allows `undefined`. */
type WithData<Data> = undefined extends Data ? { readonly data?: Data } : { readonly data: Data };

/** The arguments of {@link WaitQueue.signal}. If the queue declares `Signals`, the name fixes the type of `data`. */
export type SignalArgs<Data = unknown, Signals = unknown> = unknown extends Signals
  ? SignalFields<Data>
  : {
      [Name in keyof Signals & string]: SignalFields<Signals[Name]> & WaitAddress<Name> & WithData<Signals[Name]>;
    }[keyof Signals & string];

/** The result of {@link WaitQueue.signal}. */
export interface SignalResult {
  /**
   * How many waits heard it, whether or not it decided them. Many waits are updated over several scripts. Meanwhile
   * `stats` and listings by status may lag, and new parks may be counted here.
   */
  readonly released: number;
  /**
   * Whether the address already had a remembered signal, so that this one changed nothing. With `waitId`, whether that
   * wait had already heard the address.
   */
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
  /**
   * The signal has data, which is left out here: a wait is read with at most 4 MiB of it, and newer signals come first.
   */
  readonly dataOmitted?: true;
  /** Who sent it. */
  readonly by?: string;
  /** When Redis received it, as an ISO time. */
  readonly at: string;
}

// The types that are not exported are aliases. A project that emits declarations can inline an alias, but gets error
// TS4023 for an interface that it cannot name.
type WaitFields<Payload, Data, Result> = Partial<WaitAddress> & {
  /** 32 hex digits that never change. Make each side effect's idempotency key of it, as in `${wait.id}:capture`. */
  readonly id: string;
  readonly status: WaitStatus;
  /** Absent only if the wait is erased or `encrypted`, or its record is unreadable. */
  readonly envelope?: WaitEnvelope<Payload>;
  readonly meta?: unknown;
  /** An ISO time, by Redis's clock. */
  readonly parkedAt: string;
  /** An ISO time, by Redis's clock. */
  readonly deadline: string;
  /** 1, and one more for each `defer`. */
  readonly cycle: number;
  /** How many attempts this cycle has had, a running one included: 1 in a handler's first run. */
  readonly attempt: number;
  /** Why the wait stopped listening. Absent while it still listens. */
  readonly cause?: "signal" | "approval" | "timeout";
  /** Its latest approval, if it has had one. */
  readonly approval?: Approval<Payload>;
  /** The data of the signal that decided the wait. */
  readonly data?: Data;
  /** Absent for a wait on one address alone. */
  readonly condition?: WaitCondition;
  /** What it has heard over all its cycles, oldest first: the last 32. */
  readonly signals: readonly HeardSignal<Data>[];
  /** A signal of `unless` or a rejection decided it. */
  readonly vetoed?: true;
  /** It was cancelled or erased while its handler ran, so it may have had effects. */
  readonly interrupted?: true;
  /** All that users wrote in it is deleted, and its `signal` and `correlationId` are empty. */
  readonly erased?: true;
  /** This process has none of the keys that it is encrypted under, so its contents are left out. */
  readonly encrypted?: true;
  /** What the handler returned. */
  readonly result?: Result;
  /** Why the last attempt failed, or why the result was not stored. */
  readonly error?: string;
};

type RunningFields<Payload, Data> = WaitFields<Payload, Data, never> & {
  readonly status: "running";
  readonly envelope: WaitEnvelope<Payload>;
  readonly cause: "signal" | "approval" | "timeout";
};

type DecidedByPeople<Payload> = {
  readonly cause: "approval";
  readonly approval: Approval<Payload>;
  readonly signal?: undefined;
  readonly correlationId?: undefined;
  readonly data?: undefined;
};

/** A test of `cause` tells whether the wait has an address or an approval. */
type ByCause<Payload> =
  (WaitAddress & { readonly cause: "signal" }) | DecidedByPeople<Payload> | { readonly cause?: "timeout" };

/** One member for each declared signal, so that a test of `signal` narrows `data`. */
type DeclaredSignal<Signals> = {
  [Name in keyof Signals & string]: HeardSignal<Signals[Name], Name>;
}[keyof Signals & string];

type DecidedBySignal<Signals> = {
  [Name in keyof Signals & string]: WaitAddress<Name> & { readonly cause: "signal"; readonly data?: Signals[Name] };
}[keyof Signals & string];

/** A handler's wait is verified and not erased, so it has the data that its signal declares. */
type DecidedWithData<Signals> = {
  [Name in keyof Signals & string]: WaitAddress<Name> & { readonly cause: "signal" } & WithData<Signals[Name]>;
}[keyof Signals & string];

type NotDecidedBySignal<Payload, Signals> =
  | DecidedByPeople<Payload>
  | { readonly cause?: "timeout"; readonly signal?: keyof Signals & string; readonly data?: undefined };

type WithDeclared<Base, Signals> = Omit<Base, "signal" | "data" | "condition" | "signals"> & {
  /** Absent for a wait on one address alone. */
  readonly condition?: WaitCondition<keyof Signals & string>;
  /** What it has heard over all its cycles, oldest first: the last 32. */
  readonly signals: readonly DeclaredSignal<Signals>[];
};

/**
 * A wait, as `get` and `list` give it. Its address is that of the deciding signal. Until there is one, and on a timeout,
 * it is the first that the wait listens on. In a cycle with an approval, it has one only if a veto's signal decided it.
 */
export type Wait<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> = unknown extends Signals
  ? WaitFields<Payload, Data, Result> & ByCause<Payload>
  : WithDeclared<WaitFields<Payload, Data, Result>, Signals> &
      (DecidedBySignal<Signals> | NotDecidedBySignal<Payload, Signals>);

/** A {@link Wait} as a listing with `brief: true` gives it: without its payload, `meta`, data or result. */
export type BriefWait = Omit<Wait, "envelope" | "meta" | "data" | "result" | "signals"> & {
  /** Absent only if the wait is erased, or its record is unreadable. */
  readonly envelope?: Pick<WaitEnvelope, "kind" | "nonce" | "intentHash"> & {
    readonly actor: Pick<WaitEnvelope["actor"], "sessionId">;
  };
  readonly signals: readonly Omit<HeardSignal, "data">[];
};

/**
 * A {@link Wait} as its handler gets it: verified, and with its cause. If the queue declares
 * `Signals`, then under the cause `"signal"` a test of `wait.signal` narrows `wait.data`.
 */
export type QueueRunningWait<Payload = unknown, Data = unknown, Signals = unknown> = unknown extends Signals
  ? RunningFields<Payload, Data> & ByCause<Payload>
  : WithDeclared<RunningFields<Payload, Data>, Signals> &
      (DecidedWithData<Signals> | NotDecidedBySignal<Payload, Signals>);

// Without this line, a declaration file also exports the types that are not marked `export`.
export {};
