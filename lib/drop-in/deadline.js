// Races promises and streams against a deadline.
"use strict";

const { isAbortSignal, readAbortSignal, readNumber, readObject } = require("../arguments.js");
const { codedError, wrongType } = require("../errors.js");

/** @import * as api from "../../index.js" */

/** @type {typeof api.DEADLINE_HIT} */
const DEADLINE_HIT = /** @type {any} */ (Symbol("DEADLINE_HIT"));

/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @type {WeakMap<AbortSignal, Promise<typeof DEADLINE_HIT>>} */
const promises = new WeakMap();

/** @type {typeof api.deadlinePromise} */
function deadlinePromise(signal) {
  readAbortSignal("signal", signal);
  if (signal.aborted) return Promise.resolve(DEADLINE_HIT);
  let promise = promises.get(signal);
  if (promise === undefined) {
    promise = new Promise((resolve) => signal.addEventListener("abort", () => resolve(DEADLINE_HIT), { once: true }));
    promises.set(signal, promise);
  }
  return promise;
}

/**
 * @typedef {object} Watch Only `wait` makes it hold anything, so a stream that is dropped half-read keeps no listener
 *   and no process alive.
 * @property {() => boolean} isDue
 * @property {() => void} wait
 * @property {() => void} pause
 * @property {() => void} stop
 */

/**
 * @param {AbortSignal} signal
 * @param {() => void} onDue
 * @returns {Watch}
 */
function watchSignal(signal, onDue) {
  const pause = () => signal.removeEventListener("abort", onDue);
  return { isDue: () => signal.aborted, wait: () => signal.addEventListener("abort", onDue), pause, stop: pause };
}

/**
 * It needs both a timer and the clock: a source that is always ready never lets a timer run, and fake timers may leave
 * the clock alone.
 * @param {number} milliseconds
 * @param {() => void} onDue
 * @returns {Watch}
 */
function watchTime(milliseconds, onDue) {
  const endsAt = performance.now() + milliseconds;
  let hasFired = false;
  let isWaiting = false;
  /** @type {NodeJS.Timeout | undefined} */
  let timer;

  /** @param {boolean} waiting */
  function hold(waiting) {
    isWaiting = waiting;
    // A DOM test environment's timers are plain numbers.
    timer?.[waiting ? "ref" : "unref"]?.();
  }

  function fire() {
    hasFired = true;
    onDue();
  }

  /** @param {number} left */
  function arm(left) {
    const rest = left - LONGEST_TIMER_MS;
    timer = rest > 0 ? setTimeout(arm, LONGEST_TIMER_MS, rest) : setTimeout(fire, Math.ceil(left));
    hold(isWaiting);
  }

  if (milliseconds > 0 && milliseconds < Infinity) arm(milliseconds);
  return {
    isDue: () => hasFired || performance.now() >= endsAt,
    wait: () => hold(true),
    pause: () => hold(false),
    stop: () => clearTimeout(timer),
  };
}

/** @type {typeof api.withDeadline} */
function withDeadline(source, deadline) {
  if (typeof source?.[Symbol.asyncIterator] !== "function") throw wrongType("source", "an async iterable", source);
  const limit = isAbortSignal(deadline) ? deadline : readNumber("deadline", deadline);
  if (Number.isNaN(limit)) throw codedError("ERR_OUT_OF_RANGE", "deadline must be a number, got NaN");
  const items = source[Symbol.asyncIterator]();
  let isOpen = true;
  /** @type {(interrupted: typeof DEADLINE_HIT) => void} */
  let settle = () => {};
  const interrupt = () => settle(DEADLINE_HIT);
  const watch = typeof limit === "number" ? watchTime(limit, interrupt) : watchSignal(limit, interrupt);

  function finish() {
    isOpen = false;
    watch.stop();
  }

  // Not awaited: a stuck source answers `return` only after the `next` that it is stuck in.
  function closeSource() {
    if (!isOpen) return;
    finish();
    new Promise((resolve) => resolve(items.return?.())).catch(() => {});
  }

  // A promise for each item: `Promise.race` against one long-lived promise would keep every item alive.
  async function nextInTime() {
    watch.wait();
    try {
      /** @type {IteratorResult<unknown> | typeof DEADLINE_HIT} */
      const next = await new Promise((resolve, reject) => {
        settle = resolve;
        Promise.resolve(items.next()).then(resolve, reject);
      });
      return next === DEADLINE_HIT ? next : readObject("the result of source.next()", next);
    } catch (thrown) {
      finish();
      throw thrown;
    } finally {
      watch.pause();
    }
  }

  /** @returns {AsyncGenerator<any, void, undefined>} */
  async function* stream() {
    while (isOpen && !watch.isDue()) {
      const next = await nextInTime();
      if (!isOpen || next === DEADLINE_HIT) break;
      if (next.done) return finish();
      yield next.value;
    }
    if (!isOpen) return;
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

module.exports = { DEADLINE_HIT, deadlinePromise, withDeadline };
