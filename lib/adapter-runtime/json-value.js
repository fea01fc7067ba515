// Turns any value into bounded JSON, without throwing. Kinds are told by `util.types`, which sees across realms.
"use strict";

const { types } = require("node:util");

/** @import { JsonValue } from "./index.js" */

const TRUNCATED = "[TRUNCATED]";
const UNREADABLE = "[UNREADABLE]";

const MAX_STRING = 200_000;
const MAX_BUFFER = 4096;
const MAX_ITEMS = 500;
const MAX_DEPTH = 24;
// A graph that shares its parts can unfold to any size. These two bound the whole result.
const MAX_VALUES = 1_000_000;
const MAX_UNITS = 64_000_000;

class Conversion {
  values = 0;
  units = 0;
  /** @type {object[]} */
  ancestors = [];

  /**
   * Converts `holder[key]`. Whatever throws on the way is replaced here, and spoils nothing around it.
   * @param {any} holder
   * @param {string | number} key
   * @param {number} depth
   * @returns {JsonValue}
   */
  member(holder, key, depth) {
    const { length } = this.ancestors;
    this.values++;
    try {
      return this.convert(holder[key], depth, true);
    } catch {
      this.ancestors.length = length;
      return UNREADABLE;
    }
  }

  get isSpent() {
    return this.values > MAX_VALUES || this.units >= MAX_UNITS;
  }

  /**
   * @param {unknown} value
   * @param {number} depth
   * @param {boolean} asksToJson
   * @returns {JsonValue}
   */
  convert(value, depth, asksToJson) {
    switch (typeof value) {
      case "string":
        return this.string(value);
      case "number":
        // Adding zero turns -0 into 0.
        return Number.isFinite(value) ? value + 0 : null;
      case "boolean":
        return value;
      case "bigint":
        return this.string(String(value));
      case "object":
        return value === null ? null : this.object(value, depth, asksToJson);
      default:
        return null;
    }
  }

  /** @param {string} text */
  string(text) {
    if (this.isSpent) return TRUNCATED;
    this.units += Math.min(text.length, MAX_STRING);
    if (text.length <= MAX_STRING) return text;
    const splitsPair = /** @type {number} */ (text.codePointAt(MAX_STRING - 1)) > 0xffff;
    return text.slice(0, splitsPair ? MAX_STRING - 1 : MAX_STRING) + TRUNCATED;
  }

  /**
   * @param {any} value
   * @param {number} depth
   * @param {boolean} asksToJson
   * @returns {JsonValue}
   */
  object(value, depth, asksToJson) {
    const kind = kindOf(value);
    if (kind === "date") return isoOf(value);
    if (this.ancestors.includes(value)) return "[CIRCULAR]";
    const toJson = kind === "record" && asksToJson ? value.toJSON : undefined;
    const standIn = typeof toJson === "function" ? toJson.call(value) : value;
    if (standIn === value && depth >= MAX_DEPTH) return "[MAX_DEPTH]";
    if (standIn === value && this.isSpent) return TRUNCATED;

    this.ancestors.push(value);
    const result = standIn === value ? this[kind](value, depth + 1) : this.convert(standIn, depth, false);
    this.ancestors.pop();
    return result;
  }

  /** @param {unknown[]} items @param {number} depth */
  array(items, depth) {
    const result = [];
    for (let index = 0, length = Math.min(items.length, MAX_ITEMS); index < length; index++) {
      result.push(this.member(items, index, depth));
    }
    return result;
  }

  /** @param {Set<unknown>} set @param {number} depth */
  set(set, depth) {
    return this.array(firstItems(set), depth);
  }

  /** @param {Map<unknown, unknown>} map @param {number} depth */
  map(map, depth) {
    const entries = Object.fromEntries(firstItems(map).map(([key, value]) => [nameOf(key), value]));
    return this.record(entries, depth);
  }

  /** @param {Error} error @param {number} depth */
  error(error, depth) {
    return this.record(error, depth, ["name", "message", "stack"]);
  }

  /** It is read through a fresh view, since a Buffer's own properties can be anything. @param {Buffer} buffer */
  buffer(buffer) {
    const bytes = Buffer.from(buffer.buffer, buffer.byteOffset, buffer.byteLength);
    const data = bytes.length > MAX_BUFFER ? TRUNCATED : this.string(bytes.toString("base64"));
    return { type: "Buffer", encoding: "base64", byteLength: bytes.length, data };
  }

  /** Listing a key for each of millions of elements would exhaust the heap. @param {any} view @param {number} depth */
  typedArray(view, depth) {
    return view.length > MAX_VALUES ? TRUNCATED : this.record(view, depth);
  }

  /**
   * @param {object} object
   * @param {number} depth
   * @returns {JsonValue}
   */
  record(object, depth, keys = Object.keys(object)) {
    // Keys are never cut, so an object whose keys alone take a quarter of the limit cannot be kept.
    const keyUnits = keys.reduce((sum, key) => sum + key.length, 0);
    if (keyUnits > MAX_UNITS / 4) return TRUNCATED;
    this.units += keyUnits;
    /** @type {Record<string, JsonValue>} */
    const result = {};
    for (const key of keys) {
      const value = this.member(object, key, depth);
      if (key !== "__proto__") result[key] = value;
      else Object.defineProperty(result, key, { value, enumerable: true, writable: true, configurable: true });
    }
    return result;
  }
}

/** @param {object} value */
function kindOf(value) {
  if (Array.isArray(value)) return "array";
  if (Object.getPrototypeOf(value) === Object.prototype) return "record";
  if (types.isDate(value)) return "date";
  if (types.isNativeError(value) || value instanceof Error) return "error";
  if (Buffer.isBuffer(value)) return "buffer";
  if (types.isTypedArray(value)) return "typedArray";
  if (types.isSet(value)) return "set";
  return types.isMap(value) ? "map" : "record";
}

/** @param {Date} date */
function isoOf(date) {
  return Number.isNaN(Date.prototype.getTime.call(date)) ? null : Date.prototype.toISOString.call(date);
}

/** @param {unknown} key */
function nameOf(key) {
  try {
    return String(key);
  } catch {
    return UNREADABLE;
  }
}

/**
 * @template T
 * @param {Iterable<T>} iterable
 */
function firstItems(iterable) {
  const items = [];
  for (const item of iterable) if (items.push(item) === MAX_ITEMS) break;
  return items;
}

/** @type {typeof import("./index.js").toJsonValue} */
exports.toJsonValue = (value) => new Conversion().member([value], 0, 0);
