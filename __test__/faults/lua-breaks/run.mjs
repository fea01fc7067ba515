// Breaks each rule of the queue's script in turn, and runs the test that must notice. Each argument is a part of a
// rule's text, and chooses the rules that have it.
//
// A break is written into a copy of the addon's file. So nothing is compiled, and it reaches every client, the in-memory
// store and child processes alike. macOS refuses to load a signed file that has been changed, so run this on Linux.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { BREAKS } from "./breaks.mjs";
import { queueScript, withBreak } from "./broken-script.mjs";

/** @import { Break } from "./breaks.mjs" */

const require = createRequire(import.meta.url);
const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const PRELOAD = `--require ${JSON.stringify(require.resolve("./load-broken-addon.cjs"))}`;
/** Some breaks show as a test that hangs, so its time limit is shorter than usual. */
const VITEST_OPTIONS = ["--bail=1", "--no-file-parallelism", "--testTimeout=45000", "--reporter=json"];
/** Many suites run once for each client, and one client is enough to show a fault of the script. */
const OTHER_SETUPS = "node-redis [45]|ioredis|GLIDE|Upstash|cluster|Cluster|Sentinel|in memory|every script twice";

const script = await queueScript();
const addon = readFileSync(
  Object.keys(require.cache).find((file) => /^adjudicate-runtime\..*node$/.test(basename(file))),
);
const folder = mkdtempSync(join(tmpdir(), "adjudicate-breaks-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/**
 * Runs these breaks' tests, until one fails, on an addon that has `source` as its script. Gives those that ran.
 * @param {string} source
 * @param {Break[]} breaks
 * @returns {{ fullName: string, status: string, failureMessages: string[] }[]}
 */
function runTests(source, breaks) {
  const [addonFile, reportFile] = [join(folder, "addon.node"), join(folder, "report.json")];
  const copy = Buffer.from(addon);
  copy.write(source, addon.indexOf(script));
  writeFileSync(addonFile, copy);
  rmSync(reportFile, { force: true });

  const pattern = `^(?!.*(${OTHER_SETUPS})).*(${breaks.map(({ name }) => name).join("|")})`;
  const options = [...VITEST_OPTIONS, "-t", pattern, `--outputFile=${reportFile}`];
  spawnSync(
    process.execPath,
    ["node_modules/vitest/vitest.mjs", "run", ...breaks.map(({ file }) => file), ...options],
    {
      cwd: ROOT,
      env: { ...process.env, BROKEN_ADDON: addonFile, NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} ${PRELOAD}` },
      stdio: "ignore",
    },
  );
  return JSON.parse(readFileSync(reportFile, "utf8"))
    .testResults.flatMap((file) => file.assertionResults)
    .filter(({ status }) => status === "passed" || status === "failed");
}

/** @param {ReturnType<typeof runTests>} tests */
const failureIn = (tests) => tests.find(({ status }) => status === "failed");

const parts = process.argv.slice(2);
const chosen = BREAKS.filter(({ rule }) => parts.length === 0 || parts.some((part) => rule.includes(part)));
if (chosen.length === 0) throw new Error(`No rule has the text: ${parts.join("; ")}`);
const sources = chosen.map((change) => withBreak(script, change));

// A failure shows a break only if the same test passes without it.
const unbroken = runTests(script, chosen);
const failure = failureIn(unbroken);
if (failure) throw new Error(`"${failure.fullName}" fails with no break: ${failure.failureMessages[0]}`);
const unknown = chosen.filter(({ name }) => !unbroken.some(({ fullName }) => fullName.includes(name)));
if (unknown.length > 0) throw new Error(`No test is named: ${unknown.map(({ name }) => name).join("; ")}`);

let caught = 0;
for (const [at, change] of chosen.entries()) {
  const failed = failureIn(runTests(sources[at], [change]));
  if (failed) caught++;
  console.log(`${failed ? "caught" : "MISSED"}  ${change.rule}`);
}
console.log(`Caught ${caught} of ${chosen.length} breaks`);
if (caught < chosen.length) process.exitCode = 1;
