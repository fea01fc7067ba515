import { readFileSync } from "node:fs";
import { test } from "vitest";
import { node } from "../../support/programs.mjs";
import { redisUrl } from "../../support/redis.mjs";

// An order that was paid twice would be listed twice after "paid".
const SCENES = readFileSync(new URL("scenes.txt", import.meta.url), "utf8");

test.concurrent.for([
  ["ai-sdk", ""],
  ["openai-agents", redisUrl()],
  ["langgraph", redisUrl()],
  ["mcp", redisUrl()],
])(
  "the %s example pays each approved refund once, and no other",
  { timeout: 180_000 },
  async ([example, REDIS_URL], { expect }) => {
    expect(await node(["--import", "tsx", "examples/support-desk/demo.mts", example], { env: { REDIS_URL } })).toBe(
      SCENES,
    );
  },
);
