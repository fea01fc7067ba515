// The last release. BENCH_OTHER_BUILD may name a built checkout of it. Without that, it is built from git.
import { createRequire } from "node:module";
import { resolve } from "node:path";

export const RELEASE = "88b0c4f";

/** @param {string} path An entry, from the checkout's root. */
export async function loadRelease(path) {
  const checkout =
    process.env.BENCH_OTHER_BUILD ?? (await (await import("../scripts/matrix/release.mjs")).buildRelease(RELEASE));
  return createRequire(import.meta.url)(resolve(checkout, path));
}
