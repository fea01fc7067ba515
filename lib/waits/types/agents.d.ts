// Agents whose tool calls need approval, whichever SDK runs them.
import type { ApprovalPolicy } from "./approvals.js";
import type { WaitQueue } from "./queue.js";
import type { Wait } from "./wait.js";
import type { DrainOptions, DrainResult, WaitWorker, WorkOptions } from "./worker.js";

/** What an approver is shown: the payload of a call's wait. An `editable` path begins with `input`, as in `"input.cents"`. */
export interface AgentPayload {
  readonly tool: string;
  /** JSON. */
  readonly input: unknown;
}

/** A tool call that needs approval. */
export interface AgentCall extends AgentPayload {
  /** Calls of one pause that share an id are refused. */
  readonly id: string;
  /** Refuses the call with this note, and asks nobody. It is for input that cannot be read or shown. */
  readonly refusal?: string;
}

/** A call with its answer. `input` is as it was approved. `note` tells the model why it was refused, or what was edited. */
export interface AgentDecision extends AgentCall {
  readonly approved: boolean;
  readonly note?: string;
}

export interface AgentReply<Message = unknown> {
  readonly text: string;
  /** What the run added to the conversation. It is left out of a wait's result if the two are over 4 MiB. */
  readonly messages?: Message[];
}

/** The agent has replied, or has paused in `state`, which is JSON, until `calls` are decided. */
export type AgentTurn<State = unknown, Message = unknown> =
  AgentReply<Message> | { readonly state: State; readonly calls: readonly AgentCall[] };

export type AgentStep<Message = unknown> = AgentReply<Message> | { readonly waitId: string };

export interface AgentRun {
  /** It is the same when a step is repeated. With a call's id, it makes the call's idempotency key. */
  readonly id: string;
  readonly sessionId: string;
  readonly abortSignal?: AbortSignal;
}

/** Joins one SDK to {@link createAgentRuns}. */
export interface Agent<Input = unknown, State = unknown, Message = unknown> {
  start(input: Input, run: AgentRun): Promise<AgentTurn<State, Message>>;
  /** Runs the approved calls, and goes on. If one of them throws, so must this: it is then repeated with the same arguments. */
  resume(state: State, decisions: readonly AgentDecision[], run: AgentRun): Promise<AgentTurn<State, Message>>;
}

export interface AgentRunsOptions<Input, State, Message> {
  /** A queue for these runs alone. */
  readonly waits: WaitQueue<any, any, any>;
  readonly agent: Agent<Input, State, Message>;
  /** Who must approve this call. The person who is chatting is its requester. */
  approval(
    this: void,
    call: AgentCall,
    chat: { sessionId: string; requestedBy: string },
  ): ApprovalPolicy | PromiseLike<ApprovalPolicy>;
  /** How long each call waits for its answers. */
  readonly timeoutMs: number;
}

export interface AgentRuns<Input = unknown, Message = unknown> {
  /**
   * Runs the agent until it replies or needs approval. `key` is the id of the chat's request, and `input` is JSON. Once the
   * run has paused, a retry gives the same `waitId`, and other input or another requester rejects with `ERR_KEY_CONFLICT`.
   * Both last as long as the queue keeps that wait. A key must not begin with `agent.after:`.
   */
  start(args: { sessionId: string; key: string; requestedBy: string; input: Input }): Promise<AgentStep<Message>>;
  /** Follows the run through its pauses for up to `timeoutMs`, and gives its last wait. If that is `done`, its result is the reply. */
  outcome(
    waitId: string,
    options: { timeoutMs: number },
  ): Promise<Wait<AgentPayload, unknown, AgentReply<Message>> | null>;
  /** Starts a worker that resumes the runs, whether a call was approved, refused or never answered. */
  work(options?: Omit<WorkOptions<AgentPayload>, "onTimeout" | "onVeto">): WaitWorker;
  drain(options?: Omit<DrainOptions<AgentPayload>, "onTimeout" | "onVeto">): Promise<DrainResult>;
}
