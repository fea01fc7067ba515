/** How many parks a session may have outstanding, unless `quotaPerSession` says otherwise. */
export declare const DEFAULT_DEFER_QUOTA_PER_SESSION = 16;

/** How many times one intent may be resumed, unless `maxResumeCycles` says otherwise. */
export declare const DEFAULT_MAX_RESUME_CYCLES = 3;

/** How long resume tokens and counters are kept: 14 days. A parked intent lasts its own `ttlSeconds`. */
export declare const DEFER_PENDING_TTL_GRACE_SECONDS: number;

/** What park needs of a Redis client. A node-redis client fits as it is. With no `get` either, a second park replaces the first. */
export interface ParkRedis {
  incr(key: string): Promise<number>;
  decr(key: string): Promise<number>;
  expire(key: string, seconds: number, mode?: "NX"): Promise<unknown>;
  set(key: string, value: string, options: { EX: number }): Promise<string | null>;
  /** Your own atomic quota check, used in place of `incr`. Gives the new count, or 0 to refuse. */
  evalIncrCheck?(counterKey: string, ttlSeconds: number, max: number): Promise<number>;
}

/** What resume needs of a Redis client. A node-redis client fits as it is. */
export interface DeferRedis {
  get(key: string): Promise<string | null>;
  /** Gives `"OK"`, or `null` if the key exists. */
  set(key: string, value: string, options: { NX: true; EX: number }): Promise<string | null>;
  del(key: string): Promise<unknown>;
  /** Without it there is no cycle cap. */
  incr?(key: string): Promise<number>;
  /** Without it a resume does not give the session its slot back. */
  decr?(key: string): Promise<number>;
  /** Without it cycle counters never expire. */
  expire?(key: string, seconds: number): Promise<unknown>;
}

