// The Agents SDK's scripted model, playing the desk's script. A real model's name goes in its place.
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents-core/testing";
import type { Desk } from "../support-desk/desk.mts";

export function offlineModel(desk: Desk) {
  const step = modelResponder(async ({ request: { input } }) => {
    // Each call uses up a step.
    model.enqueue(step);
    const said: string[] = [];
    const results: Record<string, string> = {};
    for (const item of typeof input === "string" ? [{ role: "user", content: input } as const] : input) {
      if ("role" in item && item.role === "user") said.push(`${item.content}`);
      if ("output" in item && item.type === "function_call_result")
        results[item.callId] = (item.output as { text: string }).text;
      if ("role" in item && item.role === "system") {
        const [id, note] = item.content.split(/:(.*)/);
        results[id] += note;
      }
    }
    const { calls, text } = await desk.nextMove(said.join(" "), Object.values(results));
    return text
      ? [assistantMessage(text)]
      : calls.map(({ id, input }) => functionCall("refund", input, { callId: id }));
  });
  const model = new ScriptedModel([step]);
  return model;
}
