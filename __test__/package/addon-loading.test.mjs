// What a user is told when no binary fits.
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { node, root } from "../support/programs.mjs";

async function loadOn(platform, arch, { glibc, brokenPackage } = {}) {
  const app = mkdtempSync(join(tmpdir(), "adjudicate-app-"));
  onTestFinished(() => rmSync(app, { recursive: true }));
  for (const path of ["index.js", "lib"]) cpSync(join(root, path), join(app, path), { recursive: true });
  if (brokenPackage) {
    mkdirSync(join(app, "node_modules", brokenPackage), { recursive: true });
    writeFileSync(join(app, "node_modules", brokenPackage, "index.node"), "not a binary");
  }
  const source = `
    Object.defineProperties(process, ${JSON.stringify({ platform: { value: platform }, arch: { value: arch } })});
    process.report.getReport = () => (${JSON.stringify({ header: { glibcVersionRuntime: glibc } })});
    try { require("./index.js") } catch ({ code, message }) { console.log(code, message) }`;
  return node(["-e", source], { cwd: app });
}

test.each([
  ["linux-x64-gnu", "linux", "x64", "2.36"],
  ["linux-arm64-musl", "linux", "arm64", undefined],
  ["darwin-arm64", "darwin", "arm64", undefined],
  ["win32-x64-msvc", "win32", "x64", undefined],
])("a missing %s package is named, with the cure", async (target, platform, arch, glibc) => {
  const message = await loadOn(platform, arch, { glibc });
  expect(message).toContain(`ERR_ADDON_UNAVAILABLE @adjudicate/runtime has no addon for ${target}.`);
  expect(message).toContain(`npm install @adjudicate/runtime-${target}`);
  expect(message).toContain("lockfile");
});

test("a binary that does not load gives the system's reason", async () => {
  const message = await loadOn("darwin", "x64", { brokenPackage: "@adjudicate/runtime-darwin-x64" });
  expect(message).toMatch(/did not load: .*index\.node/);
});

test("a platform without a package is told to build from source", async () => {
  expect(await loadOn("linux", "arm")).toMatch(/no addon for linux-arm\. .*build from source/);
});
