// Races promises and streams against a deadline.
"use strict";

const { readNumber } = require("./arguments.js");
const { codedError, wrongType } = require("./errors.js");

/** @import * as api from "../index.js" */

const DEADLINE_HIT = /** @type {typeof api.DEADLINE_HIT} */ (Symbol("DEADLINE_HIT"));

/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @type {WeakMap<AbortSignal, Promise<typeof DEADLINE_HIT>>} */
const promises = new WeakMap();

/**
 * By shape, since a signal may come from another realm.
 * @param {any} value
 * @returns {value is AbortSignal}
 */
const isSignal = (value) => typeof value?.aborted === "boolean" && typeof value.addEventListener === "function";

/** @type {typeof api.deadlinePromise} */
function deadlinePromise(signal) {
  if (!isSignal(signal)) throw wrongType("signal", "an AbortSignal", signal);
  if (signal.aborted) return Promise.resolve(DEADLINE_HIT);
  let promise = promises.get(signal);
  if (promise === undefined) {
    promise = new Promise((resolve) => signal.addEventListener("abort", () => resolve(DEADLINE_HIT), { once: true }));
    promises.set(signal, promise);
  }
  return promise;
}

/**
 * @typedef {object} Watch
 * @property {() => boolean} isDue
 * @property {(onDue: () => void) => () => void} listen Gives the function that stops listening.
 */

/**
 * @param {AbortSignal | number} deadline
 * @returns {Watch}
 */
function watch(deadline) {
  if (isSignal(deadline)) {
    return {
      isDue: () => deadline.aborted,
      listen(onDue) {
        deadline.addEventListener("abort", onDue);
        return () => deadline.removeEventListener("abort", onDue);
      },
    };
  }
  const endsAt = performance.now() + readNumber("deadline", deadline);
  if (Number.isNaN(endsAt)) throw codedError("ERR_OUT_OF_RANGE", "deadline must be a number, got NaN");
  return {
    // The clock is read too, because a source that is always ready never lets a timer run.
    isDue: () => performance.now() >= endsAt,
    listen(onDue) {
      /** @type {NodeJS.Timeout} */
      let timer;
      /** @param {number} left */
      const arm = (left) => {
        const rest = left - LONGEST_TIMER_MS;
        timer = rest > 0 ? setTimeout(arm, LONGEST_TIMER_MS, rest) : setTimeout(onDue, Math.ceil(left));
      };
      arm(Math.max(0, endsAt - performance.now()));
      return () => clearTimeout(timer);
    },
  };
}

/** @type {typeof api.withDeadline} */
function withDeadline(source, deadline) {
  if (typeof source?.[Symbol.asyncIterator] !== "function") throw wrongType("source", "an async iterable", source);
  const { isDue, listen } = watch(deadline);
  const items = source[Symbol.asyncIterator]();
  let isOpen = true;
  let interrupt = () => {};

  // Not awaited: a stuck source answers `return` only after the `next` that it is stuck in.
  function closeSource() {
    if (isOpen) new Promise((resolve) => resolve(items.return?.())).catch(() => {});
    isOpen = false;
  }

  // It listens only while it waits, so a stream that is dropped half-read leaves nothing behind. `Promise.race`
  // against one long-lived promise would keep every item alive.
  async function nextInTime() {
    let stop = () => {};
    try {
      return await /** @type {Promise<Awaited<ReturnType<typeof items.next>> | void>} */ (
        new Promise((resolve, reject) => {
          interrupt = () => resolve();
          stop = listen(interrupt);
          Promise.resolve(items.next()).then(resolve, reject);
        })
      );
    } finally {
      stop();
    }
  }

  async function* stream() {
    while (!isDue()) {
      const next = await nextInTime();
      if (!isOpen) return;
      if (next === undefined) break;
      if (next.done) return void (isOpen = false);
      yield next.value;
    }
    closeSource();
    yield DEADLINE_HIT;
  }

  // A generator would queue these behind a `next` that is waiting, and skip its clean-up if it never started.
  const generator = stream();
  for (const method of /** @type {const} */ (["return", "throw"])) {
    const end = generator[method].bind(generator);
    generator[method] = (/** @type {any} */ value) => {
      closeSource();
      interrupt();
      return end(value);
    };
  }
  return generator;
}

exports.DEADLINE_HIT = DEADLINE_HIT;
exports.deadlinePromise = deadlinePromise;
exports.withDeadline = withDeadline;