/** The two methods that put an adapter on the atomic path. They are node-redis's. */
export interface ScriptRedis {
  evalSha(sha1: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

/** What {@link fromIoredis} needs of an ioredis client or cluster. */
export interface IoredisClient {
  get(key: string): Promise<string | null>;
  set(key: string, value: string, ex: "EX", seconds: number): Promise<string | null>;
  del(key: string): Promise<number>;
  incr(key: string): Promise<number>;
  decr(key: string): Promise<number>;
  expire(key: string, seconds: number): Promise<number>;
  evalsha(sha1: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>;
  eval(script: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>;
}

/**
 * Adapts an ioredis or iovalkey client or cluster, or Bun's client, atomic path included. One client always gives the
 * same adapter.
 *
 * @example
 * const redis = fromIoredis(new Redis(process.env.REDIS_URL));
 */
export declare function fromIoredis(client: IoredisClient): Required<DeferRedis> & ParkRedis & ScriptRedis;

/** A `Redis` of `@upstash/redis`, by two methods that tell it from other clients. */
export interface UpstashClient {
  pipeline(): unknown;
  evalsha(sha1: string, keys: string[], args: string[]): Promise<unknown>;
}

/**
 * Adapts an `@upstash/redis` client, atomic path included, whatever its `automaticDeserialization`. Each command is
 * one HTTP request. One client always gives the same adapter.
 *
 * @example
 * const redis = fromUpstash(Redis.fromEnv());
 */
export declare function fromUpstash(client: UpstashClient): Required<DeferRedis> & ParkRedis & ScriptRedis;

/** What {@link fromGlide} needs of a `GlideClient` or `GlideClusterClient`. */
export interface GlideCommandClient {
  customCommand(args: string[], options: { decoder: number }): Promise<unknown>;
}

/**
 * Adapts a Valkey GLIDE client or cluster client, atomic path included. One client always gives the same adapter.
 * Errors have Redis's own wording, with GLIDE's error as the `cause`.
 *
 * @example
 * const redis = fromGlide(await GlideClient.createClient({ addresses, requestTimeout: 5000 }));
 */
export declare function fromGlide(client: GlideCommandClient): Required<DeferRedis> & ParkRedis & ScriptRedis;

/**
 * What resume rejects with when its commit and the one retry both went unanswered. The intent may have been
 * taken, and its blob deleted: if a later resume finds none, this error holds the only copy.
 */
export interface ResumeOutcomeUnknownError<Envelope extends IntentEnvelope = IntentEnvelope> extends Error {
  readonly code: "ERR_RESUME_OUTCOME_UNKNOWN";
  /** What the client threw. */
  readonly cause: unknown;
  /** Not enumerable, so that loggers leave it out. */
  readonly parked: ParkedEnvelope<Envelope>;
}

/** What {@link decrementDeferCounter} needs of a Redis client. */
export interface CounterRedis {
  decr(key: string): Promise<number>;
}

/** A pino-style logger. It is never given a payload, and one that throws changes no outcome. */
export interface ParkLogger {
  warn?: (fields: Record<string, unknown>, message?: string) => void;
  info?: (fields: Record<string, unknown>, message?: string) => void;
}

/** The logger of a resume. */
export interface DeferLogger extends ParkLogger {
  debug?: (fields: Record<string, unknown>, message?: string) => void;
}

/**
 * An intent, in the kernel's form (`actor.principal`) or the flat one (`actorPrincipal`). It resumes under
 * `"strict"` only if it has `version`, `nonce`, `taint` and a principal.
 */
export interface IntentEnvelope {
  /** The kernel's hash, or that of {@link computeIntentHash}. */
  readonly intentHash: string;
  /** What the agent wants to do, such as `"order.ship"`. */
  readonly kind: string;
  readonly actor: {
    /** Names the parked intent's key, and the quota that it counts against. */
    readonly sessionId: string;
    readonly principal?: "llm" | "user" | "system";
    readonly role?: string | null;
  };
  /** Any JSON. A `Date` comes back as a string. */
  readonly payload: unknown;
  readonly version?: number;
  /** Tells this intent from others like it, and stays the same in a retry: two with the same hash are duplicates. */
  readonly nonce?: string;
  readonly taint?: "SYSTEM" | "TRUSTED" | "UNTRUSTED";
  readonly actorPrincipal?: "llm" | "user" | "system";
  /** Hashed when present, as are `origin` and `resourceRefs`. */
  readonly actorRole?: string | null;
  readonly origin?: unknown;
  readonly resourceRefs?: unknown;
}

/** The type of a value after `JSON.stringify` and `JSON.parse`: a `Date` becomes a string. */
export type AsJson<Value> = Value extends { toJSON(): infer Json }
  ? Json
  : Value extends string | number | boolean
    ? Value
    : Value extends readonly (infer Item)[]
      ? Item[] extends Value
        ? AsJson<Item>[]
        : { [At in keyof Value]: AsJson<Value[At]> }
      : Value extends object
        ? { [Key in keyof Value]: AsJson<Value[Key]> }
        : Value;

/** The arguments of {@link createEnvelope}. */
export interface CreateEnvelopeArgs<Payload = unknown, Kind extends string = string> {
  /** What the agent wants to do, such as `"refund.issue"`. */
  readonly kind: Kind;
  /** The conversation or customer. Quotas, `list` and `erase` go by it. */
  readonly sessionId: string | number;
  /** What a retry of this request also has, such as a tool call's id or an order's. Never a fresh random value. */
  readonly key: string | number;
  /** Any JSON. It must be the same in a retry, so leave the current time out. */
  readonly payload: Payload;
  /** Who proposed the action. Default `"llm"`. */
  readonly principal?: "llm" | "user" | "system";
  /** How far its input can be trusted. Default `"UNTRUSTED"`. */
  readonly taint?: "SYSTEM" | "TRUSTED" | "UNTRUSTED";
}

/** What {@link createEnvelope} gives: an intent in the kernel's form. */
export interface CreatedEnvelope<Payload = unknown, Kind extends string = string> {
  readonly version: 2;
  readonly kind: Kind;
  readonly payload: Payload;
  /** The `key`. */
  readonly nonce: string;
  readonly actor: { readonly principal: "llm" | "user" | "system"; readonly sessionId: string };
  readonly taint: "SYSTEM" | "TRUSTED" | "UNTRUSTED";
  readonly intentHash: string;
}

/**
 * Describes an action, for `parkDeferredIntent` or a queue's `park`. The same arguments give the same envelope, so a
 * retried request is a duplicate. Another payload is another action, even under the same key.
 *
 * @throws `TypeError` if the payload has a value that JSON does not keep, such as a `Map` or `NaN`.
 * @example
 * const envelope = createEnvelope({ kind: "refund.issue", sessionId, key: toolCallId, payload: { cents: 900 } });
 */
export declare function createEnvelope<Payload, Kind extends string = string>(
  args: CreateEnvelopeArgs<Payload, Kind>,
): CreatedEnvelope<AsJson<Payload>, Kind>;

/** The arguments of {@link parkDeferredIntent}. */
export interface ParkDeferredIntentArgs<Envelope extends IntentEnvelope = IntentEnvelope> {
  /** Stored as JSON: at most 32 MiB, and 3,000 levels deep with the blob around it. */
  readonly envelope: Envelope;
  /** The name that a resume must give, such as `"payment.confirmed"`. */
  readonly signal: string;
  /** How long the intent waits before Redis drops it. A fraction is rounded up. */
  readonly ttlSeconds: number;
  /** A node-redis client or cluster, what `fromIoredis`, `fromUpstash` or `fromGlide` gives, or your own adapter. */
  readonly redis: ParkRedis;
  /** Makes the Redis key of a raw one, as in ``(raw) => `prod:${raw}` ``. */
  readonly rk: (raw: string) => string;
  /** How many parks the session may have outstanding. Default 16; 0 refuses all. */
  readonly quotaPerSession?: number;
  /** Discards the session's newest intent, which is otherwise kept until it expires. */
  readonly replace?: boolean;
  readonly log?: ParkLogger;
  /**
   * Left out, the call is atomic wherever the client can run scripts. `false` sends only plain commands. `true`
   * rejects with `ERR_ATOMIC_UNAVAILABLE` rather than fall back to them.
   */
  readonly atomic?: boolean;
  /** Secrets of 32 bytes or more. The first seals the blob, so that write access to Redis cannot forge one. */
  readonly sealKeys?: readonly (string | Uint8Array)[];
  /**
   * Gives the envelope to store, such as a redacted or encrypted copy. It is called once, synchronously, before any
   * write. A copy with a changed payload no longer verifies, unless it has a new `intentHash`. The Redis keys and the
   * logged `intentHash` still come from the envelope that was passed.
   */
  // A method's type, so that the arguments for a narrower envelope still count as `ParkDeferredIntentArgs`.
  readonly transformEnvelopeBeforePark?: { transform(envelope: Envelope): IntentEnvelope }["transform"];
}

/** `count` is the session's outstanding parks, this one included. `observed` is what it would have been. */
export type ParkDeferredIntentResult =
  | { readonly parked: true; readonly count: number }
  | { readonly parked: false; readonly reason: "quota_exceeded"; readonly observed: number; readonly limit: number };

/** A parked intent as it is stored. */
export interface ParkedEnvelope<Envelope extends IntentEnvelope = IntentEnvelope> {
  readonly envelope: Envelope;
  readonly signal: string;
  /** An ISO time. */
  readonly parkedAt: string;
}

/** The arguments of {@link resumeDeferredIntent}. */
export interface ResumeDeferredIntentArgs {
  /** The envelope's `actor.sessionId`. */
  readonly sessionId: string;
  /** The signal that has come. An intent that waits for another stays parked. */
  readonly signal: string;
  /** Takes only this intent, so that a repeated webhook cannot resume the next. Default: the newest that waits for `signal`. */
  readonly intentHash?: string;
  /** A node-redis client or cluster, what `fromIoredis`, `fromUpstash` or `fromGlide` gives, or your own adapter. */
  readonly redis: DeferRedis;
  /** The `rk` that parked the intent. */
  readonly rk: (raw: string) => string;
  readonly log?: DeferLogger;
  /** How many times one intent may be resumed, on any signals. Default 3; 0 for no cap. */
  readonly maxResumeCycles?: number;
  /**
   * `"strict"`, the default, refuses a blob that fails its hash or lacks the fields to check it. `"warn"` logs the
   * second kind and goes on. `"off"` checks nothing.
   */
  readonly verifyHash?: "strict" | "warn" | "off";
  /**
   * Left out, the call is atomic wherever the client can run scripts. `false` sends only plain commands. `true`
   * rejects with `ERR_ATOMIC_UNAVAILABLE` rather than fall back to them.
   */
  readonly atomic?: boolean;
  /** The blob must be sealed by one of these. Under `"warn"`, one with no seal is logged and resumes. */
  readonly sealKeys?: readonly (string | Uint8Array)[];
}

/** Act on the intent only if `resumed` is true. A refusal deletes nothing. */
export interface DeferResumeResult<Envelope extends IntentEnvelope = IntentEnvelope> {
  readonly resumed: boolean;
  /**
   * Why not: `no_parked_envelope`, `malformed_envelope`, `signal_mismatch`, `park_blob_tampered`,
   * `park_blob_unverifiable`, `cycle_cap_exceeded` or `duplicate_resume_suppressed`.
   */
  readonly reason?: string;
  /** Present once an intent that waits for this signal was found. */
  readonly intentHash?: string;
  /** Present when `resumed` is true. */
  readonly parked?: ParkedEnvelope<Envelope>;
}

/** The verdict of {@link verifyParkedEnvelopeHash}. `null` means that the envelope cannot be checked. */
export type ParkVerificationResult =
  | { readonly verified: true }
  | { readonly verified: false; readonly reason: "tampered"; readonly derived: string; readonly stored: string }
  | { readonly verified: null; readonly reason: "missing_fields" };

/**
 * Stores an intent until its signal comes. The session's earlier intents are kept.
 *
 * @example
 * await parkDeferredIntent({ envelope, signal: "payment.confirmed", ttlSeconds: 900, redis, rk });
 */
export declare function parkDeferredIntent<Envelope extends IntentEnvelope = IntentEnvelope>(
  args: ParkDeferredIntentArgs<Envelope>,
): Promise<ParkDeferredIntentResult>;

/**
 * Takes one of the session's parked intents. However often the signal is delivered, one call at most gets it.
 * To get the envelope back with the type that it was parked with, name it: `resumeDeferredIntent<Shipment>(args)`.
 * Nothing checks that type at run time.
 *
 * @example
 * const { resumed, parked } = await resumeDeferredIntent({ sessionId, signal: "payment.confirmed", redis, rk });
 */
export declare function resumeDeferredIntent<Envelope extends IntentEnvelope = IntentEnvelope>(
  args: ResumeDeferredIntentArgs,
): Promise<DeferResumeResult<Envelope>>;
// No call picks this overload. It lets a wrapper or a mock that is not generic be a `typeof resumeDeferredIntent`.
export declare function resumeDeferredIntent<_Envelope extends IntentEnvelope = IntentEnvelope>(
  args: ResumeDeferredIntentArgs,
): Promise<DeferResumeResult>;

/** Gives a slot of the session's quota back, as after a cancellation or an expiry. A failing `decr` is ignored. */
export declare function decrementDeferCounter(
  redis: CounterRedis,
  rk: (raw: string) => string,
  sessionId: string,
): Promise<void>;

/** The raw key of the session's parked intent: `defer:pending:<sessionId>`. */
export declare function deferParkKey(sessionId: string): string;

/** The raw key of the session's quota counter: `defer:count:<sessionId>`. */
export declare function deferCounterKey(sessionId: string): string;

/** The hash in the key of a resume token, `defer:resumed:<hash>`. */
export declare function deferResumeHash(intentHash: string, signal: string): string;

/** Checks a parked envelope against its `intentHash`, as resume does. */
export declare function verifyParkedEnvelopeHash(parked: ParkedEnvelope): ParkVerificationResult;

/**
 * The hash that resume will derive for an envelope in either form.
 *
 * @throws `TypeError` if it lacks `version`, `kind`, `nonce`, `taint`, the session id or the principal.
 * @example
 * const envelope = { ...intent, intentHash: computeIntentHash(intent) };
 */
export declare function computeIntentHash(
  envelope: Omit<IntentEnvelope, "intentHash"> & { readonly intentHash?: string },
): string;

/** What an executor does with an unbound envelope: refuse it, log it, or not check. Your code applies it. */
export type ResourceBindingPolicy = "strict" | "warn" | "off";

/** `"strict"`: an executor refuses an envelope that is not bound. */
export declare const DEFAULT_RESOURCE_BINDING_POLICY: ResourceBindingPolicy;

/** The verdict of {@link verifyResourceBinding}. `derived` is `""` if the envelope cannot be hashed. */
export type ResourceBindingResult =
  { readonly bound: true } | { readonly bound: false; readonly derived: string; readonly stored: string };

/**
 * Checks that a kernel-form envelope still has the content that its `intentHash` covers, the whole `actor` included.
 * It compares in constant time, and never throws.
 *
 * @example
 * if (!verifyResourceBinding(envelope).bound) throw new Error("the intent changed after it was decided");
 */
export declare function verifyResourceBinding(envelope: IntentEnvelope): ResourceBindingResult;

/** What {@link deadlinePromise} and {@link withDeadline} give when time is up. */
export declare const DEADLINE_HIT: unique symbol;

/** Resolves when the signal aborts, or at once if it has. It never rejects, and keeps no process alive. */
export declare function deadlinePromise(signal: AbortSignal): Promise<typeof DEADLINE_HIT>;

/**
 * Yields the source's items until the deadline, then yields `DEADLINE_HIT` once and ends, even if the source is stuck.
 * On a deadline or an early exit it calls the source's `return()`, and does not wait for it.
 *
 * @param deadline An `AbortSignal`, or milliseconds from this call.
 * @example
 * for await (const chunk of withDeadline(stream, 30_000)) if (chunk !== DEADLINE_HIT) send(chunk);
 */
export declare function withDeadline<T>(
  source: AsyncIterable<T>,
  deadline: AbortSignal | number,
): AsyncGenerator<T | typeof DEADLINE_HIT, void, undefined>;

/** The store of {@link createMemoryRedis}. */
export interface MemoryRedis extends DeferRedis, ParkRedis {
  set(key: string, value: string, options?: { NX?: boolean; EX?: number }): Promise<string | null>;
  del(key: string): Promise<number>;
  incr(key: string): Promise<number>;
  decr(key: string): Promise<number>;
  expire(key: string, seconds: number, mode?: "NX"): Promise<number>;
}

/**
 * What {@link createMemoryRedis} gives: a store that also runs this package's scripts, and so holds waits.
 * `evalSha`, `eval` and `sendCommand` are not enumerable, so `{ ...store }` leaves them out.
 */
export interface MemoryStore extends MemoryRedis, ScriptRedis {
  /** Runs one of the few commands that the store knows, such as `["KEYS", "*"]`. Any other rejects. */
  sendCommand(words: readonly string[]): Promise<unknown>;
}

/**
 * An in-process stand-in for Redis, for demos and tests. It is gone when the process ends. Its clock is `Date.now()`,
 * so fake timers move it. Park and resume take the portable path on it, unless `atomic` is `true`.
 *
 * @example
 * const waits = createWaits({ redis: createMemoryRedis() });
 */
export declare function createMemoryRedis(): MemoryStore;
