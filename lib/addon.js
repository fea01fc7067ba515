// Loads the native addon: the one that was built here, or else the one in this platform's package.
"use strict";

const { codedError, messageOf } = require("./errors.js");

/**
 * Each name is spelled out, so that tools which trace files for a deployment find it.
 * @type {Record<string, () => unknown>}
 */
const PACKAGES = {
  "linux-x64-gnu": () => require("@adjudicate/runtime-linux-x64-gnu"),
  "linux-x64-musl": () => require("@adjudicate/runtime-linux-x64-musl"),
  "linux-arm64-gnu": () => require("@adjudicate/runtime-linux-arm64-gnu"),
  "linux-arm64-musl": () => require("@adjudicate/runtime-linux-arm64-musl"),
  "darwin-x64": () => require("@adjudicate/runtime-darwin-x64"),
  "darwin-arm64": () => require("@adjudicate/runtime-darwin-arm64"),
  "win32-x64-msvc": () => require("@adjudicate/runtime-win32-x64-msvc"),
};

const platform = `${process.platform}-${process.arch}`;

/** On Linux both C libraries are tried: asking Node which it has takes longer than the whole import. */
function load() {
  const targets = Object.keys(PACKAGES).filter((target) => `${target}-`.startsWith(`${platform}-`));
  // Where no package exists, only a build from source can, under one of the names that napi gives it.
  const candidates = targets.length > 0 ? targets : [platform, `${platform}-gnu`];
  /** @type {Record<string, unknown>} */
  const broken = {};
  for (const target of candidates) {
    const builtHere = () => require(`../adjudicate-runtime.${target}.node`);
    for (const attempt of target in PACKAGES ? [builtHere, PACKAGES[target]] : [builtHere]) {
      try {
        return attempt();
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code !== "MODULE_NOT_FOUND") broken[target] = error;
      }
    }
  }
  throw explain(targets, broken);
}

/**
 * @param {string[]} targets
 * @param {Record<string, unknown>} broken Why each binary that is there did not load.
 */
function explain(targets, broken) {
  const report = /** @type {{ header?: { glibcVersionRuntime?: string } } | undefined} */ (process.report?.getReport());
  const target =
    targets.length > 1 ? `${platform}-${report?.header?.glibcVersionRuntime ? "gnu" : "musl"}` : targets[0];
  const name = `@adjudicate/runtime-${target}`;
  const cause = broken[target ?? platform];
  let cure = `Its package, ${name}, is not installed. Install with optional dependencies on, on the platform that runs the code. A lockfile made on another platform may lack it: then delete node_modules and the lockfile and install again, or run "npm install ${name}". A bundler must leave @adjudicate/runtime external.`;
  if (cause)
    cure = `The binary of ${name} is there but did not load: ${messageOf(cause)}. Reinstall it. With glibc it needs 2.28 or later.`;
  if (!target) cure = "No package is built for it. Install from the git repository, with Rust, to build from source.";
  const message = `@adjudicate/runtime has no addon for ${target ?? platform}. ${cure}`;
  return codedError("ERR_ADDON_UNAVAILABLE", message, cause ? { cause } : undefined);
}

/** @type {typeof import("./addon.generated.js")} */
module.exports = load();
