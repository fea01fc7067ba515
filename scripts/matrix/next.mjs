// The console and a link as routes of a built Next.js application.
import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { freePort } from "../redis-server.mjs";
import { newApp, pack, root, run } from "./shell.mjs";

const FILES = {
  "next.config.js": `module.exports = { serverExternalPackages: ["@adjudicate/runtime", "@adjudicate/core"] };`,
  "app/shop.js": `
    import { createMemoryRedis } from "@adjudicate/runtime";
    import { createWaits } from "@adjudicate/runtime/waits";
    import { createLinks } from "@adjudicate/runtime/web";
    export const waits = (globalThis.waits ??= createWaits({ redis: createMemoryRedis(), name: "shop" }));
    const baseUrl = process.env.ORIGIN + "/approve";
    export const links = createLinks({ waits, secrets: ["s".repeat(32)], baseUrl, describe: () => ({ title: "Refund?" }) });`,
  "app/admin/waits/route.js": `
    import { createConsole } from "@adjudicate/runtime/web";
    import { waits } from "../../shop.js";
    const handler = createConsole({ queues: [waits], authorize: () => ({ by: "sam", canSteer: true }) });
    export { handler as GET, handler as POST };`,
  "app/approve/route.js": `
    import { links } from "../shop.js";
    export const GET = links.handler;
    export const POST = links.handler;`,
  "app/park/route.js": `
    import { computeIntentHash } from "@adjudicate/runtime";
    import { links, waits } from "../shop.js";
    export async function POST() {
      const actor = { principal: "llm", sessionId: "s" };
      const intent = { version: 2, kind: "refund", payload: 1, nonce: "n", actor, taint: "TRUSTED" };
      const address = { signal: "approved", correlationId: "1" };
      const envelope = { ...intent, intentHash: computeIntentHash(intent) };
      const { id } = await waits.park({ envelope, ...address, timeoutMs: 900_000 });
      return new Response(links.url({ id, by: "ana", choices: [{ label: "Approve", ...address }] }));
    }`,
};

/** @param {string} origin */
async function useRoutes(origin) {
  /** @param {string} url @param {Record<string, string>} [form] */
  async function read(url, form) {
    const post = form && { method: "POST", body: new URLSearchParams(form), headers: { origin } };
    return (await fetch(new URL(url, origin), post)).text();
  }
  const link = await read("/park", {});
  assert.match(await read(link), /Refund\?/);
  assert.match(await read(link, { choice: "0" }), /Your answer is recorded/);
  assert.match(await read("/admin/waits/?queue=shop&status=ready"), /<bdi>refund</);
  assert.match(await read("/admin/waits", { queue: "shop", action: "pause" }), /Paused the queue/);
}

export async function next() {
  const [app, port] = [newApp(), await freePort()];
  const env = { NEXT_TELEMETRY_DISABLED: "1", ORIGIN: `http://127.0.0.1:${port}` };
  // Next.js takes a TypeScript file for a sign that the application is written in it.
  rmSync(join(app, "typed.mts"));
  for (const [path, source] of Object.entries(FILES)) {
    mkdirSync(dirname(join(app, path)), { recursive: true });
    writeFileSync(join(app, path), source);
  }
  await run(app, ["npm", "install", "--no-audit", await pack(root), "next@16", "react@19", "react-dom@19"]);
  const program = join(app, "node_modules/next/dist/bin/next");
  await run(app, ["node", program, "build"], env);
  const args = [program, "start", "--hostname", "127.0.0.1", "--port", `${port}`];
  const server = spawn("node", args, {
    cwd: app,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(server, "exit");
  try {
    await new Promise((resolve, reject) => {
      server.stdout.on("data", (chunk) => /Ready/.test(chunk) && resolve(true));
      exited.then(() => reject(new Error("next start ended before it was ready")), reject);
    });
    await useRoutes(env.ORIGIN);
  } finally {
    server.kill();
    await exited;
  }
}
