// Joins the AI SDK's tool approvals to a queue of waits. Copy this file: docs/agents.md explains it.
import { createEnvelope } from "@adjudicate/runtime";
import type { QueueContext, QueueRunningWait, Wait, WaitQueue } from "@adjudicate/runtime/waits";
import type { ContentPart, ModelMessage } from "ai";

type Call = { id: string; tool: string; input: unknown; signal: string; correlationId: string };
type Paused = { sessionId: string; messages: ModelMessage[]; calls: Call[] };
type Answer = { approved?: boolean; comment?: string };
type Step = { waitId: string } | { text: string; messages: ModelMessage[] };
type Generated = { text: string; content: ContentPart<any>[]; added: ModelMessage[] };

export interface Options {
  waits: WaitQueue<null, Answer, Step>;
  timeoutMs: number;
  /** Calls `generateText`. A tool's idempotency key is `${runId}:${toolCallId}`. */
  generate(messages: ModelMessage[], run: { runId: string; abortSignal?: AbortSignal }): Promise<Generated>;
  /** Asks someone to signal an `Answer` to the call's address, with this `waitId`. A retry asks again. */
  ask(waitId: string, call: Call): Promise<unknown>;
}

export function createApprovals({ waits, timeoutMs, generate, ask }: Options) {
  /** Runs the agent until it replies or needs approval. `key` must be the same in a retry. */
  async function start(sessionId: string, key: string, input: ModelMessage[], signal?: AbortSignal): Promise<Step> {
    // A model answers differently each time, so none of its output is hashed, and a retry finds the first pause.
    const envelope = createEnvelope({ kind: "agent.approval", sessionId, key, payload: null });
    const address = (at: number) => ({ signal: "tool.answered", correlationId: `${envelope.intentHash}:${at}` });
    let wait: Wait | undefined = (await waits.list(address(0)).next()).value;
    if (!wait) {
      const { text, content, added } = await generate(input, { runId: envelope.intentHash, abortSignal: signal });
      // An approved tool that threw may have paid. The handler must repeat it with its key, and the model must not.
      for (const part of added[0]?.role === "tool" ? added[0].content : [])
        if ("output" in part && (part.output.type === "error-text" || part.output.type === "error-json"))
          throw new Error(String(part.output.value));
      const messages = [...input, ...added];
      const calls = content
        .filter((part) => part.type === "tool-approval-request")
        .filter((request) => !("isAutomatic" in request && request.isAutomatic))
        .map(({ approvalId: id, toolCall: { toolName: tool, input } }, at) => ({ id, tool, input, ...address(at) }));
      if (calls.length === 0) return { text, messages };
      const on = calls.map((_, at) => address(at));
      const parked = await waits.park({ envelope, meta: { sessionId, messages, calls }, on, need: "all", timeoutMs });
      if (!parked.parked) throw new Error(parked.reason);
      wait = (await waits.get(parked.id))!;
    }
    if (wait.status === "waiting") for (const call of (wait.meta as Paused).calls) await ask(wait.id, call);
    return { waitId: wait.id };
  }

  /** The queue's handler. It runs when every call has its answer, and approves only those with `approved: true`. */
  function resume(wait: QueueRunningWait<null, Answer>, { abortSignal }: QueueContext, ifUnanswered?: string) {
    const { sessionId, messages, calls } = wait.meta as Paused;
    const content = calls.map(({ id: approvalId, correlationId }) => {
      const answer = wait.signals.find((signal) => signal.correlationId === correlationId);
      const reason = answer ? answer.data?.comment || undefined : ifUnanswered;
      return { type: "tool-approval-response", approvalId, approved: answer?.data?.approved === true, reason } as const;
    });
    return start(sessionId, wait.id, [...messages, { role: "tool", content }], abortSignal);
  }

  /** At the deadline the run goes on with the answers that came, and the other calls are refused. */
  const onTimeout = (wait: QueueRunningWait<null, Answer>, context: QueueContext) =>
    resume(wait, context, "Nobody answered in time.");

  /** Follows a run through its pauses up to `until`, in epoch milliseconds, and gives its last wait. */
  async function outcome(waitId: string, until: number): Promise<Wait<null, Answer, Step> | null> {
    const wait = await waits.outcome(waitId, { timeoutMs: Math.max(0, until - Date.now()) });
    return wait?.result && "waitId" in wait.result ? outcome(wait.result.waitId, until) : wait;
  }

  return { start, resume, onTimeout, outcome };
}
