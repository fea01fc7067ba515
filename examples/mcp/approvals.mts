// MCP tools that need approval. Each call is a wait, and the wait's id is the task's id.
import { createAgentRuns, type Agent, type AgentPayload, type AgentRunsOptions } from "@adjudicate/runtime/waits";
import type { McpServer, ServerContext } from "@modelcontextprotocol/server";
import { declaresTasksExtension, TasksExtension, type TaskAccess } from "@modelcontextprotocol/server/ext/tasks";
import { z } from "zod";

type Tool = { description: string; input: z.ZodObject; run(input: any, idempotencyKey: string): Promise<string> };
type Options = Omit<AgentRunsOptions<unknown, unknown, unknown>, "agent"> & { userOf: (ctx: ServerContext) => string };

const requestKey = z.string().min(1).describe("A new random id for each action. Send the same one to ask again.");
const PENDING = "Pending: this needs approval. To check on it, call again with the same arguments and requestKey.";
const FAILED = { code: -32603, message: "The tool failed." };
const answer = (text: string, isError = true) => ({ content: [{ type: "text" as const, text }], isError });

export function createApprovalTools(tools: Record<string, Tool>, { userOf, waits, ...rules }: Options) {
  const start: Agent<AgentPayload>["start"] = async (call) => ({ state: null, calls: [{ id: "call", ...call }] });
  const resume: Agent["resume"] = async (_, [{ tool, input, approved, note }], run) => {
    const output = approved && (await tools[tool].run(await tools[tool].input.parseAsync(input), run.id));
    return { text: [output, note].filter(Boolean).join(" ") };
  };
  const runs = createAgentRuns({ ...rules, waits, agent: { start, resume } });

  async function get(taskId: string, { principal }: TaskAccess = {}) {
    const wait = /^[0-9a-f]{32}$/.test(taskId) && (await waits.get(taskId));
    if (!wait || !principal || wait.envelope?.actor.sessionId !== principal) return;
    const lastUpdatedAt = (await waits.history(taskId))?.at(-1)?.at ?? wait.parkedAt;
    const task = { taskId, createdAt: wait.parkedAt, lastUpdatedAt, ttlMs: null, pollIntervalMs: 5000 };
    const result = answer(wait.result?.text ?? `It ran. ${wait.error}`, wait.vetoed || wait.cause !== "approval");
    if (wait.status === "done") return { ...task, status: "completed", result } as const;
    const rest = { ...task, statusMessage: wait.attempt ? "It may have had effects." : "It has not run." };
    if (wait.status === "dead") return { ...rest, status: "failed", error: FAILED } as const;
    return { ...rest, status: wait.status === "cancelled" ? "cancelled" : "working" } as const;
  }
  async function cancel(taskId: string, access?: TaskAccess) {
    const task = await get(taskId, access);
    if (task?.status === "working") await waits.cancel(taskId, { by: access?.principal });
    return !!task;
  }
  const update = async (taskId: string, _: unknown, access?: TaskAccess) => !!(await get(taskId, access));
  const tasks = new TasksExtension({ get, cancel, update, create: (it: any) => it.context }, { principal: userOf });

  async function call(tool: string, { requestKey: key, ...input }: any, ctx: ServerContext) {
    const request = { sessionId: userOf(ctx), requestedBy: userOf(ctx), key, input: { tool, input } };
    const step = await runs.start(request).catch((error) => {
      if (error.code !== "ERR_KEY_CONFLICT") throw error;
      return { text: "This requestKey has other arguments.", taskId: error.id };
    });
    if (!("waitId" in step)) return { ...answer(step.text), structuredContent: step };
    const task = (await get(step.waitId, { principal: request.sessionId }))!;
    if (declaresTasksExtension(ctx)) return tasks.create(ctx, { context: task });
    if (task.status === "completed") return task.result;
    return task.status === "working" ? answer(PENDING, false) : answer(`Status: ${task.status}. ${task.statusMessage}`);
  }

  function register(server: McpServer) {
    for (const [name, { description, input }] of Object.entries(tools)) {
      // The arguments are checked, but stored as they were sent, so a transform applies once: when the tool runs.
      const schema = input.strict().safeExtend({ requestKey })["~standard"];
      const validate = async (value: unknown) => ({ ...(await schema.validate(value)), value });
      const inputSchema = { "~standard": { ...schema, validate } };
      server.registerTool(name, { description, inputSchema }, (args, ctx) => call(name, args, ctx));
    }
    return server;
  }
  return { runs, tasks, register };
}
