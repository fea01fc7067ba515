// What a handler can throw to say what it means, and the record of whatever it throws.
"use strict";

const { inspect } = require("node:util");
const { TEN_YEARS_MS } = require("../addon.js");
const read = require("../arguments.js");
const { codedError } = require("../errors.js");

/** Registered, so that an error from another copy of the package is known too. */
const FATAL = Symbol.for("adjudicate.waits.fatal");
const RETRY_AFTER = Symbol.for("adjudicate.waits.retryAfter");

const LONGEST_MESSAGE = 2000;
const MAX_DETAILS_BYTES = 8 << 10;
const MAX_CAUSES = 4;

class FatalError extends Error {
  static {
    Object.defineProperties(this.prototype, {
      name: { value: "FatalError", writable: true, configurable: true },
      [FATAL]: { value: true },
    });
  }
}

class RetryAfterError extends Error {
  static {
    Object.defineProperties(this.prototype, {
      name: { value: "RetryAfterError", writable: true, configurable: true },
      [RETRY_AFTER]: { value: true },
    });
  }

  /** @param {string} message @param {number} ms @param {ErrorOptions} [options] */
  constructor(message, ms, options) {
    super(message, options);
    /** A time that has passed, as from a `Retry-After` date, means at once. */
    this.ms = Math.max(read.readNumber("ms", ms), 0);
    if (!(this.ms <= TEN_YEARS_MS)) throw codedError("ERR_OUT_OF_RANGE", "ms must be a number, and at most ten years");
  }
}

/** A thrown value may be anything, with getters that throw. @param {any} thrown @param {PropertyKey} name */
function propertyOf(thrown, name) {
  try {
    return thrown?.[name];
  } catch {
    return undefined;
  }
}

/** @param {unknown} thrown @param {string} name */
function textOf(thrown, name) {
  const value = propertyOf(thrown, name);
  return typeof value === "string" ? value : "";
}

/** @param {unknown} thrown */
function codeOf(thrown) {
  const code = propertyOf(thrown, "code");
  return typeof code === "string" ? code.slice(0, 100) : Number.isFinite(code) ? Number(code) : undefined;
}

/** An `AggregateError` has its causes in `errors`. @param {unknown} thrown */
const causeOf = (thrown) => propertyOf(thrown, "cause") ?? propertyOf(propertyOf(thrown, "errors"), 0);

/**
 * Its message, or where it has none, what it does tell.
 * @param {unknown} thrown
 * @returns {string}
 */
function messageFor(thrown, causesLeft = MAX_CAUSES) {
  if (Object(thrown) !== thrown) return String(thrown).slice(0, LONGEST_MESSAGE);
  const message = textOf(thrown, "message");
  if (message) return message.slice(0, LONGEST_MESSAGE);
  const cause = causesLeft > 0 ? causeOf(thrown) : undefined;
  const told = [textOf(thrown, "name"), codeOf(thrown), cause === undefined ? "" : messageFor(cause, causesLeft - 1)];
  return told.filter(Boolean).join(": ").slice(0, LONGEST_MESSAGE) || fieldsOf(thrown);
}

/** Only the outermost fields, since an HTTP client's response holds its request and credentials. @param {any} thrown */
function fieldsOf(thrown) {
  try {
    if (Object.keys(thrown).length === 0) return "";
    const options = { depth: 0, maxStringLength: 200, maxArrayLength: 10, breakLength: Infinity };
    return inspect(thrown, options).slice(0, LONGEST_MESSAGE);
  } catch {
    return "";
  }
}

/**
 * @param {unknown} thrown
 * @param {number} room How many characters its message may take. Its stack may take twice that.
 * @returns {object}
 */
function detailsOf(thrown, room, causesLeft = MAX_CAUSES) {
  const [message, stack, cause] = [messageFor(thrown).slice(0, room), textOf(thrown, "stack"), causeOf(thrown)];
  const name = (textOf(thrown, "name") || "Error").slice(0, 100);
  // A stack begins with the whole message, which would leave no room for the frames.
  const frames = stack.slice(Math.max(stack.indexOf("\n    at ", textOf(thrown, "message").length), 0));
  const lead = frames === stack ? "" : stack.slice(0, Math.min(stack.length - frames.length, 200));
  return {
    name,
    message,
    code: codeOf(thrown),
    stack: (lead + frames.slice(0, 2 * room)).slice(0, 2 * room) || undefined,
    cause: cause === undefined || causesLeft === 0 ? undefined : detailsOf(cause, room >> 1, causesLeft - 1),
  };
}

/**
 * A thrown value as `src/waits/worker/events.rs` takes it. It is clipped here, so that nothing large is kept.
 * @param {unknown} thrown
 */
function describeThrown(thrown) {
  let details = "";
  for (let room = LONGEST_MESSAGE; room > 0; room >>= 1) {
    details = JSON.stringify(detailsOf(thrown, room));
    if (Buffer.byteLength(details) <= MAX_DETAILS_BYTES) break;
  }
  const ms = propertyOf(thrown, RETRY_AFTER) === true ? propertyOf(thrown, "ms") : undefined;
  return {
    message: messageFor(thrown) || "the handler threw no message",
    details,
    isFatal: propertyOf(thrown, FATAL) === true,
    retryAfterMs: Number.isFinite(ms) ? ms : undefined,
  };
}

module.exports = { FatalError, RetryAfterError, describeThrown, messageFor };
