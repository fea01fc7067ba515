// The support agent on LangGraph, as a process that serves the chat and works the queue.
import { join } from "node:path";
import { createAgentRuns } from "@adjudicate/runtime/waits";
import { HumanMessage, ToolMessage, type AIMessage, type ToolCall } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, Send, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { z } from "zod";
import { openDeskOfParent } from "../support-desk/desk.mts";
import { chatWith, serve } from "../support-desk/service.mts";
import { callWithApproval, langGraphAgent } from "./approvals.mts";
import { offlineModel } from "./model.mts";

// Any of these would send each run to LangSmith.
for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];

const desk = await openDeskOfParent();
const model = offlineModel(desk);

const refund = tool((input, config) => desk.refund(input, config.configurable.idempotencyKey), {
  name: "refund",
  description: "Refunds an order.",
  schema: z.object({ order: z.string(), cents: z.number().int().positive() }),
});

const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode("tool", async (call: unknown) => {
    const { id = "", name, args } = call as ToolCall;
    const content = name === refund.name ? await callWithApproval(refund, args) : "There is no such tool.";
    return { messages: [new ToolMessage(content, id)] };
  })
  .addEdge(START, "model")
  // Each call has a task of its own, since a node runs from its top after each of its interrupts.
  .addConditionalEdges("model", ({ messages }) => {
    const { tool_calls = [], invalid_tool_calls = [] } = messages.at(-1) as AIMessage;
    return [...tool_calls, ...invalid_tool_calls].map((call) => new Send("tool", call));
  })
  .addEdge("tool", "model")
  .compile({ checkpointer: SqliteSaver.fromConnString(join(desk.folder, "checkpoints.sqlite")) });

const runs = createAgentRuns({ ...desk.rules, agent: langGraphAgent(graph) });
const chat = chatWith(runs, (text) => [new HumanMessage(text).toDict()]);
await serve(desk, runs, chat);
