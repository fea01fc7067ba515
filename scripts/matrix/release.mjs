// Earlier releases, built from git.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./shell.mjs";

/** Builds a commit under .tools/, once. Gives its folder. @param {string} commit */
export async function buildRelease(commit) {
  const folder = join(root, ".tools", `release-${commit}`);
  if (!existsSync(folder)) await run(root, ["git", "clone", "--quiet", "--no-checkout", root, folder]);
  await run(folder, ["git", "checkout", "--quiet", commit]);
  // The package's `prepare` script builds the addon.
  if (!readdirSync(folder).some((name) => name.endsWith(".node"))) await run(folder, ["npm", "ci"]);
  return folder;
}
