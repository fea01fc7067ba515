// Lays out dist/ with a folder for each package as it is published. Binaries are taken from the checkout's root.
//
// The checkout's own package.json cannot be published: it builds on install and packs its binary, and it cannot list
// platform packages, since `npm ci` fails on a version that is not published yet.
import { cpSync, existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const { values } = parseArgs({ options: { "allow-missing": { type: "boolean" }, repository: { type: "string" } } });
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

/** @param {string} folder */
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

const { scripts: _scripts, devDependencies: _tools, napi: _napi, files, ...main } = manifestIn(".");

/** Provenance needs `repository` to name the one that built the package. @param {string} folder @param {object} manifest */
function finish(folder, manifest) {
  const repository = values.repository && { type: "git", url: `git+${values.repository}.git` };
  cpSync("LICENSE", join(folder, "LICENSE"));
  writeFileSync(
    join(folder, "package.json"),
    `${JSON.stringify({ ...manifest, version: main.version, repository }, null, 2)}\n`,
  );
}

rmSync("dist", { recursive: true, force: true });

/** @type {Record<string, string>} */
const optionalDependencies = {};
for (const name of readdirSync("npm")) {
  const [manifest, folder] = [manifestIn(join("npm", name)), join("dist", name)];
  cpSync(join("npm", name), folder, { recursive: true });
  finish(folder, manifest);
  if (!manifest.os) continue;
  optionalDependencies[manifest.name] = main.version;
  if (existsSync(manifest.main)) cpSync(manifest.main, join(folder, manifest.main));
  else if (!values["allow-missing"]) throw new Error(`${manifest.main} is missing, so ${manifest.name} would be empty`);
}

const portable = /** @type {string[]} */ (files).filter((pattern) => pattern !== "*.node");
for (const path of ["README.md", ...portable.filter(existsSync)])
  cpSync(path, join("dist/runtime", path), { recursive: true });
finish("dist/runtime", { ...main, files: portable, optionalDependencies });
