// Runs the operator's command as a child process.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { root } from "./programs.mjs";
import { queue } from "./queue.mjs";
import { freshRk, redisUrl } from "./redis.mjs";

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

/**
 * Runs it on a pseudo-terminal, and gives `{ code, screen }`. At a question it types `answer`, or what that function gives.
 * Python makes the terminal, because the arguments of `script` differ between systems.
 */
export async function cliOnTerminal(args, answer = "\n") {
  const program = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
  const env = { ...process.env, REDIS_URL: redisUrl(), TERM: "xterm", NO_COLOR: "1", ADJUDICATE_SEAL_KEYS: "" };
  const child = spawn("python3", ["-c", program, process.execPath, BIN, ...args], { cwd: root, env });
  onTestFinished(() => void child.kill());
  let [screen, isAnswered] = ["", false];
  child.stdout.setEncoding("utf8").on("data", async (chunk) => {
    if (!(screen += chunk).includes("[y/N]") || isAnswered) return;
    isAnswered = true;
    child.stdin.write(typeof answer === "function" ? await answer() : answer);
  });
  const [code] = await once(child, "close");
  return { code, screen };
}

/** A queue under a prefix of its own, and the command aimed at it. */
export function operatedQueue(client, options) {
  const rk = freshRk();
  const subject = queue(client, { rk, quotaPerSession: Infinity, ...options });
  const aim = ["--name", subject.name, "--prefix", rk("")];
  return {
    ...subject,
    run: (args, more) => cli([...args, ...aim], more),
    runOnTerminal: (args, answer) => cliOnTerminal([...args, ...aim], answer),
  };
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
