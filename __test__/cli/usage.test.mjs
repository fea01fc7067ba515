// Help, misuse, and behaviour in terminals and pipes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { BIN, applicationWith, cli } from "../support/cli.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { queue } from "../support/queue.mjs";
import { redisUrl, useClient } from "../support/redis.mjs";

const client = useClient();

test("--help needs no server, has examples and fits 80 columns", async () => {
  const { code, out } = await cli(["--help"], { env: { REDIS_URL: "" } });
  expect([code, out.includes("Examples"), out.match(/.{81}/)]).toEqual([0, true, null]);
});

test.for([
  [[], /Give a command/],
  [["constructor"], /no command "constructor"/],
  [["redis://:hunter2@127.0.0.1:1"], /no command/],
  [["show"], /show takes ID/],
  [["show", "xyz"], /hex digits/],
  [["stats", "more"], /no operands/],
  [["stats", "--session", "s"], /does not take --session/],
  [["stats", "--seal-keys=hunter2"], /Unknown option/],
  [["stats", "--url", "redis://:hunter2#@127.0.0.1"], /URL must be/],
  [["stats", "--url", "127.0.0.1:1"], /URL must be/],
  [["stats"], /--url or REDIS_URL/, { REDIS_URL: "" }],
  [["stats"], /ADJUDICATE_SEAL_KEYS\[0\] must be at least 32/, { ADJUDICATE_SEAL_KEYS: "hunter2" }],
  [["stats"], /not a JSON array/, { ADJUDICATE_SEAL_KEYS: "[hunter2]" }],
  [["doctor", "--name", "a b"], /name must be/],
  [["list", "--status", "late"], /status must be/],
  [["signal", "a", "b", "--data", "{hunter2"], /--data must be JSON/],
  [["signal", "a", "b", "--retain", "soon"], /must be a number/],
  [["cancel"], /cancel takes ID/],
  [["retry", "0123abcd", "--status", "dead"], /not both/],
  [["retry", "--status", "done"], /only --status dead/],
  [["reschedule", "0123abcd"], /--timeout or --deadline/],
  [["reschedule", "0123abcd", "--timeout", "30"], /with its unit/],
  [["erase", "--yes"], /erase takes/],
  [["erase", "--session", ""], /--session must not be empty/],
  [["erase", "--session", "s", "--status", "done", "--yes"], /erase takes/],
  [["erase", "--status", "dead", "--yes"], /done or --status cancelled/],
])("%j is misuse", async ([args, message, env]) => {
  const { code, out, err } = await cli(args, { env });
  expect([code, out, err]).toEqual([2, "", expect.stringMatching(message)]);
  expect(err).not.toMatch(/hunter2|\n./);
});

test("a terminal gets colour unless NO_COLOR is set, and rows that fit it", async () => {
  const { name, park } = queue(client);
  await park({ envelope: envelopeFor({ kind: "k".repeat(50) }), correlationId: `${"x".repeat(50)}-end` });
  const terminal = join(applicationWith({}), "terminal.cjs");
  writeFileSync(
    terminal,
    'Object.assign(process.stdout, { isTTY: true, columns: 80, hasColors: require("tty").WriteStream.prototype.hasColors });',
  );
  const list = (env) => cli(["list", "--name", name], { env, nodeArgs: ["--require", terminal] });
  expect((await list()).out).toContain("\x1b[1mID");
  expect((await list({ NO_COLOR: "1" })).out).toMatch(/^ID.{78}\n(?=.*….*….*-end).{70,80}\n$/);
});

test("a closed pipe ends it quietly", async () => {
  const { name, park } = queue(client);
  await park();
  const child = spawn(process.execPath, [BIN, "list", "--name", name, "--url", redisUrl()]);
  child.stdout.destroy();
  expect(await Promise.all([text(child.stderr), once(child, "exit")])).toEqual(["", [0, null]]);
});

test("list and parked stream more than their heap could hold", async () => {
  const { name, park } = queue(client, { quotaPerSession: Infinity });
  for (let count = 0; count < 3000; count++) {
    const envelope = envelopeFor({ nonce: `${count}`, payload: "x".repeat(20_000) });
    const blob = JSON.stringify({ envelope, signal: "go" });
    await Promise.all([park({ envelope, correlationId: count }), client.set(`${name}defer:pending:${count}`, blob)]);
  }
  const small = { nodeArgs: ["--max-old-space-size=48"] };
  expect((await cli(["list", "--name", name, "--json"], small)).json).toHaveLength(3000);
  expect((await cli(["parked", "--prefix", name, "--json"], small)).json.length).toBeGreaterThanOrEqual(3000);
});
