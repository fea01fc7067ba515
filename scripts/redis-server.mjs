// The one way that tests, benchmarks and examples get a Redis: a server of their own, on a free loopback port.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PREFIX = fileURLToPath(new URL("../.tools/redis", import.meta.url));
// REDIS_SERVER names one program, to try the suite on another version.
const { REDIS_SERVER } = process.env;
const CANDIDATES = REDIS_SERVER
  ? [REDIS_SERVER]
  : ["redis-server", "valkey-server", join(PREFIX, "bin", "redis-server")];
// A Sentinel says only the second.
const READY = /ready to accept connections|\+monitor master/i;

/** @param {string} command @param {string[]} args @param {"ignore" | "inherit"} [stdio] */
const succeeds = (command, args, stdio = "ignore") =>
  spawnSync(command, args, { stdio, env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } }).status === 0;

const installed = () => CANDIDATES.find((command) => succeeds(command, ["--version"]));

function install() {
  const conda = ["create", "-q", "-y", "-p", PREFIX, "--override-channels", "-c", "conda-forge", "redis-server"];
  if (succeeds("micromamba", conda, "inherit") || process.getuid?.() !== 0) return;
  if (succeeds("apt-get", ["update", "-qq"], "inherit")) {
    succeeds("apt-get", ["install", "-y", "-qq", "redis-server"], "inherit");
  }
}

/** The server on PATH. Without one, it installs one if that needs no prompt. */
export function findRedisServer() {
  const found = installed() ?? (install(), installed());
  if (found !== undefined) return found;
  const line = process.platform === "darwin" ? "brew install redis" : "sudo apt-get install redis-server";
  throw new Error(`Neither redis-server nor valkey-server is on PATH. Install one and try again:\n\n  ${line}\n`);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/**
 * Resolves with the function that kills it, once it accepts commands.
 * @param {string[]} settings
 * @returns {Promise<() => Promise<void>>}
 */
async function launch(settings) {
  const command = findRedisServer();
  const child = spawn(command, settings, { stdio: ["ignore", "pipe", "pipe"] });
  const kill = () => void child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = once(child, "close").then(() => void process.off("exit", kill));
  let output = "";
  await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => READY.test((output += chunk)) && resolve(true));
    }
    closed.then(() => reject(new Error(`${command} did not start:\n${output}`)), reject);
  });
  return () => (kill(), closed);
}

/**
 * @typedef {object} RedisServer
 * @property {string} url
 * @property {number} port
 * @property {() => Promise<void>} restart Kills it, and starts it again on the same port and files.
 * @property {() => Promise<void>} stop
 */

/**
 * @param {{ args?: string[] | (() => Promise<string[]> | string[]), config?: string }} [options] `args` are more
 *   arguments for the server: a function is called for each try, so it may pick ports. `config` is the path of a
 *   configuration file, which a Sentinel must have.
 * @returns {Promise<RedisServer>}
 */
export async function startRedis({ args = [], config } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "adjudicate-redis-"));
  const discard = () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  process.once("exit", discard);
  for (let tries = 1; ; tries++) {
    const [extra, port] = [Array.isArray(args) ? args : await args(), await freePort()];
    const settings = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", dir, "--save", "", ...extra];
    if (config !== undefined) settings.unshift(config);
    try {
      let kill = await launch(settings);
      return {
        url: `redis://127.0.0.1:${port}`,
        port,
        async restart() {
          await kill();
          kill = await launch(settings);
        },
        async stop() {
          await kill();
          process.off("exit", discard);
          discard();
        },
      };
    } catch (error) {
      // Another process may take a free port before the server does.
      if (tries === 5 || !/in use/i.test(`${error}`)) throw error;
    }
  }
}
