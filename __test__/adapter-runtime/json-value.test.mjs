import { runInNewContext, runInThisContext } from "node:vm";
import { toJsonValue } from "@adjudicate/runtime/adapter-runtime";
import { describe, expect, test } from "vitest";
import { seeded } from "../support/random.mjs";

const range = (length) => Array.from({ length }, (_, index) => index);
const nest = (depth, core) => (depth === 0 ? core : [nest(depth - 1, core)]);
const throws = () => {
  throw new Error("boom");
};

// As source, so that each can be made in another realm too.
const CASES = [
  ["[undefined, () => {}, Symbol(), , NaN, Infinity, -Infinity, new Date(NaN)]", Array(8).fill(null)],
  ["({ gone: undefined, [Symbol()]: 1 })", { gone: null }],
  [
    "[-0, 1.5, true, null, -12345678901234567890n, new Date(0)]",
    [0, 1.5, true, null, "-12345678901234567890", "1970-01-01T00:00:00.000Z"],
  ],
  ["'x'.repeat(200000)", "x".repeat(200_000)],
  ["'x'.repeat(200001)", `${"x".repeat(200_000)}[TRUNCATED]`],
  ["'x'.repeat(199999) + '😀'", `${"x".repeat(199_999)}[TRUNCATED]`],
  [
    "Object.assign(new TypeError('m'), { stack: 's', code: 1, toJSON: () => 1 })",
    { name: "TypeError", message: "m", stack: "s" },
  ],
  ["Object.assign(new Error(), { stack: undefined })", { name: "Error", message: "", stack: null }],
  ["[...Array(501).keys()]", range(500)],
  ["new Array(2 ** 32 - 1)", Array(500).fill(null)],
  ["new Set(Array(501).keys())", range(500)],
  ["new Map([...Array(501).keys()].entries())", { ...range(500) }],
  ["new Map([[null, 1], [Symbol('s'), 2], [Object.create(null), 3]])", { null: 1, "Symbol(s)": 2, "[UNREADABLE]": 3 }],
  ["({ toJSON: () => ({ a: 1n, toJSON: () => 2 }) })", { a: "1", toJSON: null }],
  ["({ a: 1, toJSON() { return this } })", { a: 1, toJSON: null }],
  ["({ toJSON() { return { self: this } } })", { self: "[CIRCULAR]" }],
  ["Object.create({ inherited: 1 }, { hidden: { value: 1 }, own: { value: 2, enumerable: true } })", { own: 2 }],
  ["new Uint8Array([7, 8])", { 0: 7, 1: 8 }],
  ["new Uint8Array(1e8)", "[TRUNCATED]"],
  ["{ const a = { list: [] }; a.list.push(a, new Set([a])); a }", { list: ["[CIRCULAR]", ["[CIRCULAR]"]] }],
  ["{ const twice = { a: 1 }; [twice, twice] }", [{ a: 1 }, { a: 1 }]],
  ["({ get a() { throw 1 }, b: { toJSON() { throw 1 } }, c: 1 })", { a: "[UNREADABLE]", b: "[UNREADABLE]", c: 1 }],
  ["{ const odd = new Proxy({}, { ownKeys() { throw 1 } }); [odd, odd] }", ["[UNREADABLE]", "[UNREADABLE]"]],
  ["{ const { proxy, revoke } = Proxy.revocable({}, {}); revoke(); proxy }", "[UNREADABLE]"],
];

describe.each([
  ["this realm", runInThisContext],
  ["another realm", runInNewContext],
])("in %s", (_, run) => {
  test.each(CASES)("%s", (source, expected) => expect(toJsonValue(run(source))).toStrictEqual(expected));
});

test("a Buffer is base64 up to 4,096 bytes, and a URL is its text", () => {
  const described = (byteLength, data) => ({ type: "Buffer", encoding: "base64", byteLength, data });
  expect(toJsonValue([Buffer.alloc(4096), Buffer.alloc(4097), new URL("https://example.com/a")])).toEqual([
    described(4096, Buffer.alloc(4096).toString("base64")),
    described(4097, "[TRUNCATED]"),
    "https://example.com/a",
  ]);
});

test("__proto__ is an ordinary key", () => {
  for (const value of [JSON.parse('{"__proto__":{"a":1}}'), new Map([["__proto__", { a: 1 }]])]) {
    expect(JSON.stringify(toJsonValue(value))).toBe('{"__proto__":{"a":1}}');
  }
});

test("a container at depth 24 is cut, and a scalar there is not", () => {
  expect(toJsonValue(nest(23, [1, new Date(0), [], {}]))).toEqual(
    nest(23, [1, new Date(0).toJSON(), "[MAX_DEPTH]", "[MAX_DEPTH]"]),
  );
});

test("a graph that shares itself is cut after a million values", () => {
  let graph = 1;
  for (const _ of range(20)) graph = Array(500).fill(graph);
  const text = JSON.stringify(toJsonValue(graph));
  expect(text.match(/1/g).length).toBeGreaterThan(990_000);
  expect(text.length).toBeLessThan(2_300_000);
  expect(text).toMatch(/"\[TRUNCATED\]"\]$/);
});

test("shared text is cut after 64 million code units, in values or in keys", () => {
  const text = "x".repeat(200_000);
  for (const item of [text, { [text]: 1 }]) expect(toJsonValue(Array(500).fill(item)).indexOf("[TRUNCATED]")).toBe(320);
  expect(toJsonValue({ [text.repeat(100)]: 1 })).toBe("[TRUNCATED]");
});

test("seeded values never throw, and always survive JSON", () => {
  for (let seed = 0; seed < 3000; seed++) {
    const { chance, pick, upTo } = seeded(seed);
    const made = [];
    const name = () => pick(["a", "0", "__proto__", "toJSON", "length", "message", "\ud800", ""]);
    const leaf = () =>
      pick([
        undefined,
        null,
        -0,
        NaN,
        1e308,
        2n ** 70n,
        "\udc00",
        Symbol(),
        throws,
        new Date(NaN),
        Buffer.from("b"),
        ...made,
      ]);
    const make = (depth) => {
      if (chance(depth / 5)) return leaf();
      const children = () => upTo(4, () => make(depth + 1));
      const value = pick([
        children,
        () => new Set(children()),
        () => new Map(children().map((child) => [leaf(), child])),
        () => new Error("e"),
        () => Object.create(pick([null, Object.prototype, Error.prototype, Date.prototype, Buffer.prototype])),
      ])();
      made.push(value);
      for (const child of Array.isArray(value) ? [] : children()) {
        const property = pick([{ value: child }, { get: throws }, { value: () => child }]);
        Object.defineProperty(value, name(), { enumerable: true, configurable: true, ...property });
      }
      return chance(0.1) ? new Proxy(value, { [pick(["get", "ownKeys", "getPrototypeOf"])]: throws }) : value;
    };
    const result = toJsonValue(make(0));
    expect(JSON.parse(JSON.stringify(result)), `seed ${seed}`).toStrictEqual(result);
  }
});
