import { randomUUID } from "node:crypto";
import { createWaits } from "@adjudicate/runtime/waits";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { createApprovalTools } from "../../../examples/mcp/approvals.mts";
import { useClient } from "../../support/redis.mjs";

const redis = useClient();
const info = { name: "test", version: "1" };
const refund = (more) => ({ name: "refund", arguments: { requestKey: "k", order: "A1", cents: 900, ...more } });
const said = (text, isError) => ({ content: [{ text: expect.stringContaining(text) }], isError });

function open(input = z.object({ order: z.string(), cents: z.int() })) {
  const waits = createWaits({ redis, name: randomUUID() });
  const run = vi.fn(async () => "Paid.");
  const approval = () => ({ people: ["manager"], editable: { "input.cents": "lower" } });
  const options = { waits, approval, timeoutMs: 60_000, userOf: (ctx) => ctx.http.authInfo.extra.sub };
  // Each request meets a new server, as after a restart.
  const boot = () => createApprovalTools({ refund: { description: "Refunds.", input, run } }, options);
  const server = createMcpHandler(() => {
    const { tasks, register } = boot();
    return register(new McpServer(info, { extensions: [tasks] }));
  });
  async function connect(sub, tasks) {
    const client = new Client(info, tasks && { extensions: [tasks], versionNegotiation: { mode: "auto" } });
    const fetch = (url, init) => server.fetch(new Request(url, init), { authInfo: { clientId: "c", extra: { sub } } });
    await client.connect(new StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), { fetch }));
    onTestFinished(() => client.close());
    return tasks ?? client;
  }
  const all = async () => (await waits.page({ sessionId: "ana" })).waits;
  const drain = (more) => boot().runs.drain(more);
  async function decide(verb = "approve", more = {}) {
    await waits[verb]((await all())[0].id, { by: "manager", ...more });
    await drain({ maxAttempts: 1 });
  }
  return { waits, run, all, drain, decide, plain: connect, tasked: (sub) => connect(sub, new TasksClientExtension()) };
}

test("a task reports its status, and then its result", async () => {
  const { tasked, decide } = open();
  const ana = await tasked("ana");
  const { task } = await ana.callTool(refund());
  expect(await ana.get(task.taskId)).toMatchObject({ status: "working", statusMessage: "It has not run." });
  await decide();
  await ana.cancel(task.taskId);
  expect(await ana.get(task.taskId)).toMatchObject({ status: "completed", result: said("Paid.", false) });
});

test("only its caller reads or cancels a task, and a cancelled one is not asked again", async () => {
  const { tasked, plain, all } = open();
  const [ana, bo] = [await tasked("ana"), await tasked("bo")];
  const { taskId } = (await ana.callTool(refund())).task;
  for (const ask of [() => bo.get(taskId), () => bo.cancel(taskId), () => bo.update(taskId, {}), () => ana.get("?")])
    await expect(ask()).rejects.toThrow("Task not found");
  expect((await bo.callTool(refund())).task.taskId).not.toBe(taskId);
  expect((await ana.get(taskId)).status).toBe("working");
  await ana.cancel(taskId);
  expect((await ana.get(taskId)).status).toBe("cancelled");
  expect(await (await plain("ana")).callTool(refund())).toMatchObject(said("cancelled", true));
  expect(await all()).toMatchObject([{ status: "cancelled" }]);
});

test("a client without tasks asks again, and is paid once", async () => {
  const { plain, decide, drain, run, all } = open();
  const ana = await plain("ana");
  expect((await ana.listTools()).tools[0].inputSchema.required).toContain("requestKey");
  expect(await ana.callTool(refund())).toMatchObject(said("Pending", false));
  const reordered = { name: "refund", arguments: { cents: 900, order: "A1", requestKey: "k" } };
  expect(await ana.callTool(reordered)).toMatchObject(said("Pending", false));
  expect(await ana.callTool(refund({ cents: 1 }))).toMatchObject(said("other arguments", true));
  await decide();
  expect(await ana.callTool(refund())).toMatchObject(said("Paid.", false));
  await drain();
  expect([run.mock.calls.length, (await all()).length]).toEqual([1, 1]);
});

test("a refusal is the tool's error", async () => {
  const { plain, decide, run } = open();
  const ana = await plain("ana");
  await ana.callTool(refund());
  await decide("reject", { comment: "Delivered." });
  expect(await ana.callTool(refund())).toMatchObject(said("Delivered.", true));
  expect(run).not.toHaveBeenCalled();
});

test.for([{ cents: "9" }, { requestKey: undefined }, { unused: 1 }])("nobody is asked about %o", async (bad) => {
  const { plain, all } = open();
  expect((await (await plain("ana")).callTool(refund(bad))).isError).toBe(true);
  expect(await all()).toEqual([]);
});

test("a transform applies once, and a large output arrives", async () => {
  const { plain, decide, run } = open(
    z.object({ order: z.string().transform((s) => new Date(s)), cents: z.int().transform((n) => n * 2) }),
  );
  const ana = await plain("ana");
  run.mockResolvedValue("x".repeat(1e6));
  await ana.callTool(refund({ order: "2026-01-01" }));
  await decide();
  expect(run.mock.calls[0][0]).toEqual({ order: new Date("2026-01-01"), cents: 1800 });
  expect((await ana.callTool(refund({ order: "2026-01-01" }))).content[0].text).toHaveLength(1e6);
});

test("a tool that throws fails its task, and is retried under the same key", async () => {
  const { tasked, decide, drain, run, waits } = open();
  const ana = await tasked("ana");
  const { taskId } = (await ana.callTool(refund())).task;
  run.mockRejectedValueOnce(new Error("no reply"));
  await decide();
  await ana.cancel(taskId);
  expect(await ana.get(taskId)).toMatchObject({ status: "failed", statusMessage: "It may have had effects." });
  await waits.retry(taskId);
  await drain();
  expect(run.mock.calls.map(([, key]) => key)).toEqual([taskId, taskId]);
});
