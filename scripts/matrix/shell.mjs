// Commands, folders and tools for the install checks.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const root = fileURLToPath(new URL("../..", import.meta.url));

const scratch = mkdtempSync(join(tmpdir(), "adjudicate-matrix-"));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));

/**
 * Gives the output, or rejects with it. What `npm run` put in the environment is left out, as a user would not have it.
 * @param {string} cwd
 * @param {string[]} command
 * @param {Record<string, string>} [env]
 */
export async function run(cwd, [program, ...args], env) {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("npm_")));
  const options = { cwd, env: { ...inherited, ...env }, maxBuffer: 2 ** 26, timeout: 900_000 };
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (/** @type {any} */ error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

export const emptyFolder = () => mkdtempSync(join(scratch, "folder-"));

/** A new application outside the checkout, with the programs of app/. @param {object} [manifest] */
export function newApp(manifest) {
  const app = emptyFolder();
  cpSync(fileURLToPath(new URL("app", import.meta.url)), app, { recursive: true });
  writeFileSync(join(app, "package.json"), JSON.stringify({ name: "app", private: true, ...manifest }));
  return app;
}

/** Gives the tarball's path. @param {string} folder */
export async function pack(folder) {
  const destination = emptyFolder();
  const name = await run(folder, ["npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", destination]);
  return join(destination, name.trim().split("\n").at(-1) ?? "");
}

/**
 * Installs conda-forge packages under .tools/, once. Gives their prefix.
 * @param {string} name
 * @param {string[]} specs
 */
export async function conda(name, ...specs) {
  const prefix = join(root, ".tools", name);
  if (existsSync(join(prefix, "conda-meta/history"))) return prefix;
  await run(root, [
    "micromamba",
    "create",
    "-q",
    "-y",
    "-p",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    ...specs,
  ]);
  return prefix;
}

/**
 * Unpacks Debian packages and all that they depend on under .tools/, once, installing nothing. Gives their root.
 * @param {"amd64" | "arm64"} architecture
 * @param {string} name
 * @param {string} [suite] In place of this machine's, on the same mirror.
 */
export async function debian(architecture, name, suite) {
  const prefix = join(root, ".tools", `${name}-${architecture}`);
  if (existsSync(prefix)) return prefix;
  const [state, unpacked] = [emptyFolder(), emptyFolder()];
  for (const folder of ["lists/partial", "archives/partial"]) mkdirSync(join(state, folder), { recursive: true });
  writeFileSync(join(state, "status"), "");
  const mirror = (await run(root, ["apt-get", "indextargets", "--format", "$(REPO_URI)"])).split("\n")[0];
  writeFileSync(join(state, "list"), `deb ${mirror} ${suite} main\n`);
  const settings = {
    ...(suite && { "Dir::Etc::sourcelist": join(state, "list"), "Dir::Etc::sourceparts": "-" }),
    "APT::Architecture": architecture,
    "APT::Architectures": architecture,
    "Dir::State": state,
    "Dir::State::status": join(state, "status"),
    "Dir::Cache": state,
  };
  const apt = ["apt-get", "-qq", ...Object.entries(settings).flatMap((setting) => ["-o", setting.join("=")])];
  await run(root, [...apt, "update"]);
  await run(root, [...apt, "install", "--download-only", "--no-install-recommends", name]);
  for (const file of readdirSync(join(state, "archives")).filter((file) => file.endsWith(".deb"))) {
    await run(root, ["dpkg-deb", "--extract", join(state, "archives", file), unpacked]);
  }
  cpSync(unpacked, prefix, { recursive: true, verbatimSymlinks: true });
  return prefix;
}

/**
 * Installs an npm package under .tools/, once. Gives the path of its program.
 * @param {string} spec
 * @param {string} program
 */
export async function npmTool(spec, program) {
  const prefix = join(root, ".tools", spec.replaceAll(/\W/g, ""));
  const path = join(prefix, "node_modules/.bin", program);
  if (!existsSync(path)) await run(root, ["npm", "install", "--no-save", "--prefix", prefix, spec]);
  return path;
}

export const pathWithoutRust = () =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => !existsSync(join(folder, "cargo")) && !existsSync(join(folder, "rustc")))
    .join(delimiter);

/**
 * @template T
 * @param {() => Promise<T>} make
 */
export function once(make) {
  /** @type {Promise<T> | undefined} */
  let made;
  return () => (made ??= make());
}
