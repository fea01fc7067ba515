// Gets a checkout ready to run: installs what the lockfile names, if that is not there yet, and builds the addon.
// It needs only Node, and shows a step's output only when the step fails. `--no-build` stops after installing.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const root = new URL("../", import.meta.url);

/**
 * @param {string} path
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesIn(path) {
  const file = new URL(path, root);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")).packages : {};
}

/** npm lists what it installed in a lockfile of its own. Optional packages of other platforms are not in it. */
function isInstalled() {
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional }]) =>
      path === "" || (path in installed ? installed[path].version === version : optional),
  );
}

/** @param {string} announcement @param {string} command */
function step(announcement, command) {
  console.error(announcement);
  // Through a shell, because on Windows npm is a batch file.
  const { status, stdout, stderr, error } = spawnSync(command, {
    cwd: root,
    shell: true,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status === 0) return;
  console.error(error ?? stdout + stderr);
  console.error(`Failed: ${command}`);
  process.exit(1);
}

if (!isInstalled()) step("Installing dependencies...", "npm ci --include=dev --ignore-scripts --no-audit --no-fund");
if (process.argv.includes("--sqlite") && !existsSync(new URL("node_modules/better-sqlite3/build", root))) {
  // With the headers of this Node, a build from source downloads nothing.
  const prefix = join(process.execPath, "../..");
  if (existsSync(join(prefix, "include/node"))) process.env.npm_config_nodedir ??= prefix;
  step("Building SQLite, for the LangGraph example...", "npm rebuild better-sqlite3");
}
if (!process.argv.includes("--no-build"))
  step("Building the addon (the first build takes a few minutes)...", "npm run build");
