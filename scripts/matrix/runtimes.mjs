// The runtimes, processors and servers on which the installed package must work.
import { join } from "node:path";
import { aiSdk7 } from "./ai-sdk.mjs";
import { expectResume, installed, published } from "./installs.mjs";
import { musl } from "./musl.mjs";
import { conda, debian, npmTool, root, run } from "./shell.mjs";

/** @param {string} program @param {string[]} args */
async function onRuntime(program, ...args) {
  for (const file of ["main.mjs", "main.cjs", "workers.cjs"])
    await expectResume(await installed(), [program, ...args, file]);
  return (await run(root, [program, "--version"])).split("\n")[0];
}

/**
 * Error texts and Lua differ between servers, so the scripts' tests run on each.
 * @param {string} prefix
 * @param {string} program
 * @param {string[]} options More for Vitest.
 */
async function onServer(prefix, program, ...options) {
  const env = { REDIS_SERVER: join(prefix, "bin", program), LD_LIBRARY_PATH: join(prefix, "lib/x86_64-linux-gnu") };
  const tests = ["/atomic/", "/conformance", "/waits/arguments", "/histories/", "/full-redis"];
  await run(root, ["npx", "vitest", "run", ...tests, ...options], env);
  return (await run(root, [env.REDIS_SERVER, "--version"], env)).replace(/ sha=.*/s, "");
}

/** An application whose platform package holds a binary built as the release builds it. @param {string} target */
async function crossBuilt(target) {
  const tools = await conda("cross", "rust=1.94", "rust-std-aarch64-unknown-linux-gnu", "zig");
  await run(root, ["cargo", "install", "--locked", "--debug", "--root", tools, "cargo-zigbuild"]);
  const app = await published(["npm", "install", "--os=linux", `--cpu=${target.split("-")[1]}`, "--libc=glibc"]);
  const folder = join(app, `node_modules/@adjudicate/runtime-${target}`);
  await run(root, [process.execPath, "scripts/cross-build.mjs", target, folder], {
    PATH: `${tools}/bin:${process.env.PATH}`,
  });
  return app;
}

const node22 = async () => join(await conda("node22", "nodejs=22"), "bin/node");

/** @type {Record<string, () => Promise<unknown>>} */
export const runtimes = {
  node: () => onRuntime(process.execPath),
  node22: async () => onRuntime(await node22()),
  node24: async () => onRuntime(join(await conda("node24", "nodejs=24"), "bin/node")),
  "ai-7": async () => aiSdk7(await node22()),
  bun: async () => onRuntime(await npmTool("bun@1", "bun")),
  "bun-client": async () => expectResume(await installed(), [await npmTool("bun@1", "bun"), "bun-client.mjs"]),
  deno: async () => onRuntime(await npmTool("deno@2", "deno"), "run", "--allow-all"),

  // The tests' cluster and Sentinel group need settings that came with Redis 7.
  async redis6() {
    const excluded = "--exclude=**/atomic/{bursts,cluster,migrating-slot,sentinel}.test.mjs";
    const withoutClusters = [excluded, "--testNamePattern=^(?!.*cluster)"];
    return onServer(await conda("redis6", "redis-server=6.2"), "redis-server", ...withoutClusters);
  },
  redis7: async () => onServer(join(await debian("amd64", "redis-server"), "usr"), "redis-server"),
  redis8: async () => onServer(await conda("redis8", "redis-server=8"), "redis-server"),
  valkey: async () => onServer(await conda("valkey", "valkey-server"), "valkey-server"),

  async "glibc-2.28"() {
    const libraries = join(await conda("glibc", "sysroot_linux-64=2.28"), "x86_64-conda-linux-gnu/sysroot/lib64");
    const loader = [join(libraries, "ld-linux-x86-64.so.2"), "--library-path", libraries];
    await expectResume(await crossBuilt("linux-x64-gnu"), [...loader, await node22(), "main.mjs"]);
  },

  musl,

  async arm64() {
    const [qemu, prefix] = [await debian("amd64", "qemu-user-static"), await debian("arm64", "nodejs")];
    const node = [join(qemu, "usr/bin/qemu-aarch64-static"), "-L", prefix, join(prefix, "usr/bin/node")];
    await expectResume(await crossBuilt("linux-arm64-gnu"), [...node, "main.mjs"]);
    return (await run(root, [...node, "--version"])).trim();
  },
};
