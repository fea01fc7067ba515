// Runs the operator's command as a child process.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { root } from "./programs.mjs";
import { redisUrl } from "./redis.mjs";

export const BIN = join(root, "cli/main.js");

/** Gives `{ code, out, err }`, and `json`, the output's lines parsed. */
export function cli(args, { env, cwd = root, bin = BIN, nodeArgs = [] } = {}) {
  const options = { cwd, env: { REDIS_URL: redisUrl(), TERM: "xterm", ...env }, maxBuffer: 2 ** 28 };
  return new Promise((resolve) => {
    execFile(process.execPath, [...nodeArgs, bin, ...args], options, (error, out, err) => {
      const json = args.includes("--json") ? (out.match(/.+/g) ?? []).map((line) => JSON.parse(line)) : undefined;
      resolve({ code: error ? (error.code ?? error.signal) : 0, out, err, json });
    });
  });
}

/** A folder with these of our packages installed, under the names given. */
export function applicationWith(packages) {
  const folder = mkdtempSync(join(tmpdir(), "adjudicate-cli-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "node_modules"));
  for (const [name, ours] of Object.entries(packages)) {
    symlinkSync(join(root, "node_modules", ours), join(folder, "node_modules", name), "junction");
  }
  return folder;
}

export const installedClients = [{ redis: "redis4" }, { redis: "redis5" }, { redis: "redis" }, { ioredis: "ioredis" }];
