// Checked by `tsc`, never run: the uses that the original's README shows, and a client in the SDK's shape.
import { RuntimeRunRegistry, allowAllFixtures, isInjection, primitive } from "@adjudicate/runtime/adapter-runtime";
import type * as api from "@adjudicate/runtime/adapter-runtime";

export const manifest: api.AdapterCapabilityManifest = {
  adapterId: "a",
  displayName: "A",
  status: "managed_replay",
  primitives: { inventory: primitive("managed_replay", "observe_only", "Seen by hooks.") },
  warnings: [],
};

// @ts-expect-error A mode is not a level.
primitive("observe_only", "observe_only", "");

type Decision =
  | { action: "allow" }
  | { action: "block"; reason: string }
  | { action: "require_fixture"; reason: string }
  | { action: "inject"; fixture: api.ToolFixture; output: api.JsonValue };

export async function ask(call: api.RuntimeToolCall, ours: Decision): Promise<api.JsonValue> {
  const gateway: api.RuntimeFixtureGateway = { resolveToolCall: async () => ours };
  const decision: Decision = await (call.toolCallId ? gateway : allowAllFixtures).resolveToolCall(call);
  return isInjection(decision) ? decision.output : null;
}

declare const client: {
  projectId: string;
  api: {
    createRun(input: { projectId: string; agentId?: string; name?: string; metadata?: api.Metadata }): Promise<api.Run>;
    patchRun(id: string, patch: Partial<api.Run>): Promise<api.Run>;
  };
  withRunContext<T>(context: { runId: string; projectId: string; branchId?: string }, fn: () => Promise<T>): Promise<T>;
  recordEvent(type: string, payload: unknown): Promise<void>;
};

const runs = new RuntimeRunRegistry(client);
export const id: string = await runs.capture(
  { key: "t", framework: "codex", metadata: { source: "hook" } },
  async (run) => {
    await client.recordEvent("event", {});
    return run.id;
  },
);

// @ts-expect-error A run cannot be finished as running.
await runs.finish("t", "running");
