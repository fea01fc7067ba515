// The AI SDK example's joining file, on what the shared scenes do not play.
import { randomUUID } from "node:crypto";
import { createAgentRuns, createWaits } from "@adjudicate/runtime/waits";
import { MockLanguageModelV3 } from "ai/test";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { aiSdkAgent } from "../../../examples/ai-sdk/approvals.mts";
import { useClient } from "../../support/redis.mjs";

const redis = useClient();
const call = (input, more) => ({ type: "tool-call", toolCallId: "c", toolName: "pay", input, ...more });

/** The model says `first` and then "Done.". The manager approves with `answer`. */
async function play(pay, first, { chat = "Pay", answer } = {}) {
  const model = new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => ({
      content: prompt.length === 1 ? first : [{ type: "text", text: "Done." }],
      finishReason: { unified: prompt.length === 1 ? "tool-calls" : "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  });
  const waits = createWaits({ redis, name: randomUUID() });
  const tools = { pay: { inputSchema: z.object({ n: z.number().min(5) }), needsApproval: true, ...pay } };
  const approval = () => ({ people: ["manager"], editable: { "input.n": "lower" } });
  const runs = createAgentRuns({ waits, agent: aiSdkAgent(() => ({ model, tools })), approval, timeoutMs: 60_000 });
  const input = [{ role: "user", content: chat }];
  const { waitId } = await runs.start({ sessionId: "s", key: "k", requestedBy: "customer", input });
  const shown = (await waits.get(waitId)).envelope.payload.input;
  await waits.approve(waitId, { by: "manager", ...answer });
  await vi.waitFor(async () => {
    await runs.drain({ backoffMs: 1 });
    expect((await waits.get(waitId)).status).toBe("done");
  });
  const prompts = model.doGenerateCalls.map(({ prompt }) => prompt);
  return { shown, prompts, told: prompts.at(-1).at(-1).content, reply: (await waits.get(waitId)).result };
}
const lower = (n) => ({ answer: { revision: 1, edit: { "input.n": n } } });

test.each([
  ["a Date", "2030-01-01", (text) => new Date(text)],
  ["a Map", { a: 1 }, (object) => new Map(Object.entries(object))],
  ["a BigInt", "7", (text) => BigInt(text)],
  ["a multiple", 9, (n) => n * 100],
])("a transform to %s is applied once to what the approver saw", async (_, n, transform) => {
  const execute = vi.fn();
  const inputSchema = z.object({ n: z.any().transform(transform) });
  const { shown } = await play({ inputSchema, execute }, [call(JSON.stringify({ n }))]);
  expect(shown).toEqual({ n });
  expect(execute.mock.calls.map(([input]) => input)).toEqual([{ n: transform(n) }]);
});

test.each([
  ["an approval", {}, true],
  ["an edit, as a refusal,", lower(6), false],
])("%s reaches the provider that runs the tool", async (_, options, approved) => {
  const request = { type: "tool-approval-request", approvalId: "a", toolCallId: "c" };
  const first = [call('{"n":9}', { toolName: "remote", providerExecuted: true, dynamic: true }), request];
  const { told } = await play({}, first, options);
  expect(told[0]).toMatchObject({ type: "tool-approval-response", approvalId: "a", approved });
});

test("a tool that throws runs again, and the model never hears of it", async () => {
  const execute = vi
    .fn()
    .mockRejectedValueOnce(new Error("lost"))
    .mockResolvedValue({ at: new Date(0) });
  const { prompts, told } = await play({ execute }, [call('{"n":9}')]);
  expect(execute.mock.calls.map(([, { toolCallId }]) => toolCallId)).toEqual(["c", "c"]);
  expect(prompts).toHaveLength(2);
  expect(told[0].output).toEqual({ type: "json", value: { at: new Date(0).toISOString() } });
});

test("an edit runs though it would need no approval, and is added to the tool's own last output", async () => {
  async function* execute({ n }) {
    yield* [0, n];
  }
  const toModelOutput = ({ output }) => ({ type: "text", value: `Paid ${output}.` });
  const { told } = await play({ needsApproval: ({ n }) => n > 8, execute, toModelOutput }, [call('{"n":9}')], lower(6));
  expect(told[0].output.value).toBe('Paid 6. The approver changed the input to {"n":6}.');
});

test("an edit that the schema refuses does not run, nor does unreadable input", async () => {
  const execute = vi.fn();
  const { told } = await play({ execute }, [call('{"n":', { toolCallId: "bad" }), call('{"n":9}')], lower(1));
  expect(execute).not.toHaveBeenCalled();
  expect(told.map(({ output }) => output.type)).toEqual(["error-text", "error-text"]);
});

test("a chat of 3.5 MB and an output of 1 MB give the reply, with only what the run added", async () => {
  const { reply } = await play({ execute: () => "o".repeat(1e6) }, [call('{"n":9}')], { chat: "c".repeat(3.5e6) });
  expect(reply.text).toBe("Done.");
  expect(reply.messages.map(({ role }) => role)).toEqual(["assistant", "tool", "assistant"]);
});
