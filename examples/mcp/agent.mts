// An MCP server whose refunds need a manager, and a host that calls it. The host uses none of this package.
import { Client, StreamableHTTPClientTransport, type CallToolResult } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { openDeskOfParent } from "../support-desk/desk.mts";
import { serve, type ChatReply, type ChatRequest } from "../support-desk/service.mts";
import { createApprovalTools } from "./approvals.mts";

const desk = await openDeskOfParent();
const info = { name: "support-desk", version: "1.0.0" };

const input = z.object({ order: z.string(), cents: z.int().positive() });
const { runs, tasks, register } = createApprovalTools(
  { refund: { description: "Refunds an order.", input, run: desk.refund } },
  { ...desk.rules, userOf: (ctx) => z.string().parse(ctx.http?.authInfo?.extra?.sub) },
);
const server = createMcpHandler(() => register(new McpServer(info, { extensions: [tasks] })));

/** The host's requests stay in this process. A real server gets `authInfo` by verifying the request's token. */
async function connect(user: string) {
  const authInfo = { token: "", clientId: "host", scopes: [], extra: { sub: user } };
  const remote = new TasksClientExtension();
  const client = new Client(info, { extensions: [remote], versionNegotiation: { mode: "auto" } });
  const fetch = (url: string | URL, init?: RequestInit) => server.fetch(new Request(url, init), { authInfo });
  await client.connect(new StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), { fetch }));
  return { client, remote };
}

/** The host stores nothing: a repeated chat makes the same keys, and so finds the same tasks. */
async function converse({ sessionId, key, requestedBy, text }: ChatRequest, onPending: (taskId: string) => void) {
  const { client, remote } = await connect(requestedBy);
  const textOf = (result: object) =>
    (result as CallToolResult).content.map((part) => ("text" in part ? part.text : "")).join("");
  try {
    for (const results: string[] = []; ;) {
      const move = await desk.nextMove(text, results);
      if (move.text) return move.text;
      for (const call of move.calls) {
        const requestKey = `${sessionId}:${key}:${call.input.order}`;
        const sent = await remote.callTool({ name: "refund", arguments: { ...call.input, requestKey } });
        // If the model has named another amount this time, the error names the first task, and the host follows that.
        const { taskId } =
          sent.kind === "task" ? sent.task : ((sent.result.structuredContent ?? {}) as { taskId?: string });
        if (!taskId) {
          if (sent.kind === "result") results.push(textOf(sent.result));
          continue;
        }
        const task = await remote.waitFor(taskId, {
          pollIntervalMs: 50,
          onUpdate: ({ status }) => void (status === "working" && onPending(taskId)),
        });
        results.push(task.status === "completed" ? textOf(task.result) : `${task.status}: ${task.statusMessage}`);
      }
    }
  } finally {
    await client.close();
  }
}

/** After `waitMs` the chat's request is told of the pending task, and the conversation goes on without it. */
function chat(request: ChatRequest) {
  const until = Date.now() + request.waitMs;
  return new Promise<ChatReply>((resolve, reject) => {
    const onPending = (waitId: string) => Date.now() >= until && resolve({ status: "waiting", waitId });
    converse(request, onPending).then((text) => resolve({ text }), reject);
  });
}

await serve(desk, runs, chat);
