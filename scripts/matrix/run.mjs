// `npm run matrix` runs every install check, and `npm run matrix -- pnpm bun` runs those. It is made for Debian 12 on
// x64, and takes other runtimes, servers and compilers from Debian and, with micromamba, from conda-forge.
import { startRedis } from "../redis-server.mjs";
import { installs } from "./installs.mjs";
import { runtimes } from "./runtimes.mjs";
import { tooling } from "./tooling.mjs";
import { upgrades } from "./upgrade.mjs";

const checks = { ...installs, ...tooling, ...runtimes, ...upgrades };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(checks);
if (!chosen.every((name) => Object.hasOwn(checks, name)))
  throw new Error(`The checks are ${Object.keys(checks).join(", ")}`);

const server = await startRedis();
process.env.REDIS_URL = server.url;
for (const name of chosen) {
  try {
    console.log("ok    ", name, (await checks[name]()) ?? "");
  } catch (error) {
    console.log("FAILED", name, /** @type {Error} */ (error).message);
    process.exitCode = 1;
  }
}
await server.stop();
