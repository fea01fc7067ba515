// Joins the Agents SDK's interruptions to `createAgentRuns`. Copy this file: docs/agents.md explains it.
import type { Agent, AgentCall, AgentDecision, AgentRun } from "@adjudicate/runtime/waits";
import * as sdk from "@openai/agents";

/** A tool's idempotency key is `${context.id}:${callId}`. */
export type Context = AgentRun & { fail(error: unknown): void };
type Input = string | sdk.AgentInputItem[];

/** The `errorFunction` of each tool that needs approval. `null` is not enough, since `agent.asTool` catches errors. */
export function failRun({ context }: sdk.RunContext<any>, error: unknown) {
  if (Object(error).name !== "InvalidToolInputError") context.fail(error);
  return String(error);
}

function callOf({ name: tool = "", rawItem }: sdk.RunToolApprovalItem): AgentCall {
  const raw: Record<string, any> = rawItem;
  const [id, action] = [raw.callId ?? raw.providerData?.id ?? raw.id, raw.actions ?? raw.action ?? raw.operation];
  try {
    return { id, tool, input: action ?? JSON.parse(raw.arguments ?? raw.providerData.arguments) };
  } catch {
    return { id, tool, input: null, refusal: "The call's input is not valid JSON." };
  }
}

/** The SDK cannot edit a call, so this edits the saved run, and those of `agent.asTool` inside it. */
function edit(saved: object, edits: AgentDecision[]): string {
  return JSON.stringify(saved, (key, value) => {
    const call = value?.type === "function_call" && edits.find(({ id }) => id === value.callId);
    if (call) return { ...value, arguments: JSON.stringify(call.input) };
    if (key !== "pendingAgentToolRuns") return value;
    return Object.fromEntries(Object.keys(value).map((at) => [at, edit(JSON.parse(value[at]), edits)]));
  });
}

export function openAiAgent(agent: sdk.Agent<Context>, config: Partial<sdk.RunConfig>): Agent<Input, object> {
  async function turn(input: Input | sdk.RunState<Context, typeof agent>, run: AgentRun, paused: string[] = []) {
    const [runner, failure] = [new sdk.Runner(config), new AbortController()];
    const signal = AbortSignal.any([failure.signal, run.abortSignal ?? failure.signal]);
    const context: Context = { ...run, fail: (error) => failure.abort(error) };
    if (input instanceof sdk.RunState) input._context.context = context;
    // The model inside a resumed `agent.asTool` may fail after its tool has paid.
    runner.on("agent_tool_end", (_context, _agent, { name }, output, { toolCall }: any) => {
      const isResumed = paused.some((key) => key.endsWith(`:${toolCall.callId}`));
      if (isResumed && output.startsWith("An error occurred while running")) context.fail(new Error(`${name} failed`));
    });
    const result = await runner.run(agent, input, { context, signal }).finally(() => signal.throwIfAborted());
    if (result.interruptions.length === 0) return { text: result.finalOutput ?? "", messages: result.output };
    return { state: JSON.parse(result.state.toString()), calls: result.interruptions.map(callOf) };
  }
  return {
    start: turn,
    async resume(saved: any, decisions, run) {
      const edits = decisions.filter(({ approved, note }) => approved && note);
      const state = await sdk.RunState.fromString<Context, typeof agent>(agent, edit(saved, edits));
      for (const item of state.getInterruptions()) {
        const { approved, note } = decisions.find(({ id }) => id === callOf(item).id)!;
        if (approved && (!note || item.rawItem.type === "function_call")) state.approve(item);
        else state.reject(item, { message: approved ? `Not run. ${note}` : note });
      }
      // The SDK hides why unreadable input was refused. It takes no new input where a tool's output may be the reply.
      const notes = [...edits, ...decisions.filter(({ refusal }) => refusal)];
      if (state.currentAgent.toolUseBehavior === "run_llm_again")
        for (const { id, note } of notes) state.addInput([sdk.system(`${id}: ${note}`)]);
      return turn(state, run, Object.keys(saved.pendingAgentToolRuns));
    },
  };
}
