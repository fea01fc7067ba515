import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { node, root } from "../support/programs.mjs";
import { portable, useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const redis = useClient();
const event = { resource: "defer_quota", subject: "s", limit: 0, observed: 1 };

test.each([
  ["the counter", redis],
  ["evalIncrCheck", { ...portable(redis), evalIncrCheck: async (_key, _seconds, max) => Math.min(max, 1) }],
])("a refusal by %s, and only a refusal, is published on the diagnostics channel", async (_, client) => {
  const events = [];
  const listener = (published) => events.push(published);
  subscribe("adjudicate:resource-limit", listener);
  onTestFinished(() => unsubscribe("adjudicate:resource-limit", listener));
  const { park } = session(client);
  await park({ quotaPerSession: 0 });
  await park();
  expect(events).toStrictEqual([event]);
});

/** Has a park refused in an application with this `@adjudicate/core`. Gives the reason and who had heard by then. */
async function refuseBeside(manifest, coreSource) {
  const app = mkdtempSync(join(tmpdir(), "adjudicate-app-"));
  onTestFinished(() => rmSync(app, { recursive: true }));
  const [core, runtime] = ["core", "runtime"].map((name) => join(app, "node_modules/@adjudicate", name));
  for (const file of readdirSync(root).filter((name) => /^(package\.json|index\.js|lib|.*\.node)$/.test(name))) {
    cpSync(join(root, file), join(runtime, file), { recursive: true });
  }
  mkdirSync(core);
  writeFileSync(join(core, "package.json"), JSON.stringify(manifest));
  writeFileSync(join(core, "index.js"), coreSource);
  const source = `
    import { subscribe } from "node:diagnostics_channel";
    import { createMemoryRedis, parkDeferredIntent } from "@adjudicate/runtime";
    const published = [];
    globalThis.recorded = [];
    subscribe("adjudicate:resource-limit", (event) => published.push(event));
    const args = { envelope: ${JSON.stringify(envelopeFor())}, signal: "go", ttlSeconds: 9, quotaPerSession: 0 };
    const { reason } = await parkDeferredIntent({ ...args, redis: createMemoryRedis(), rk: (raw) => raw });
    console.log(JSON.stringify({ reason, published, recorded }));`;
  return JSON.parse(await node(["--input-type=module", "-e", source], { cwd: app }));
}

const ESM = { type: "module", exports: { import: "./index.js" } };
const sink = (ending) => `export function recordResourceLimit(event) { recorded.push(event); ${ending} }`;

test.each([
  ["is an ES module", ESM, sink("")],
  ["is CommonJS", {}, "exports.recordResourceLimit = (event) => recorded.push(event);"],
  ["has a sink that throws", ESM, sink("throw new Error('sink');")],
  ["has a sink that rejects", ESM, sink("return Promise.reject(new Error('sink'));")],
  ["has a sink that never settles", ESM, sink("return new Promise(() => {});")],
])("an @adjudicate/core that %s has the event before park returns", async (_, manifest, source) => {
  const seen = await refuseBeside(manifest, source);
  expect(seen).toEqual({ reason: "quota_exceeded", published: [event], recorded: [event] });
});

test.each([
  ["has no sink", "export {};"],
  ["fails to load", "throw new Error('load');"],
])("an @adjudicate/core that %s changes nothing", async (_, source) => {
  expect(await refuseBeside(ESM, source)).toEqual({ reason: "quota_exceeded", published: [event], recorded: [] });
});
