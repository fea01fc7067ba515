// Runs Node programs as child processes, from the package's root, where they can import it by name.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { scaled } from "./scale.mjs";

export const root = fileURLToPath(new URL("../../", import.meta.url));

/** Gives what the process printed. It rejects unless the process ends by itself, with code 0. */
export async function node(args, { env, cwd = root } = {}) {
  const options = { cwd, env: { ...process.env, ...env }, timeout: scaled(100_000, 3_000_000), maxBuffer: 2 ** 26 };
  try {
    return (await promisify(execFile)(process.execPath, args, options)).stdout;
  } catch (error) {
    error.message += error.stdout;
    throw error;
  }
}

/** Runs a file of `programs/`, which prints one JSON value. */
export const program = async (name, ...args) =>
  JSON.parse(await node(["--expose-gc", `__test__/programs/${name}`, ...args]));
