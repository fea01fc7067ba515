// The `export` command: writes the feed as JSON Lines, from where the last run stopped.
"use strict";

const { existsSync, fstatSync, fsyncSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { describeMissingQueue } = require("./finding.js");
const { isReaderGone, printJson } = require("./terminal.js");
const { misuse } = require("./usage.js");

/** @type {import("./main.js").Command} */
exports.exportFeed = async (invocation) => {
  const file = invocation.flags["cursor-file"];
  if (!file) throw misuse("export needs --cursor-file");
  const missing = await describeMissingQueue(invocation);
  if (missing) throw new Error(missing);
  let cursor = (existsSync(file) && readFileSync(file, "utf8").trim()) || undefined;
  for (;;) {
    const page = await invocation.waits.feed({ cursor, limit: 500 });
    for (const wait of page.waits) await printJson(wait);
    const error = await new Promise((resolve) => process.stdout.write("", resolve));
    if (error || isReaderGone()) return false;
    if (fstatSync(process.stdout.fd).isFile()) fsyncSync(process.stdout.fd);
    // A crash leaves the old cursor or the new one, and never half of one.
    writeFileSync(`${file}.new`, `${(cursor = page.cursor)}\n`, { flush: true });
    renameSync(`${file}.new`, file);
    if (page.waits.length === 0) return true;
  }
};
