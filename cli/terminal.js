// All that the command prints goes through here, so that no stored text can control the terminal.
"use strict";

const { once } = require("node:events");
const { createInterface } = require("node:readline/promises");
const { padded, shortened } = require("./width.js");

const { stdin, stdout, stderr } = process;
const COLOURS = { bold: 1, red: 31, green: 32, yellow: 33 };

/** @typedef {keyof typeof COLOURS} Colour */

/** Whether the reader has gone, as `head` does. The command still ends its work, so that its exit code is true. */
let isUnread = false;

// Under `2>&1 | head` a closed pipe must not stop an erasure half way.
stderr.on("error", () => {});
stdout.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
  isUnread = true;
  if (error.code === "EPIPE") return;
  complain(error.message);
  process.exit(1);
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
  if (!isUnread && !stdout.write(`${text}\n`)) await once(stdout, "drain").catch(() => {});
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

const isInteractive = () => Boolean(stdin.isTTY && stderr.isTTY);

/** Anything but yes is no. @param {string} question */
async function ask(question) {
  const lines = createInterface({ input: stdin, output: stderr });
  const closed = once(lines, "close").then(() => "");
  const answer = await Promise.race([lines.question(`${harmless(question)} [y/N] `).catch(() => ""), closed]);
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}

/**
 * Shows how far a long command has come, on standard error: in place on a terminal, and otherwise a line a second.
 * @param {string} verb
 * @param {number} total
 * @param {(show: (count: number) => void) => Promise<void>} work
 */
async function withProgress(verb, total, work) {
  let [reached, shownAt] = [0, stderr.isTTY ? -Infinity : performance.now()];
  const line = () => `${verb} ${reached} of ${total}`;
  /** @param {number} count */
  function show(count) {
    reached = count;
    if (performance.now() - shownAt < (stderr.isTTY ? 50 : 1000)) return;
    shownAt = performance.now();
    stderr.write(stderr.isTTY ? `\r${line()}` : `${line()}\n`);
  }
  try {
    await work(show).finally(() => stderr.isTTY && stderr.write("\r\x1b[K"));
  } catch (error) {
    if (reached > 0) complain(`${line()}, and perhaps a batch more. Run it again for the rest.`);
    throw error;
  }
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
      .map((cell, at) => padded(stdout.isTTY ? shortened(harmless(cell), widths[at]) : harmless(cell), widths[at]))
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

const isReaderGone = () => isUnread;

module.exports = {
  ask,
  harmless,
  isInteractive,
  isReaderGone,
  withProgress,
  print,
  printJson,
  printWrapped,
  complain,
  streamedTable,
  duration,
};
