// Joins the AI SDK's tool approvals to `createAgentRuns`. Copy this file: docs/agents.md explains it.
import type { Agent, AgentDecision, AgentRun } from "@adjudicate/runtime/waits";
import { asSchema, generateText, type ModelMessage } from "ai";

type Settings = Omit<Parameters<typeof generateText>[0], "prompt" | "messages">;
type State = { chat: ModelMessage[]; added: ModelMessage[] };
const toJson = (value: unknown) => JSON.parse(JSON.stringify(value));

/** The approvals that the model's last turn awaits, each with its call. */
function requestsOf(messages: ModelMessage[]) {
  const parts = (messages.filter(({ role }) => role === "assistant").at(-1)?.content ?? []) as any[];
  const calls = new Map(parts.filter(({ type }) => type === "tool-call").map((call) => [call.toolCallId, call]));
  const requests = parts.filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
  return requests.map((request) => ({ ...request, call: calls.get(request.toolCallId) }));
}

/** `settings` gives the options of `generateText`. A tool's idempotency key is `${run.id}:${toolCallId}`. */
export function aiSdkAgent(settings: (run: AgentRun) => Settings): Agent<ModelMessage[], State, ModelMessage> {
  async function generate({ chat, added }: State, run: AgentRun) {
    const result = await generateText({ abortSignal: run.abortSignal, ...settings(run), messages: chat.concat(added) });
    const fresh: ModelMessage[] = Object(result).responseMessages ?? result.response.messages;
    const calls = requestsOf(fresh).map(({ call, inputSchemaInput = call.input }) => {
      // What the model wrote is shown and stored, since a schema's transforms may give a Date or a Map.
      call.input = inputSchemaInput;
      return { id: call.toolCallId, tool: call.toolName, input: call.input };
    });
    added = added.concat(toJson(fresh));
    return calls.length > 0 ? { state: { chat, added }, calls } : { text: result.text, messages: added };
  }

  /** The SDK would hand a tool's error to the model, which would try again under a new key. So the tool runs here. */
  async function execute({ id: toolCallId, note, ...call }: AgentDecision, messages: ModelMessage[], run: AgentRun) {
    if (!call.approved) return { type: "execution-denied", reason: note };
    const tool: any = settings(run).tools?.[call.tool];
    const input = (await asSchema(tool.inputSchema).validate?.(call.input)) ?? { success: true, value: call.input };
    if (!input.success) return { type: "error-text", value: `${note ?? ""} The tool did not run: ${input.error}` };
    let output = (await tool.execute(input.value, { toolCallId, messages, abortSignal: run.abortSignal })) ?? null;
    if (output?.[Symbol.asyncIterator]) for await (const latest of output) output = latest;
    const told = await tool.toModelOutput?.({ toolCallId, input: input.value, output });
    const { type, value } = toJson(told ?? { type: typeof output === "string" ? "text" : "json", value: output });
    if (!note) return { type, value };
    if (type === "content") return { type, value: [...value, { type: "text", text: note }] };
    return { type: "text", value: `${typeof value === "string" ? value : JSON.stringify(value)} ${note}` };
  }

  async function resume({ chat, added }: State, decisions: readonly AgentDecision[], run: AgentRun) {
    const content: any[] = [];
    for (const [at, { approvalId, call }] of requestsOf(added).entries()) {
      // A provider would run the input that it asked about, so an edit, which has a note, refuses its call.
      const { approved, note: reason } = decisions[at];
      const answer = { type: "tool-approval-response", approvalId, approved: approved && !reason, reason };
      const result = { type: "tool-result", toolCallId: call.toolCallId, toolName: call.toolName };
      if (call.providerExecuted) content.push({ ...answer, providerExecuted: true });
      else content.push({ ...result, output: await execute(decisions[at], chat.concat(added), run) });
    }
    return generate({ chat, added: [...added, { role: "tool", content }] }, run);
  }

  return { start: (chat, run) => generate({ chat, added: [] }, run), resume };
}
