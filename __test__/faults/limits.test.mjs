// Values far over each limit, in a process whose heap and time are capped. The tests of arguments hold the exact limits.
import { expect, test } from "vitest";
import { node } from "../support/programs.mjs";
import { redisUrl } from "../support/redis.mjs";
import { report } from "../support/scale.mjs";

const NESTED = ["blob", "envelope", "meta", "data"];

test.for([
  ...[...NESTED, "signal", "correlationId", "sessionId"].map((field) => [field, "100 MB", /^ERR_LIMIT_EXCEEDED/]),
  ...NESTED.map((field) => [field, "deep", /^ERR_LIMIT_EXCEEDED/]),
  ["name", "100 MB", /^ERR_INVALID_ARG_VALUE name/],
  ["result", "100 MB", /^result is over the limit/],
  ["result", "deep", /^result is too large or too deeply nested/],
  ["error", "100 MB", /^x{100}$/],
])("%s, %s", async ([field, shape, expected]) => {
  const args = ["--max-old-space-size=400", "__test__/programs/far-over.mjs", redisUrl(), field, shape];
  const { outcome, megabytes } = JSON.parse(await node(args));
  report(`${field}, ${shape}`, { megabytes });
  expect(outcome).toMatch(expected);
  // `JSON.stringify` builds its text in pieces, and reading any of it joins them: two copies, and none in the addon.
  expect(megabytes).toBeLessThan([...NESTED, "result"].includes(field) ? 260 : 60);
});
