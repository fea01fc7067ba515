// The OpenAI Agents SDK example's joining file, on what the shared scenes do not play.
import { randomUUID } from "node:crypto";
import { createAgentRuns, createWaits } from "@adjudicate/runtime/waits";
import { Agent, applyPatchTool, hostedMcpTool, setTracingDisabled, shellTool, tool, Usage } from "@openai/agents";
import { assistantMessage } from "@openai/agents-core/testing";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { failRun, openAiAgent } from "../../../examples/openai-agents/approvals.mts";
import { useClient } from "../../support/redis.mjs";

setTracingDisabled(true);
const redis = useClient();
const call = (args, name = "pay") => ({ type: "function_call", callId: `call_${name}`, name, arguments: args });
const pay = (execute, more) =>
  tool({
    name: "pay",
    description: "",
    parameters: z.object({ n: z.number().min(5) }),
    needsApproval: true,
    errorFunction: failRun,
    execute,
    ...more,
  });

/** Its model says `first`, and then replies with all that came after it. */
function agentOf(tool, first, onReply) {
  async function getResponse({ input }) {
    if (input.length > 1) onReply?.();
    return {
      usage: new Usage(),
      output: [input.length > 1 ? assistantMessage(JSON.stringify(input.slice(2))) : first],
    };
  }
  return new Agent({ name: `uses ${tool.name}`, tools: [tool], model: { getResponse } });
}
const nested = (agent) => agentOf(agent.asTool({ toolName: "inner" }), call('{"input":"Pay"}', "inner"));

async function play(agent, { input = "Pay", edit } = {}) {
  const waits = createWaits({ redis, name: randomUUID() });
  const approval = () => ({ people: ["manager"], editable: edit && { [Object.keys(edit)[0]]: "lower" } });
  const runs = createAgentRuns({
    waits,
    agent: openAiAgent(agent, { tracingDisabled: true }),
    approval,
    timeoutMs: 60_000,
  });
  const { waitId, ...reply } = await runs.start({ sessionId: "s", key: "k", requestedBy: "customer", input });
  if (!waitId) return reply;
  const shown = (await waits.get(waitId)).envelope.payload.input;
  await waits.approve(waitId, { by: "manager", ...(edit && { revision: 1, edit }) });
  await vi.waitFor(async () => {
    await runs.drain({ backoffMs: 1 });
    expect(await waits.get(waitId)).toMatchObject({ status: "done" });
  });
  return { shown, ...(await waits.get(waitId)).result };
}

const action = { commands: ["ls"], timeoutMs: 900 };
const shell = (run) =>
  agentOf(shellTool({ shell: { run }, needsApproval: true }), {
    type: "shell_call",
    callId: "c",
    status: "completed",
    action,
  });

test("a command is shown, and run", async () => {
  const run = vi.fn(async () => ({ output: [] }));
  expect((await play(shell(run))).shown).toEqual(action);
  expect(run.mock.calls).toEqual([[action]]);
});

test("an edited command is not run", async () => {
  const run = vi.fn();
  expect((await play(shell(run), { edit: { "input.timeoutMs": 5 } })).text).toContain("Not run.");
  expect(run).not.toHaveBeenCalled();
});

test("a hosted MCP call is shown, and its approval reaches the provider", async () => {
  const mcp = hostedMcpTool({ serverLabel: "shop", serverUrl: "http://127.0.0.1/", requireApproval: "always" });
  const providerData = {
    type: "mcp_approval_request",
    id: "r",
    server_label: "shop",
    name: "pay",
    arguments: '{"n":9}',
  };
  const request = { type: "hosted_tool_call", id: "r", name: "mcp_approval_request", providerData };
  const { shown, text } = await play(agentOf(mcp, request));
  expect(shown).toEqual({ n: 9 });
  expect(text).toContain('"approve":true');
});

test("a patch is shown, and applied", async () => {
  const [deleteFile, operation] = [vi.fn(), { type: "delete_file", path: "a.txt" }];
  const patch = applyPatchTool({ editor: { deleteFile }, needsApproval: true });
  const { shown } = await play(
    agentOf(patch, { type: "apply_patch_call", callId: "c", status: "completed", operation }),
  );
  expect([shown, deleteFile.mock.calls[0][0]]).toEqual([operation, operation]);
});

test.each([
  ["a tool", nested],
  [
    "a tool two agents deep",
    (agent) => agentOf(nested(agent).asTool({ toolName: "outer" }), call('{"input":"Pay"}', "outer")),
  ],
  ["a model", nested],
])("%s that throws inside agent.asTool repeats the payment under its key", async (who, wrap) => {
  const keys = [];
  const lose = vi.fn().mockImplementationOnce(() => {
    throw new Error("lost");
  });
  const execute = (_, { context }, { toolCall }) => {
    keys.push(`${context.id}:${toolCall.callId}`);
    if (who !== "a model") lose();
    return "Paid";
  };
  expect((await play(wrap(agentOf(pay(execute), call('{"n":9}'), lose)))).text).toContain("Paid");
  expect(keys).toEqual([keys[0], keys[0]]);
  expect(keys[0]).not.toContain("undefined");
});

test.each([
  ["directly", (agent) => agent],
  ["inside agent.asTool", nested],
])("an edit is run %s, and the model is told", async (_, wrap) => {
  const execute = vi.fn(() => "Paid");
  const agent = wrap(agentOf(pay(execute, { needsApproval: async () => true }), call('{"n":9}')));
  const { text, messages } = await play(agent, { edit: { "input.n": 6 } });
  expect(execute.mock.calls.map(([input]) => input)).toEqual([{ n: 6 }]);
  expect(text).toContain("The approver changed");
  expect(messages.map(({ role, type }) => role ?? type)).toEqual([
    "function_call",
    "function_call_result",
    "assistant",
  ]);
});

test.each(
  ["", '{"n":', '{"n":1}'].flatMap((args) => [
    [args, true],
    [args, async () => true],
  ]),
)("the model is told that %j is wrong (needsApproval: %s)", async (args, needsApproval) => {
  const execute = vi.fn();
  expect((await play(agentOf(pay(execute, { needsApproval }), call(args)))).text).toMatch(/valid/i);
  expect(execute).not.toHaveBeenCalled();
});

test("a chat of 3.5 MB and an output of 1 MB give a reply", async () => {
  const agent = agentOf(
    pay(() => "y".repeat(1e6)),
    call('{"n":9}'),
  );
  const { text, messages } = await play(agent, { input: "x".repeat(3.5e6) });
  expect([text.length > 1e6, messages.length]).toEqual([true, 3]);
});
