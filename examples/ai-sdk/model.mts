// The AI SDK's mock model, playing the desk's script. A real provider's model goes in its place.
import { MockLanguageModelV3 } from "ai/test";
import type { Desk } from "../support-desk/desk.mts";

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

export const offlineModel = (desk: Desk) =>
  new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const [said, results]: string[][] = [[], []];
      for (const message of prompt) {
        if (message.role !== "user" && message.role !== "tool") continue;
        for (const part of message.content) {
          if (part.type === "text") said.push(part.text);
          if (part.type !== "tool-result") continue;
          results.push("value" in part.output ? `${part.output.value}` : (part.output.reason ?? "Refused."));
        }
      }
      const { calls, text } = await desk.nextMove(said.join(" "), results);
      const content = text
        ? [{ type: "text" as const, text }]
        : calls.map(({ id, input }) => ({
            type: "tool-call" as const,
            toolCallId: id,
            toolName: "refund",
            input: JSON.stringify(input),
          }));
      return { content, finishReason: { unified: text ? "stop" : "tool-calls", raw: undefined }, usage, warnings: [] };
    },
  });
