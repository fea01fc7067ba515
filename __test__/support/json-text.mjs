// JSON text as other writers might spell it.
const PIECES = [
  ...'abnzAZ019 "\\/\b\f\n\r\t\0\x1f\x7féÅÅ\u0301\u0303\u0323\u0307\u0344\u1100\u1161\u11a8가\u2028\ud7ff\ue000\uff5e\uf900😀\u{1d15e}',
  "\ud800",
  "\udc00",
  "long ASCII run, over eight bytes",
];
const KEYS = [
  "",
  "0",
  "9",
  "10",
  "01",
  "-1",
  "4294967294",
  "4294967295",
  "__proto__",
  "toJSON",
  "prefix-a",
  "prefix-b",
];
const NUMBERS = ["-0", "0.0", "1e21", "1E-7", "0.000001", "0.0000001", "9007199254740993", "5e-324", "1e-999", "100"];

export function jsonText(random, depth = 0) {
  const { below, chance, pick, upTo } = random;
  const space = () => (chance(0.2) ? pick([" ", "\n", "\t", "\r\n  "]) : "");
  const digits = (most) => `${below(10)}${upTo(most, () => below(10)).join("")}`;
  const word = () => upTo(6, () => pick(PIECES)).join("");
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const spell = (unit) => {
    if (chance(0.15)) return unit === "/" ? "\\/" : escape(unit);
    return unit < " " || unit === '"' || unit === "\\" ? JSON.stringify(unit).slice(1, -1) : unit;
  };
  const quote = (text) => `"${text.split("").map(spell).join("")}"`;
  const member = () => `${space()}${quote(chance(0.5) ? pick(KEYS) : word())}${space()}:${jsonText(random, depth + 1)}`;
  const number = () =>
    (chance(0.3) ? "-" : "") +
    (chance(0.3) ? "0" : `${1 + below(9)}${chance(0.5) ? digits(20) : ""}`) +
    (chance(0.6) ? `.${"0".repeat(chance(0.3) ? below(8) : 0)}${digits(16)}` : "") +
    (chance(0.2) ? `${pick(["e", "E", "e+", "e-"])}${below(40)}` : "");

  const scalars = [() => quote(word()), number, () => pick([...NUMBERS, "true", "false", "null"])];
  const containers = [
    () => `[${upTo(5, () => jsonText(random, depth + 1))}${space()}]`,
    () => `{${upTo(8, member)}${space()}}`,
  ];
  return space() + pick(chance(1 - depth / 4) ? containers : scalars)() + space();
}

/** The text with one small edit, which may or may not leave it valid. */
export function mutated({ below, pick }, text) {
  const at = below(text.length);
  return text.slice(0, at) + pick(["", ...'"\\,:[]{}0-.eu \n\u00a0\0']) + text.slice(at + below(3));
}
