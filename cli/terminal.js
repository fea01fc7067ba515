// All that the command prints goes through here, so that no stored text can control the terminal.
"use strict";

const { once } = require("node:events");

const { stdout, stderr } = process;
const COLOURS = { bold: 1, red: 31, green: 32, yellow: 33 };

/** @typedef {keyof typeof COLOURS} Colour */

// The reader has gone, as `head` does.
stdout.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
  if (error.code !== "EPIPE") complain(error.message);
  process.exit(error.code === "EPIPE" ? 0 : 1);
});

/** Controls, and the invisible characters that reorder text, become escapes that JSON reads too. @param {string} text */
function harmless(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}

/** @param {string} line @param {Colour} [colour] */
async function print(line, colour) {
  const isColoured = colour && stdout.isTTY && stdout.hasColors();
  const text = isColoured ? `\x1b[${COLOURS[colour]}m${harmless(line)}\x1b[0m` : harmless(line);
  if (!stdout.write(`${text}\n`)) await once(stdout, "drain");
}

/** @param {unknown} value */
const printJson = (value) => print(JSON.stringify(value));

/** @param {string} message */
function complain(message) {
  stderr.write(`adjudicate-runtime: ${harmless(message)}\n`);
}

/**
 * Prints the text after a label, broken between words to fit 80 columns.
 * @param {string} label
 * @param {string} text
 * @param {Colour} [colour]
 */
async function printWrapped(label, text, colour) {
  const lines = text.match(new RegExp(`\\S.{0,${79 - label.length}}(?= |$)|\\S+`, "gs")) ?? [];
  for (const [at, line] of lines.entries()) await print((at === 0 ? label : " ".repeat(label.length)) + line, colour);
}

/** Ids differ at their ends, so the middle goes. @param {string} text @param {number} width */
function shorten(text, width) {
  if (text.length <= width) return text;
  const [head, tail] = [text.slice(0, Math.floor((width - 1) / 2)), text.slice(-Math.ceil((width - 1) / 2))];
  return `${head.replace(/\p{Cs}$/u, "")}…${tail.replace(/^\p{Cs}/u, "")}`;
}

/**
 * A table that is printed as its rows come, so its widths are fixed: in 80 columns, those given. Only a terminal gets
 * shortened cells, and a wider one gives its room to the wide columns.
 * @param {Record<string, number>} columns
 */
function streamedTable(columns) {
  const wide = Object.values(columns).filter((width) => width > 12).length;
  const room = Math.floor(Math.min(Math.max((stdout.columns ?? 80) - 80, 0), 80) / wide);
  const widths = Object.values(columns).map((width) => (width > 12 ? width + room : width));
  /** @param {string[]} cells */
  const format = (cells) =>
    cells
      .map((cell, at) => (stdout.isTTY ? shorten(harmless(cell), widths[at]) : harmless(cell)).padEnd(widths[at]))
      .join("  ")
      .trimEnd();
  let rows = 0;
  /** @param {string[]} cells @param {Colour} [colour] */
  return async function addRow(cells, colour) {
    if (rows++ === 0) await print(format(Object.keys(columns)), "bold");
    await print(format(cells), colour);
  };
}

/** In its largest unit, rounded down: "45s", "14m", "3h", "12d". @param {number} ms */
function duration(ms) {
  const units = /** @type {const} */ ([
    ["y", 730 * 86_400_000, 365 * 86_400_000],
    ["d", 48 * 3_600_000, 86_400_000],
    ["h", 120 * 60_000, 3_600_000],
    ["m", 120_000, 60_000],
  ]);
  const [unit, , size] = units.find(([, from]) => ms >= from) ?? ["s", 0, 1000];
  return `${Math.floor(Math.max(ms, 0) / size)}${unit}`;
}

module.exports = { print, printJson, printWrapped, complain, streamedTable, duration };
