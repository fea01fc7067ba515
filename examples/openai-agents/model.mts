// The Agents SDK's scripted model, playing the desk's script. A real model's name goes in its place.
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents-core/testing";
import { nextMove } from "../support-desk/script.mts";

export function offlineModel() {
  const step = modelResponder(({ request: { input } }) => {
    // Each call uses up a step.
    model.enqueue(step);
    const [said, results]: string[][] = [[], []];
    for (const item of typeof input === "string" ? [{ role: "user", content: input } as const] : input) {
      if ("role" in item && item.role === "user") said.push(`${item.content}`);
      if ("output" in item && item.type === "function_call_result")
        results.push((item.output as { text: string }).text);
    }
    const { calls, text } = nextMove(said.join(" "), results);
    return text
      ? [assistantMessage(text)]
      : calls.map(({ id, input }) => functionCall("refund", input, { callId: id }));
  });
  const model = new ScriptedModel([step]);
  return model;
}
