// `npm run bench -- [filter...]` runs the rows of suites/ whose "suite: row" name holds every filter.
// Each suite gets a process of its own, so that none inherits another's heap or compiled code.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { describeMachine } from "./machine.mjs";
import { formatTable } from "./table.mjs";

/** @import { Row, Suite } from "./table.mjs" */

const filters = process.argv.slice(2).map((filter) => filter.toLowerCase());

/** @param {string} name */
async function loadSuite(name) {
  /** @type {Suite} */
  const { title, rows } = await import(`./suites/${name}.mjs`);
  /** @param {Row} row */
  const isWanted = (row) => filters.every((filter) => `${name}: ${row.name}`.toLowerCase().includes(filter));
  return { name, title, rows, wanted: rows.filter(isWanted) };
}

/** @param {string} name */
async function runSuite(name) {
  const { title, wanted } = await loadSuite(name);
  const results = [];
  for (const row of wanted) results.push({ row, measured: await row.measure() });
  console.log(`\n${title}\n\n${formatTable(results)}`);
}

async function runAll() {
  const files = readdirSync(new URL("suites", import.meta.url)).toSorted();
  const suites = await Promise.all(files.map((file) => loadSuite(basename(file, ".mjs"))));
  const chosen = suites.filter((suite) => suite.wanted.length > 0);
  if (chosen.length === 0) {
    const names = suites.flatMap(({ name, rows }) => rows.map((row) => `  ${name}: ${row.name}`));
    console.error(`No row matches. The rows are:\n${names.join("\n")}`);
    process.exit(1);
  }
  console.log(describeMachine());
  for (const { name } of chosen) {
    const args = [...process.execArgv, "--expose-gc", fileURLToPath(import.meta.url), ...filters];
    const { status } = spawnSync(process.execPath, args, {
      stdio: "inherit",
      env: { ...process.env, BENCH_SUITE: name },
    });
    if (status !== 0) process.exitCode = 1;
  }
}

await (process.env.BENCH_SUITE ? runSuite(process.env.BENCH_SUITE) : runAll());
