// The support agent on the AI SDK, as a process that serves the chat and works the queue.
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";
import { openDeskOfParent, serve } from "../support-desk/service.mts";
import { createApprovals } from "./approvals.mts";
import { offlineModel } from "./model.mts";

const desk = await openDeskOfParent();
const model = offlineModel();

const { start, resume, onTimeout, outcome } = createApprovals({
  waits: desk.waits,
  timeoutMs: 86_400_000,
  ask: desk.askManager,
  async generate(messages, { runId, abortSignal }) {
    const refund = tool({
      description: "Refunds an order.",
      inputSchema: z.object({ order: z.string() }),
      needsApproval: true,
      execute: ({ order }, { toolCallId }) => desk.refund(order, { idempotencyKey: `${runId}:${toolCallId}` }),
    });
    const result = await generateText({ model, messages, tools: { refund }, stopWhen: stepCountIs(5), abortSignal });
    return { text: result.text, content: result.content, added: result.response.messages };
  },
});

await serve(desk, {
  start: (sessionId, requestId, text) => start(sessionId, requestId, [{ role: "user", content: text }]),
  resume,
  onTimeout,
  outcome,
});
