// A small managed adapter: it turns a runtime's hook events into runs, and asks a gateway before each tool call.
import {
  RuntimeRunRegistry,
  firstString,
  isInjection,
  objectRecord,
  primitive,
  sideEffectFromToolName,
  toJsonValue,
  unsupportedPrimitive,
} from "@adjudicate/runtime/adapter-runtime";
import type {
  AdapterCapabilityManifest,
  RuntimeFixtureGateway,
  RuntimeRunClient,
} from "@adjudicate/runtime/adapter-runtime";

export const manifest: AdapterCapabilityManifest = {
  adapterId: "hooks-example",
  displayName: "Hooks example",
  status: "managed_replay",
  primitives: {
    toolFixtureReplay: primitive("native_full", "native_replace", "A hook answers in the tool's place."),
    modelReplay: unsupportedPrimitive("No hook sees the model's calls."),
  },
  warnings: ["Side effects are guessed from tool names."],
};

export interface Recorder extends RuntimeRunClient {
  /** Adds to the run in whose context it is called. */
  recordEvent(text: string): void;
}

/** Gives the function that the runtime calls for each hook event, from any thread and in any order. */
export function createAdapter(client: Recorder, gateway: RuntimeFixtureGateway): (payload: unknown) => Promise<void> {
  const runs = new RuntimeRunRegistry(client);
  return async (payload) => {
    const event = objectRecord(payload);
    const key = firstString(event.thread_id, event.session_id) ?? "default";
    if (event.hook === "Stop") return runs.finish(key, event.error ? "error" : "ok");

    await runs.capture({ key, framework: manifest.adapterId }, async () => {
      const toolName = firstString(event.tool_name) ?? "unnamed";
      const sideEffectClass = sideEffectFromToolName(toolName);
      const call = {
        runtime: manifest.adapterId,
        runKey: key,
        toolName,
        args: toJsonValue(event.input),
        sideEffectClass,
      };
      const decision = await gateway.resolveToolCall(call);
      const detail = isInjection(decision)
        ? JSON.stringify(decision.output)
        : "reason" in decision
          ? decision.reason
          : "";
      client.recordEvent(`${toolName} (${sideEffectClass}): ${decision.action} ${detail}`.trim());
    });
  };
}
