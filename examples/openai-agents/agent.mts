// The support agent on OpenAI's Agents SDK, as a process that serves the chat and works the queue.
import { createAgentRuns } from "@adjudicate/runtime/waits";
import { Agent, setTracingDisabled, tool, type RunContext } from "@openai/agents";
import { z } from "zod";
import { openDeskOfParent } from "../support-desk/desk.mts";
import { chatWith, serve } from "../support-desk/service.mts";
import { failRun, openAiAgent, type Context } from "./approvals.mts";
import { offlineModel } from "./model.mts";

// Tracing is on by default, and sends each run to OpenAI.
setTracingDisabled(true);

const desk = await openDeskOfParent();

const refund = tool({
  name: "refund",
  description: "Refunds an order.",
  parameters: z.object({ order: z.string(), cents: z.number().int().positive() }),
  needsApproval: true,
  // By default the model is told to try again, and its new call would have a new key.
  errorFunction: failRun,
  execute: (input, run?: RunContext<Context>, details?) =>
    desk.refund(input, `${run!.context.id}:${details!.toolCall!.callId}`),
});

const support = new Agent<Context>({ name: "Support", model: offlineModel(desk), tools: [refund] });
const runs = createAgentRuns({ ...desk.rules, agent: openAiAgent(support, { tracingDisabled: true }) });
const chat = chatWith(runs, (text) => text);
await serve(desk, runs, chat);
