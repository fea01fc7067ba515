// Replays three threads at once through the adapter. After a build, run it with `npx tsx examples/hooks/demo.ts`.
import { supportsNativeReplay } from "@adjudicate/runtime/adapter-runtime";
import type { RuntimeFixtureGateway, ToolFixture } from "@adjudicate/runtime/adapter-runtime";
import { createAdapter, manifest } from "./adapter.ts";
import { client, runs } from "./sdk-stand-in.ts";

const fixture: ToolFixture = {
  id: "fixture-1",
  createdAt: "2026-01-01T00:00:00.000Z",
  recordVersion: 1,
  projectId: client.projectId,
  toolName: "send_invoice",
  matcher: { order: 42 },
  sideEffectClass: "external_mutation",
  provenance: "recorded",
  metadata: {},
};

/** A replay may read. Anything else needs a recording, and that includes tools of unknown effect. */
const gateway: RuntimeFixtureGateway = {
  resolveToolCall({ toolName, args, sideEffectClass }) {
    if (toolName === fixture.toolName && JSON.stringify(args) === JSON.stringify(fixture.matcher)) {
      return { action: "inject", fixture, output: { invoice: "inv-42" } };
    }
    return sideEffectClass === "read" ? { action: "allow" } : { action: "block", reason: "as it was never recorded" };
  },
};

const threads: Record<string, [tool: string, input: unknown][]> = {
  "thread-1": [
    ["read_order", { order: 42 }],
    ["send_invoice", { order: 42 }],
  ],
  "thread-2": [
    ["search_orders", { text: "stale" }],
    ["search_and_delete", { text: "stale" }],
  ],
  "thread-3": [
    ["grep", { pattern: "TODO" }],
    ["fetch_page", { page: 2 }],
  ],
};

async function main(): Promise<void> {
  const onHook = createAdapter(client, gateway);
  await Promise.all(
    Object.entries(threads).map(async ([thread_id, calls]) => {
      await Promise.all(calls.map(([tool_name, input]) => onHook({ hook: "PreToolUse", thread_id, tool_name, input })));
      await onHook({ hook: "Stop", thread_id });
    }),
  );

  console.log(`${manifest.displayName}: ${manifest.status}, native replay: ${supportsNativeReplay(manifest)}`);
  for (const { name, status, events } of runs.values()) console.log([`${name}: ${status}`, ...events].join("\n  "));
}

void main();
