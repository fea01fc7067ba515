// Joins the Agents SDK's interruptions to a queue of waits. Copy this file: docs/agents.md explains it.
import { createEnvelope } from "@adjudicate/runtime";
import type { QueueContext, QueueRunningWait, Wait, WaitQueue } from "@adjudicate/runtime/waits";
import { RunContext, RunState, type Agent, type AgentInputItem, type Runner } from "@openai/agents";

type Call = { tool: string; input: unknown; signal: string; correlationId: string };
type Paused = { sessionId: string; state: string; calls: Call[] };
type Answer = { approved?: boolean; comment?: string };
type Step = { waitId: string } | { text: string; history: AgentInputItem[] };
type Input = string | AgentInputItem[] | RunState<Context, Agent<Context>>;
/** A tool's idempotency key is `${runId}:${callId}`. */
export type Context = { sessionId: string; runId: string };

export interface Options {
  waits: WaitQueue<null, Answer, Step>;
  timeoutMs: number;
  runner: Runner;
  /** A tool that pays needs `errorFunction: null`, so that the handler repeats a failed call, and not the model. */
  agent: Agent<Context>;
  /** Asks someone to signal an `Answer` to the call's address, with this `waitId`. A retry asks again. */
  ask(waitId: string, call: Call): Promise<unknown>;
}

export function createApprovals({ waits, timeoutMs, runner, agent, ask }: Options) {
  /** Runs the agent until it replies or needs approval. `key` must be the same in a retry. */
  async function start(sessionId: string, key: string, input: Input, signal?: AbortSignal): Promise<Step> {
    // A model answers differently each time, so none of its output is hashed, and a retry finds the first pause.
    const envelope = createEnvelope({ kind: "agent.approval", sessionId, key, payload: null });
    const address = (at: number) => ({ signal: "tool.answered", correlationId: `${envelope.intentHash}:${at}` });
    let wait: Wait | undefined = (await waits.list(address(0)).next()).value;
    if (!wait) {
      const result = await runner.run(agent, input, { context: { sessionId, runId: envelope.intentHash }, signal });
      const calls = result.interruptions.map((item, at) => ({
        tool: item.name,
        input: JSON.parse(item.arguments ?? "null"),
        ...address(at),
      }));
      if (calls.length === 0) return { text: result.finalOutput ?? "", history: result.history };
      const meta = { sessionId, state: result.state.toString(), calls };
      const on = calls.map((_, at) => address(at));
      const parked = await waits.park({ envelope, meta, on, need: "all", timeoutMs });
      if (!parked.parked) throw new Error(parked.reason);
      wait = (await waits.get(parked.id))!;
    }
    if (wait.status === "waiting") for (const call of (wait.meta as Paused).calls) await ask(wait.id, call);
    return { waitId: wait.id };
  }

  /** The queue's handler. It runs when every call has its answer, and approves only those with `approved: true`. */
  async function resume(wait: QueueRunningWait<null, Answer>, { abortSignal }: QueueContext, ifUnanswered?: string) {
    const { sessionId, state: saved, calls } = wait.meta as Paused;
    const state = await RunState.fromStringWithContext(agent, saved, new RunContext({ sessionId, runId: wait.id }));
    // The SDK drops an interruption that it cannot read, and the next would then get that one's answer.
    if (state.getInterruptions().length !== calls.length) throw new Error("the saved run has lost a tool call");
    for (const [at, item] of state.getInterruptions().entries()) {
      const answer = wait.signals.find((signal) => signal.correlationId === calls[at].correlationId);
      if (answer?.data?.approved === true) state.approve(item);
      else state.reject(item, { message: answer ? answer.data?.comment || undefined : ifUnanswered });
    }
    return start(sessionId, wait.id, state, abortSignal);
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
