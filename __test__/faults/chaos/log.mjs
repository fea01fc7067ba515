// The log that all the processes of a run append to. It is split by the intents' numbers, so that a reader can hold
// all the entries of some intents without holding the whole log.
import { openSync, readFileSync, readdirSync, writeSync } from "node:fs";
import { join } from "node:path";

const NUMBERS_IN_A_PART = 5000;

/** Gives the function that appends an entry. It is in the file before that returns, so it outlives the process. */
export function openLog(folder) {
  const files = new Map();
  return (entry) => {
    const part = Math.floor((entry.number ?? 0) / NUMBERS_IN_A_PART);
    if (!files.has(part)) files.set(part, openSync(join(folder, `${part}`), "a"));
    // A kill can cut a write short. The tab marks a whole entry, and the newline keeps the next one apart.
    writeSync(files.get(part), `\n${JSON.stringify(entry)}\t`);
  };
}

/** Yields the entries of each part. */
export function* readLog(folder) {
  for (const part of readdirSync(folder)) {
    const lines = readFileSync(join(folder, part), "utf8").split("\n");
    yield lines.filter((line) => line.endsWith("\t")).map((line) => JSON.parse(line));
  }
}

export function byNumber(entries) {
  const groups = new Map();
  for (const entry of entries) (groups.get(entry.number) ?? groups.set(entry.number, []).get(entry.number)).push(entry);
  return groups;
}
