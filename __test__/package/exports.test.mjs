import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json";
import { node, root } from "../support/programs.mjs";

const entries = Object.entries(manifest.exports).filter(([, entry]) => entry.types);

test.each(entries)("import and require of %s give the values that its types declare", async (subpath, { types }) => {
  const declarations = readFileSync(join(root, types), "utf8").matchAll(/^export declare \w+ (\w+)/gm);
  const declared = [...new Set(Array.from(declarations, ([, name]) => name))].sort();
  const specifier = JSON.stringify(manifest.name + subpath.slice(1));
  const source = `import(${specifier}).then((imported) => {
    const required = require(${specifier});
    const names = Object.keys(required).sort();
    console.log(JSON.stringify([names, names.filter((name) => name in imported && imported[name] === required[name])]));
  })`;
  expect(JSON.parse(await node(["-e", source]))).toEqual([declared, declared]);
});

test("/waits gives its two functions, and the errors that a handler throws", async () => {
  const source = `console.log(Object.keys(require("${manifest.name}/waits")).sort().join(" "))`;
  expect(await node(["-e", source])).toBe("FatalError RetryAfterError createAgentRuns createWaits\n");
});
