// The few Redis commands that park and resume use, in this process's memory, with Redis's replies and errors.
"use strict";

/** @import * as api from "../../index.js" */

/** @type {typeof api.createMemoryRedis} */
exports.createMemoryRedis = function createMemoryRedis() {
  /** @type {Map<string, { value: string, expiresAt: number }>} */
  const entries = new Map();
  let writesUntilSweep = 0;

  /** @param {string} key */
  function live(key) {
    const entry = entries.get(key);
    if (entry === undefined || entry.expiresAt > Date.now()) return entry;
    entries.delete(key);
    return undefined;
  }

  /**
   * Writes pay for sweeping out expired keys that nobody reads, so there is no timer.
   * @param {string} key
   * @param {string} value
   * @param {number} expiresAt
   */
  function write(key, value, expiresAt) {
    entries.set(key, { value, expiresAt });
    if (writesUntilSweep-- > 0) return;
    for (const other of entries.keys()) live(other);
    writesUntilSweep = entries.size + 64;
  }

  /**
   * @param {string} key
   * @param {number} step
   */
  function add(key, step) {
    const entry = live(key);
    const count = integer(entry?.value ?? 0) + step;
    write(key, String(count), entry?.expiresAt ?? Infinity);
    return count;
  }

  return {
    get: async (key) => live(key)?.value ?? null,
    async set(key, value, { NX, EX } = {}) {
      const seconds = EX === undefined ? Infinity : integer(EX);
      if (seconds <= 0) throw new Error("ERR invalid expire time in 'set' command");
      if (NX && live(key)) return null;
      write(key, String(value), Date.now() + seconds * 1000);
      return "OK";
    },
    del: async (key) => Number(live(key) !== undefined && entries.delete(key)),
    incr: async (key) => add(key, 1),
    decr: async (key) => add(key, -1),
    async expire(key, seconds, mode) {
      const expiresAt = Date.now() + integer(seconds) * 1000;
      const entry = live(key);
      if (entry === undefined || (mode === "NX" && entry.expiresAt !== Infinity)) return 0;
      entry.expiresAt = expiresAt;
      return 1;
    },
  };
};

/** @param {string | number} value */
function integer(value) {
  if (!/^(0|-?[1-9]\d{0,17})$/.test(String(value))) throw new Error("ERR value is not an integer or out of range");
  return Number(value);
}
