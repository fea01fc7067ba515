// Keeps the list of breaks in step with the script and the tests. `npm run mutants:lua` runs them.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { useClient } from "../../support/redis.mjs";
import { BREAKS } from "./breaks.mjs";
import { queueScript, withBreak } from "./broken-script.mjs";

const client = useClient();
const script = await queueScript();

// Any test would fail on a script that does not compile, and that would say nothing of the rule.
test.for(BREAKS)("the break of $rule fits the script, compiles and names a test file", async (change) => {
  const broken = withBreak(script, change);
  expect([broken.length, broken === script, existsSync(change.file)]).toEqual([script.length, false, true]);
  expect(await client.scriptLoad(broken)).toMatch(/^[0-9a-f]{40}$/);
});

test.for(["no such text", "queue.now"])("a break whose text is not in the script exactly once is an error", (text) => {
  expect(() => withBreak(script, { ...BREAKS[0], text })).toThrow(/is in the script \d+ times/);
});
