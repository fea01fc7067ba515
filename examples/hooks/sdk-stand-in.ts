// A stand-in for the isplay SDK's client. It keeps runs in memory, and is as slow as a network.
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "@adjudicate/runtime/adapter-runtime";
import type { Recorder } from "./adapter.ts";

export const runs = new Map<string, Run & { events: string[] }>();

const context = new AsyncLocalStorage<{ runId: string }>();

export const client: Recorder = {
  projectId: "project-1",
  api: {
    async createRun(input) {
      await sleep(10);
      const [id, now] = [`run-${runs.size + 1}`, new Date().toISOString()];
      const run: Run = { ...input, id, createdAt: now, startedAt: now, recordVersion: 1, status: "running" };
      runs.set(id, { ...run, events: [] });
      return run;
    },
    async patchRun(id, patch) {
      await sleep(10);
      Object.assign(runs.get(id) ?? {}, patch);
    },
  },
  withRunContext: (store, fn) => context.run(store, fn),
  recordEvent(text) {
    runs.get(context.getStore()?.runId ?? "")?.events.push(text);
  },
};
