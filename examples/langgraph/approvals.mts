// Joins LangGraph's interrupts to `createAgentRuns`. Copy this file: docs/agents.md explains it.
import type { Agent, AgentCall, AgentRun } from "@adjudicate/runtime/waits";
import * as lc from "@langchain/core/messages";
import { Command, getConfig, interrupt, messagesStateReducer, type Pregel } from "@langchain/langgraph";

type Paused = { thread: string; given: string[] };
type Tool = { name: string; schema: any; invoke(input: any, config: object): Promise<unknown> };

/** Call this from a node. It gives what the model is told. The tool gets `config.configurable.idempotencyKey`. */
export async function callWithApproval(tool: Tool, args: unknown) {
  const mistakeIn = async (input: unknown) => JSON.stringify((await tool.schema["~standard"]?.validate(input))?.issues);
  const { fail } = getConfig().configurable!;
  let mistake = await mistakeIn(args);
  if (mistake) return `Invalid input: ${mistake}`;
  const { tool: name, input, approved, note, idempotencyKey } = interrupt({ tool: tool.name, input: args });
  if (name !== tool.name) return fail(new Error(`The answer is for ${name}, and the node now calls ${tool.name}`));
  if (!approved) return note;
  if ((mistake = await mistakeIn(input))) return `${note} Invalid input: ${mistake}`;
  const output = await tool.invoke(input, { configurable: { idempotencyKey } }).catch(fail);
  return [typeof output === "string" ? output : JSON.stringify(output), note].filter(Boolean).join(" ");
}

const callOf = ({ id, value }: { id: string; value: any }): AgentCall =>
  typeof value?.tool === "string" && value.input !== undefined
    ? { id, tool: value.tool, input: value.input }
    : { id, tool: "", input: null, refusal: "The interrupt names no tool and input." };

export function langGraphAgent(graph: Pregel<any, any, any, any, any>): Agent<lc.StoredMessage[], Paused> {
  const saver = graph.checkpointer;
  if (typeof saver !== "object") throw new Error("The graph needs a checkpointer");

  // Each try runs on its own copy of the paused thread, so a repeat can neither answer nor replace a later interrupt.
  const turn = async (input: unknown, run: AgentRun, given: string[], paused?: string) => {
    const [thread, failure] = [`${run.id}:${crypto.randomUUID()}`, new AbortController()];
    const signal = AbortSignal.any([failure.signal, run.abortSignal ?? failure.signal]);
    // `ToolNode` would catch the error, and the model would try again under a new key.
    const fail = (error: unknown) => (failure.abort(error), Promise.reject(error));
    for await (const saved of paused ? saver.list({ configurable: { thread_id: paused } }) : []) {
      const parent = { ...saved.config.configurable, checkpoint_id: saved.parentConfig?.configurable?.checkpoint_id };
      const to = { configurable: { ...parent, thread_id: thread } };
      const copy = await saver.put(to, saved.checkpoint, saved.metadata!, saved.checkpoint.channel_versions);
      const writes = new Map<string, [string, unknown][]>();
      for (const [task, ...write] of saved.pendingWrites ?? []) writes.set(task, [...(writes.get(task) ?? []), write]);
      for (const [task, ofTask] of writes) await saver.putWrites(copy, ofTask, task);
    }
    const config = { configurable: { thread_id: thread, fail }, signal, durability: "exit" } as const;
    if (paused && !(await saver.getTuple(config))) throw new Error(`The checkpointer has no thread ${paused}`);
    const result = await graph.invoke(input, config).finally(() => signal.throwIfAborted());
    if (result.__interrupt__) return { state: { thread, given }, calls: result.__interrupt__.map(callOf) };
    await saver.deleteThread(thread);
    const added: lc.BaseMessage[] = result.messages.filter(({ id }: lc.BaseMessage) => !given.includes(id!));
    return { text: added.at(-1)?.text ?? "", messages: lc.mapChatMessagesToStoredMessages(added) };
  };
  return {
    start(input, run) {
      const messages = messagesStateReducer([], lc.mapStoredMessagesToChatMessages(structuredClone(input)));
      const given = messages.map(({ id }) => id!);
      return turn({ messages }, run, given);
    },
    resume({ thread, given }, decisions, run) {
      const answers = decisions.map((it) => [it.id, !!it.tool && { ...it, idempotencyKey: `${run.id}:${it.id}` }]);
      return turn(new Command({ resume: Object.fromEntries(answers) }), run, given, thread);
    },
  };
}
