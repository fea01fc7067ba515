// Every ts and js block of the Markdown pages stands alone and type-checks, in an application that has the package
// installed. A block is also run, unless it `declare`s what it lacks, and prints what its `// prints:` comments say.
// One that imports Vitest is run by it.
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { node, root } from "../support/programs.mjs";
import { redisUrl } from "../support/redis.mjs";

const pages = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`),
]
  .filter((page) => page.endsWith(".md"))
  .map((page) => ({ page, text: readFileSync(join(root, page), "utf8") }));

const blocksOf = ({ page, text }) =>
  [...text.matchAll(/^ *```(ts|typescript|js|javascript)\r?\n(.*?)^ *```/gms)].map(
    ({ 1: language, 2: code, index }) => {
      const line = text.slice(0, index).split("\n").length;
      const extension = (/\brequire\(/.test(code) ? "c" : "m") + (language.startsWith("t") ? "ts" : "js");
      const isTest = code.includes('from "vitest"');
      return { file: `${page.replaceAll("/", "-")}-${line}${isTest ? ".test" : ""}.${extension}`, code, isTest };
    },
  );

const blocks = pages.flatMap(blocksOf);

const linksIn = (text) => [...text.matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, path]) => path);

let app;

beforeAll(() => {
  app = mkdtempSync(join(tmpdir(), "adjudicate-docs-"));
  const install = (name, source = join(root, "node_modules", name)) => {
    const path = join(app, "node_modules", name);
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(source, path, "junction");
  };
  install("@adjudicate/runtime", root);
  for (const name of ["@types/node", "ioredis", "redis", "tsx", "vitest"]) install(name);
  for (const { file, code } of blocks) writeFileSync(join(app, file), code);
  const { compilerOptions } = JSON.parse(readFileSync(join(root, "tsconfig.json"), "utf8"));
  writeFileSync(join(app, "tsconfig.json"), JSON.stringify({ compilerOptions, files: blocks.map(({ file }) => file) }));
});

afterAll(() => rmSync(app, { recursive: true }));

test("every block type-checks", async () => {
  expect(blocks.some(({ file }) => file.startsWith("README"))).toBe(true);
  expect(await node([join(root, "node_modules/typescript/bin/tsc")], { cwd: app })).toBe("");
});

test("the blocks that are tests pass", async () => {
  // Vitest would transform the linked package, which it leaves to Node once it is installed.
  const config = "export default { test: { server: { deps: { external: [/\\.js$/] } } } };";
  writeFileSync(join(app, "vitest.config.mjs"), config);
  const output = await node([join(root, "node_modules/vitest/vitest.mjs"), "run", "--reporter=json"], { cwd: app });
  const tests = blocks.filter(({ isTest }) => isTest);
  expect(JSON.parse(output)).toMatchObject({ success: true, numPassedTests: tests.length });
});

const programs = blocks.filter(({ code, isTest }) => !isTest && !/^declare /m.test(code));

test.for(programs)("$file prints what it says", async ({ file, code }) => {
  // A client with no URL would reach whatever Redis the developer has on the default port.
  expect(code).not.toMatch(/(createClient|new Redis)\((?!.*process\.env\.REDIS_URL)/);
  const promised = [...code.matchAll(/\/\/ prints: (.*)/g)].map(([, line]) => `${line}\n`).join("");
  const env = { REDIS_URL: redisUrl(), FORCE_COLOR: "0" };
  expect(await node(["--import", "tsx", file], { cwd: app, env })).toBe(promised);
});

test("the packed README and docs link only to files that are packed", () => {
  const pack = ["pack", "--dry-run", "--json", "--ignore-scripts"];
  const packed = JSON.parse(execFileSync("npm", pack, { cwd: root }))[0].files.map(({ path }) => path);
  const links = pages
    .filter(({ page }) => packed.includes(page))
    .flatMap(({ page, text }) => linksIn(text).map((path) => join(dirname(page), path)));
  expect(links).toContain("docs/api.md");
  expect(links.filter((link) => !packed.some((path) => `${path}/`.startsWith(`${link}/`)))).toEqual([]);
});

test.for(pages)("$page links only to files that exist", ({ page, text }) => {
  expect(linksIn(text).filter((path) => !existsSync(join(root, dirname(page), path)))).toEqual([]);
});

// GitHub makes a heading's anchor by lowering its case, dropping its punctuation, and turning its spaces into hyphens.
const anchorsIn = (text) =>
  [...text.replace(/^ *```.*?^ *```/gms, "").matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );

test("every link to a part of a page names one of its headings", () => {
  const headings = pages.flatMap(({ page, text }) => anchorsIn(text).map((anchor) => `${join(page)}#${anchor}`));
  const links = pages.flatMap(({ page, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*\.md)?(#[^)]*)\)/g)].map(([, path, anchor]) => ({
      from: page,
      to: (path ? join(dirname(page), path) : join(page)) + anchor,
    })),
  );
  expect(links).not.toEqual([]);
  expect(links.filter(({ to }) => !headings.includes(to))).toEqual([]);
});
