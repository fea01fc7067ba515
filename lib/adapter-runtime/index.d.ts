/** Anything that survives `JSON.stringify` and `JSON.parse` unchanged. */
export type JsonValue = null | boolean | number | string | JsonValue[] | { [key: string]: JsonValue };

/** Free-form details of a run, a call, a fixture or a manifest. */
export type Metadata = Record<string, JsonValue>;

/** How far an adapter, or one of its primitives, supports replay: from fully to not at all. */
export type AdapterSupportLevel = "native_full" | "managed_replay" | "observability_only" | "unsupported";

/** What an adapter can do to a call. Only the first two keep the real tool from running and still give a result. */
export type InterceptionMode =
  "native_replace" | "proxy_replace" | "post_result_replace" | "block_only" | "observe_only";

/** What a tool does to the world. Treat `unknown` as dangerous. */
export type SideEffectClass = "none" | "read" | "write" | "external_mutation" | "unknown";

/** How an adapter supports one primitive. {@link primitive} builds it. */
export interface PrimitiveCapability {
  status: AdapterSupportLevel;
  mode: InterceptionMode;
  notes: string;
  /** What the user must set up for it to work. */
  requirements?: string[];
}

/** What an adapter declares about itself. */
export interface AdapterCapabilityManifest {
  adapterId: string;
  displayName: string;
  status: AdapterSupportLevel;
  primitives: Record<string, PrimitiveCapability>;
  warnings: string[];
  metadata?: Metadata;
}

/** A tool call, as a gateway is asked about it. */
export interface RuntimeToolCall {
  runtime: string;
  /** The key of its run in the {@link RuntimeRunRegistry}. */
  runKey: string;
  toolName: string;
  toolCallId?: string;
  args: JsonValue;
  sideEffectClass: SideEffectClass;
  metadata?: Metadata;
}

/** A recorded or authored output of a tool. */
export interface ToolFixture {
  id: string;
  createdAt: string;
  recordVersion: number;
  projectId: string;
  replayId?: string;
  branchId?: string;
  toolName: string;
  /** Which calls it answers. The gateway gives it its meaning. */
  matcher: JsonValue;
  outputArtifactId?: string;
  outputHash?: string;
  schemaVersion?: string;
  implementationVersion?: string;
  sideEffectClass: SideEffectClass;
  provenance: "recorded" | "analyst_fixture" | "ai_fixture" | "simulator" | "live_readonly" | "live_explicit";
  author?: string;
  metadata: Metadata;
}

/** A gateway's answer: run the tool, stop it, stop it until a fixture exists, or use `output` in its place. */
export type RuntimeFixtureDecision =
  | { action: "allow" }
  | { action: "block"; reason: string }
  | { action: "require_fixture"; reason: string }
  | { action: "inject"; fixture: ToolFixture; output: JsonValue };

/** Decides what becomes of each tool call. */
export interface RuntimeFixtureGateway {
  resolveToolCall(call: RuntimeToolCall): RuntimeFixtureDecision | Promise<RuntimeFixtureDecision>;
}

/** A run, as the client's `createRun` gives it. */
export interface Run {
  id: string;
  createdAt: string;
  recordVersion: number;
  projectId: string;
  agentId?: string;
  name?: string;
  status: "running" | "ok" | "error" | "cancelled";
  startedAt: string;
  endedAt?: string;
  metadata: Metadata;
}

/** Names a run, and describes it in case it must be created. */
export interface RuntimeRunInput {
  /** The runtime's own name for the conversation, such as a thread id. */
  key: string;
  framework: string;
  /** Default `<framework>:<key>`. */
  name?: string;
  /** Laid over `{ runtimeKey, framework }`. */
  metadata?: Metadata;
}

/** What the registry needs of the isplay SDK's client. */
export interface RuntimeRunClient {
  readonly projectId: string;
  readonly api: {
    createRun(input: { projectId: string; name: string; metadata: Metadata }): Run | PromiseLike<Run>;
    patchRun(id: string, patch: { status: "ok" | "error" | "cancelled"; endedAt: string; metadata: Metadata }): unknown;
  };
  /** Calls `fn` in the run's context, and gives what it gives. */
  withRunContext(context: { runId: string; projectId: string }, fn: () => Promise<unknown>): unknown;
}

/**
 * Keeps one run for each key, however hooks interleave. A call rejects with what the client or `fn` threw.
 *
 * @example
 * await runs.capture({ key: threadId, framework: "codex" }, () => client.recordEvent(name, payload));
 */
export declare class RuntimeRunRegistry {
  constructor(client: RuntimeRunClient);
  /** The key's run. One is created if there is none, or if it has ended or is being finished. */
  ensure(input: RuntimeRunInput): Promise<Run>;
  /** Runs `fn` in the context of the key's run, and gives what it gives. */
  capture<T>(input: RuntimeRunInput, fn: (run: Run) => T | PromiseLike<T>): Promise<T>;
  /** Ends the key's run and forgets the key. An unknown key does nothing. After a failure, call it again. */
  finish(key: string, status: "ok" | "error" | "cancelled", metadata?: Metadata): Promise<void>;
}

/** Builds an entry of a manifest's `primitives`. `requirements` defaults to none. */
export declare function primitive(
  status: AdapterSupportLevel,
  mode: InterceptionMode,
  notes: string,
  requirements?: string[],
): PrimitiveCapability;

/** A primitive that is `unsupported` and `observe_only`. */
export declare function unsupportedPrimitive(notes: string): PrimitiveCapability;

/** Whether every primitive is `native_full`. It is true of a manifest with none. */
export declare function supportsNativeReplay(manifest: AdapterCapabilityManifest): boolean;

/** The gateway that allows every call, synchronously. */
export declare const allowAllFixtures: RuntimeFixtureGateway;

/** Whether the decision has an `output` to use in the tool's place. */
export declare function isInjection(
  decision: RuntimeFixtureDecision,
): decision is Extract<RuntimeFixtureDecision, { action: "inject" }>;

/**
 * Guesses a tool's class from its name, taking the most dangerous that fits. Use it only for tools that you cannot
 * classify yourself.
 *
 * @example
 * sideEffectFromToolName("search_and_delete"); // "external_mutation"
 */
export declare function sideEffectFromToolName(name: string): SideEffectClass;

/**
 * Turns anything into JSON of bounded size, and never throws. An array, `Set` or `Map` keeps its first 500 items.
 * Any other cut leaves a marker such as `[TRUNCATED]`.
 *
 * - `undefined`, a function, a symbol, `NaN`, an infinity and an invalid `Date` become `null`, and `-0` becomes `0`.
 * - A `bigint` becomes a string of digits, a `Date` its ISO string, and an `Error` `{ name, message, stack }`.
 * - A `Buffer` becomes `{ type: "Buffer", encoding: "base64", byteLength, data }`.
 * - A `Set` becomes an array, and a `Map` an object keyed by `String(key)`.
 * - Another object gives what its `toJSON` returns, or else its own enumerable string keys, including `__proto__`.
 * - An object inside itself becomes `"[CIRCULAR]"`, and a getter, `toJSON` or proxy that throws `"[UNREADABLE]"`.
 */
export declare function toJsonValue(value: unknown): JsonValue;

/** The value if it is an object other than an array, or else `{}`. */
export declare function objectRecord(value: unknown): Record<string, unknown>;

/** The value if it is a string. */
export declare function textOf(value: unknown): string | undefined;

/** The first value that is a string and not empty. */
export declare function firstString(...values: unknown[]): string | undefined;
