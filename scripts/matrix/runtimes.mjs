// The runtimes, processors and servers on which the installed package must work.
import { join } from "node:path";
import { expectResume, installed, published } from "./installs.mjs";
import { conda, npmTool, root, run } from "./shell.mjs";

/** @param {string} program @param {string[]} args */
async function onRuntime(program, ...args) {
  for (const file of ["main.mjs", "main.cjs", "workers.cjs"])
    await expectResume(await installed(), [program, ...args, file]);
  return (await run(root, [program, "--version"])).split("\n")[0];
}

/** Error texts and Lua differ between servers, so the scripts' tests run too. @param {string} REDIS_SERVER */
async function onServer(REDIS_SERVER) {
  await run(root, ["npx", "vitest", "run", "__test__/atomic", "/conformance", "waits/arguments"], { REDIS_SERVER });
  return (await run(root, [REDIS_SERVER, "--version"])).replace(/ sha=.*/s, "");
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
  bun: async () => onRuntime(await npmTool("bun@1", "bun")),
  deno: async () => onRuntime(await npmTool("deno@2", "deno"), "run", "--allow-all"),

  redis: () => onServer("redis-server"),
  redis8: async () => onServer(join(await conda("redis8", "redis-server=8"), "bin/redis-server")),
  valkey: async () => onServer(join(await conda("valkey", "valkey-server"), "bin/valkey-server")),

  async "glibc-2.28"() {
    const libraries = join(await conda("glibc", "sysroot_linux-64=2.28"), "x86_64-conda-linux-gnu/sysroot/lib64");
    const loader = [join(libraries, "ld-linux-x86-64.so.2"), "--library-path", libraries];
    await expectResume(await crossBuilt("linux-x64-gnu"), [...loader, await node22(), "main.mjs"]);
  },

  /** Needs qemu-aarch64, from Debian's qemu-user. */
  async arm64() {
    const prefix = await conda("arm64", "--platform", "linux-aarch64", "nodejs=20", "sysroot_linux-aarch64=2.28");
    const emulator = ["qemu-aarch64", "-L", join(prefix, "aarch64-conda-linux-gnu/sysroot")];
    await expectResume(await crossBuilt("linux-arm64-gnu"), [...emulator, join(prefix, "bin/node"), "main.mjs"]);
  },
};
