// The support agent on OpenAI's Agents SDK, as a process that serves the chat and works the queue.
import { Agent, Runner, setTracingDisabled, tool, type RunContext } from "@openai/agents";
import { z } from "zod";
import { openDeskOfParent, serve } from "../support-desk/service.mts";
import { createApprovals, type Context } from "./approvals.mts";
import { offlineModel } from "./model.mts";

// Tracing is on by default, and sends each run to OpenAI.
setTracingDisabled(true);

const desk = await openDeskOfParent();

const refund = tool({
  name: "refund",
  description: "Refunds an order.",
  parameters: z.object({ order: z.string() }),
  needsApproval: true,
  // By default the model is told to try again, and its new call would have a new key.
  errorFunction: null,
  execute({ order }, run?: RunContext<Context>, details?) {
    if (!run || !details?.toolCall) throw new Error("a refund needs its run and its call, for its idempotency key");
    return desk.refund(order, { idempotencyKey: `${run.context.runId}:${details.toolCall.callId}` });
  },
});

const approvals = createApprovals({
  waits: desk.waits,
  timeoutMs: 86_400_000,
  ask: desk.askManager,
  runner: new Runner({ tracingDisabled: true }),
  agent: new Agent<Context>({ name: "Support", model: offlineModel(), tools: [refund] }),
});

await serve(desk, approvals);
