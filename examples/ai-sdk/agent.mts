// The support agent on the AI SDK, as a process that serves the chat and works the queue.
import { createAgentRuns } from "@adjudicate/runtime/waits";
import { stepCountIs, tool, type ModelMessage } from "ai";
import { z } from "zod";
import { openDeskOfParent } from "../support-desk/desk.mts";
import { chatWith, serve } from "../support-desk/service.mts";
import { aiSdkAgent } from "./approvals.mts";
import { offlineModel } from "./model.mts";

const desk = await openDeskOfParent();
const model = offlineModel(desk);

const agent = aiSdkAgent((run) => {
  const refund = tool({
    description: "Refunds an order.",
    inputSchema: z.object({ order: z.string(), cents: z.number().int().positive() }),
    needsApproval: true,
    execute: (input, { toolCallId }) => desk.refund(input, `${run.id}:${toolCallId}`),
  });
  return { model, tools: { refund }, stopWhen: stepCountIs(5) };
});

const runs = createAgentRuns({ ...desk.rules, agent });
const chat = chatWith(runs, (text): ModelMessage[] => [{ role: "user", content: text }]);
await serve(desk, runs, chat);
