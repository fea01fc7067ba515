// Keys as the environment spells them.
"use strict";

const { misuse } = require("./usage.js");

/**
 * Strings separated by commas, or a JSON array, in which `{ "hex": ... }` is a key of bytes.
 * @param {string} name The variable's.
 * @returns {(string | Uint8Array)[] | undefined}
 */
exports.readKeys = function readKeys(name) {
  const text = process.env[name] ?? "";
  if (text.trim() === "") return undefined;
  if (!text.trim().startsWith("[")) return text.split(",").map((key) => key.trim());
  try {
    return JSON.parse(text).map((/** @type {any} */ key) =>
      typeof key === "string" ? key : Buffer.from(key.hex, "hex"),
    );
  } catch {
    // The parser's own message would quote a key.
    throw misuse(`${name} starts with "[", but is not a JSON array of strings and { "hex": ... }`);
  }
};
