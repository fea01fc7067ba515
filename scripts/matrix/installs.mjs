// Each way of getting the package into an application.
import assert from "node:assert";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { publishLocally } from "./registry.mjs";
import { newApp, npmTool, once, pack, pathWithoutRust, root, run } from "./shell.mjs";

const registry = once(publishLocally);

/**
 * Runs a program of app/, which ends in a park and resume on the Redis at REDIS_URL.
 * @param {string} app
 * @param {string[]} command
 * @param {Record<string, string>} [env]
 */
export async function expectResume(app, command, env) {
  assert.match(await run(app, command, { PATH: pathWithoutRust(), ...env }), /^resumed$/m);
}

/**
 * An application that has installed the published form, with no Rust and no install scripts.
 * @param {string[]} install
 * @param {object} [manifest]
 */
export async function published(install, manifest) {
  const app = newApp({ dependencies: { "@adjudicate/runtime": "*", redis: "6" }, ...manifest });
  const url = await registry();
  writeFileSync(join(app, ".npmrc"), `@adjudicate:registry=${url}\nignore-scripts=true\n`);
  const yarn = { npmScopes: { adjudicate: { npmRegistryServer: url } }, unsafeHttpWhitelist: ["127.0.0.1"] };
  const npmRegistryServer = (await run(app, ["npm", "config", "get", "registry"])).trim();
  const isolated = {
    pnpEnableEsmLoader: true,
    enableScripts: false,
    enableImmutableInstalls: false,
    enableTelemetry: false,
    globalFolder: join(app, ".cache"),
  };
  writeFileSync(join(app, ".yarnrc.yml"), JSON.stringify({ ...yarn, ...isolated, npmRegistryServer }));
  await run(app, install, { PATH: pathWithoutRust() });
  return app;
}

/** One that the other checks share. */
export const installed = once(() => published(["npm", "install"]));

/** @type {Record<string, () => Promise<unknown>>} */
export const installs = {
  async tarball() {
    const app = newApp();
    await run(app, ["npm", "install", await pack(root), "redis@6"], { PATH: pathWithoutRust() });
    await expectResume(app, ["node", "main.mjs"]);
    assert.match(await run(app, ["npx", "--no", "adjudicate-runtime", "stats"]), /^waiting +0$/m);
  },

  /** It installs the last commit. */
  async git() {
    const app = newApp();
    await run(app, ["npm", "install", `git+${pathToFileURL(root)}`, "redis@6"]);
    await expectResume(app, ["node", "main.mjs"]);
  },

  async npm() {
    const app = await installed();
    const [main, platform, ...others] = readdirSync(join(app, "node_modules/@adjudicate"));
    assert.deepEqual([main, others], ["runtime", []]);
    assert.match(platform, new RegExp(`^runtime-${process.platform}-${process.arch}`));
    const files = readdirSync(join(app, "node_modules/@adjudicate/runtime"));
    assert.deepEqual(files.sort(), [
      "CHANGELOG.md",
      "LICENSE",
      "README.md",
      "cli",
      "docs",
      "examples",
      "index.d.ts",
      "index.js",
      "lib",
      "package.json",
    ]);
    for (const program of ["main.mjs", "main.cjs"]) await expectResume(app, ["node", program]);
  },

  async pnpm() {
    await expectResume(await published([await npmTool("pnpm@10", "pnpm"), "install"]), ["node", "main.mjs"]);
  },

  async yarn1() {
    const yarn = await npmTool("yarn@1", "yarn");
    const source = (await run(root, ["npm", "config", "get", "registry"])).trim();
    await expectResume(await published([yarn, "--registry", source, "--cache-folder", ".cache"]), ["node", "main.mjs"]);
  },

  /** With Plug'n'Play, its default. */
  async yarn4() {
    const yarn = await npmTool("@yarnpkg/cli-dist@4", "yarn");
    await expectResume(await published([yarn, "install"]), [yarn, "node", "main.mjs"]);
  },

  async overrides() {
    const dependencies = { "@adjudicate/runtime": "*", redis: "6" };
    const overrides = { "@isplay/adapter-runtime": "npm:@adjudicate/isplay-adapter-runtime@^1" };
    const app = await published(["npm", "--version"], { dependencies, overrides });
    const adapter = newApp({
      name: "adapter",
      version: "1.0.0",
      dependencies: { "@isplay/adapter-runtime": "^0.1.0" },
    });
    await run(app, ["npm", "install", await pack(adapter)]);
    const guess = await run(app, ["node", "-p", 'require("@isplay/adapter-runtime").sideEffectFromToolName("send")']);
    assert.equal(guess.trim(), "external_mutation");
    await expectResume(app, ["node", "main.mjs"]);
  },
};
