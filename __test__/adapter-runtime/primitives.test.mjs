import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as adapter from "@adjudicate/runtime/adapter-runtime";
import { expect, onTestFinished, test } from "vitest";
import { node, root } from "../support/programs.mjs";

const { primitive } = adapter;

test("a primitive is its four fields, with requirements of its own", () => {
  const fields = { status: "native_full", mode: "block_only", notes: "n", requirements: ["r"] };
  expect(primitive(...Object.values(fields))).toStrictEqual(fields);
  const [first, second] = ["a", "b"].map((notes) => adapter.unsupportedPrimitive(notes));
  expect(first).toStrictEqual({ status: "unsupported", mode: "observe_only", notes: "a", requirements: [] });
  expect(first.requirements).not.toBe(second.requirements);
});

test.each([
  [[], true],
  [["native_full", "native_full"], true],
  [["native_full", "managed_replay"], false],
  [[undefined], false],
])("native replay with primitives %j is %s", (levels, expected) => {
  const primitives = { ...levels.map((status) => ({ status })) };
  expect(adapter.supportsNativeReplay({ status: "unsupported", primitives })).toBe(expected);
});

test("allowAllFixtures answers afresh and at once, and only an injection is one", () => {
  const [first, second] = [1, 2].map(() => adapter.allowAllFixtures.resolveToolCall({}));
  expect(first).toStrictEqual({ action: "allow" });
  expect(first).not.toBe(second);
  const actions = ["allow", "block", "require_fixture", "inject"];
  expect(actions.filter((action) => adapter.isInjection({ action }))).toEqual(["inject"]);
});

test("loose values are read without coercion", () => {
  for (const record of [{ a: 1 }, new Date(), Object.create(null)]) expect(adapter.objectRecord(record)).toBe(record);
  expect([null, undefined, [1], "text", 1, () => {}].map(adapter.objectRecord)).toStrictEqual(Array(6).fill({}));
  expect(["", "a", 1, null].map(adapter.textOf)).toEqual(["", "a", undefined, undefined]);
  expect([adapter.firstString(1, "", null, " ", "b"), adapter.firstString("", 1), adapter.firstString()]).toEqual([
    " ",
    undefined,
    undefined,
  ]);
});

test.each([
  ["read", ["Read", "WebSearch", "fetch", "GREP", "read_thread", "thread_read", "éread\ud800"]],
  ["write", ["Write", "MultiEdit", "apply_patch", "Bash", "read_and_write", "spreadsheet_write"]],
  ["external_mutation", ["sendEmail", "deploy", "DELETE", "search_and_delete", "edit_then_send"]],
  ["unknown", ["", "shell", "remove_thread", "SpreadSheet", "threadthread"]],
])("these tools are %s: %j", (expected, names) => {
  expect(names.map((name) => adapter.sideEffectFromToolName(name))).toEqual(names.map(() => expected));
});

test.each([
  ["sideEffectFromToolName", undefined, "name must be a string"],
  ["supportsNativeReplay", {}, "manifest.primitives must be an object"],
])("%s names what is missing", (name, argument, message) => {
  expect(() => adapter[name](argument)).toThrow(message);
});

test("the main entry loads none of it", async () => {
  const loaded = await node(["-p", 'require("@adjudicate/runtime"), Object.keys(require.cache).join()']);
  expect(loaded).toContain("defer.js");
  expect(loaded).not.toContain("adapter-runtime");
});

test("the package under the old name gives the same values to import and require", async () => {
  const app = mkdtempSync(join(tmpdir(), "adjudicate-app-"));
  onTestFinished(() => rmSync(app, { recursive: true }));
  cpSync(join(root, "npm/isplay-adapter-runtime"), join(app, "node_modules/@isplay/adapter-runtime"), {
    recursive: true,
  });
  mkdirSync(join(app, "node_modules/@adjudicate"));
  symlinkSync(root, join(app, "node_modules/@adjudicate/runtime"), "junction");
  const source = `import("@isplay/adapter-runtime").then((old) => {
    const ours = require("@adjudicate/runtime/adapter-runtime");
    console.log(require("@isplay/adapter-runtime") === ours, Object.keys(ours).filter((name) => old[name] === ours[name]).length + "");
  })`;
  expect(await node(["-e", source], { cwd: app, env: { FORCE_COLOR: "0" } })).toBe("true 11\n");
});
