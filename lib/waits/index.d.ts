// The types of the `/waits` entry. Its values are declared here, and its other types in `types/`.
import type { AgentRuns, AgentRunsOptions } from "./types/agents.js";
import type { WaitsOptions } from "./types/options.js";
import type { WaitQueue } from "./types/queue.js";

export * from "./types/agents.js";
export * from "./types/approvals.js";
export * from "./types/calls.js";
export * from "./types/conditions.js";
export * from "./types/history.js";
export * from "./types/options.js";
export * from "./types/queue.js";
export * from "./types/wait.js";
export * from "./types/worker.js";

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

/** Makes each tool call of an agent that needs approval a wait, and resumes the agent with the answers. */
export declare function createAgentRuns<Input, State, Message>(
  options: AgentRunsOptions<Input, State, Message>,
): AgentRuns<Input, Message>;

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
 * waits.work(confirm, { onTimeout: release });
 */
export declare function createWaits<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown>(
  options: WaitsOptions,
): WaitQueue<Payload, Data, Result, Signals>;
