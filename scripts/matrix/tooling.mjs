// The compilers, test runners, bundlers and linters that applications and releases put the package through.
import { join } from "node:path";
import { expectResume, installed, published } from "./installs.mjs";
import { next } from "./next.mjs";
import { conda, npmTool, pack, root, run } from "./shell.mjs";

/** @param {string} name */
const devTool = (name) => join(root, "node_modules/.bin", name);

/** @type {Record<string, () => Promise<unknown>>} */
export const tooling = {
  /** With no Redis client and no Node types installed. */
  async typescript() {
    const app = await published(["npm", "install"], { dependencies: { "@adjudicate/runtime": "*" } });
    const strict = ["--strict", "--skipLibCheck", "false", "--target", "es2022", "typed.mts"];
    for (const tsc of [devTool("tsc"), await npmTool("typescript@5", "tsc")]) {
      for (const [module, resolution] of [
        ["nodenext", "nodenext"],
        ["esnext", "bundler"],
      ]) {
        await run(app, [tsc, "--module", module, "--moduleResolution", resolution, ...strict]);
        await expectResume(app, ["node", "typed.mjs"]);
      }
    }
  },

  async publint() {
    await installed();
    const publint = await npmTool("publint", "publint");
    for (const name of ["runtime", "isplay-adapter-runtime"]) await run(root, [publint, "--strict", `dist/${name}`]);
  },

  async attw() {
    await installed();
    await run(root, [await npmTool("@arethetypeswrong/cli", "attw"), await pack(join(root, "dist/runtime"))]);
  },

  async jest() {
    const config = JSON.stringify({ testMatch: ["**/fake-timers.cjs"], transform: {} });
    await run(await installed(), [devTool("jest"), "--config", config]);
  },

  async vitest() {
    for (const pool of ["threads", "forks"])
      await run(await installed(), [devTool("vitest"), "run", "--globals", `--pool=${pool}`]);
  },

  async esbuild() {
    const options = ["--bundle", "--platform=node", "--external:@adjudicate/runtime", "--outfile=bundle.cjs"];
    await run(await installed(), [await npmTool("esbuild", "esbuild"), "main.cjs", ...options]);
    await expectResume(await installed(), ["node", "bundle.cjs"]);
  },

  next,

  actionlint: async () => void (await run(root, [join(await conda("actionlint", "actionlint"), "bin/actionlint")])),
};
