// The AI SDK example on `ai` 7, which needs Node 22. Its joining file is unchanged, and its scenes must end as on 6.
import assert from "node:assert";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { emptyFolder, pack, root, run } from "./shell.mjs";

/** What docs/agents.md tells a user of version 7 to change in the agent. */
const CHANGES = [
  ["needsApproval: true,", ""],
  ["tools: { refund },", 'tools: { refund }, toolApproval: { refund: "user-approval" },'],
];

/** @param {string} node */
export async function aiSdk7(node) {
  const app = emptyFolder();
  const sources = ["examples/ai-sdk", "examples/support-desk", "scripts/redis-server.mjs"];
  for (const path of [...sources, "tsconfig.json", "tsconfig.agents.json"])
    cpSync(join(root, path), join(app, path), { recursive: true });
  const agent = join(app, "examples/ai-sdk/agent.mts");
  for (const [before, after] of CHANGES) {
    const source = readFileSync(agent, "utf8");
    assert.ok(source.includes(before), `agent.mts no longer has ${before}`);
    writeFileSync(agent, source.replace(before, after));
  }
  writeFileSync(join(app, "package.json"), JSON.stringify({ name: "app", private: true }));
  const packages = [await pack(root), "ai@7", "zod@4", "redis@6", "tsx@4", "@types/node@22"];
  await run(app, ["npm", "install", "--no-audit", ...packages]);

  await run(app, [join(root, "node_modules/.bin/tsc"), "--project", "tsconfig.agents.json"]);

  const demo = ["--import", "tsx", "examples/support-desk/demo.mts", "ai-sdk"];
  const scenes = readFileSync(join(root, "__test__/examples/agents/scenes.txt"), "utf8");
  assert.equal((await run(app, [node, ...demo])).trim(), scenes.trim());
  const { version } = JSON.parse(readFileSync(join(app, "node_modules/ai/package.json"), "utf8"));
  return `ai ${version} on Node ${(await run(root, [node, "--version"])).trim()}`;
}
