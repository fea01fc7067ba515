// A worker's clock and timers. They are JavaScript's, and are looked up at each use, so that fake timers drive them.
"use strict";

/** The longest delay that `setTimeout` takes. */
const LONGEST_DELAY_MS = 2 ** 31 - 1;

/** A real timer fires a millisecond or two early at most. One that is earlier than this is fake. */
const MOST_EARLY_MS = 5;

class Clock {
  /** Added to `performance.now()`, to keep the clock from going back and from lagging its own timers. */
  #skew = 0;
  #latest = 0;
  /** What `Date.now()` was when this clock read 0. */
  #epoch = Date.now() - performance.now();

  /** Milliseconds that never go back, even when a test swaps fake timers in or out. */
  now() {
    return this.#reach(this.#latest);
  }

  /**
   * When the timer fires, the clock has reached its time. Node's own fake timers do not move `performance.now()`,
   * and a tick may pass the timer by far, so after a fake timer the clock catches up with the date. After a real one it
   * does not, since the system's time may be set.
   * A delay past 24 days is cut to that, so a caller with a longer one must look at the clock.
   * @param {(value?: undefined) => void} callback
   * @param {number} ms
   */
  setTimeout(callback, ms) {
    const delay = Math.min(Math.max(ms, 0), LONGEST_DELAY_MS);
    const due = this.now() + delay;
    return setTimeout(() => {
      const isFake = due - this.now() > MOST_EARLY_MS;
      this.#reach(isFake ? Math.max(due, Date.now() - this.#epoch) : due);
      callback();
    }, Math.ceil(delay));
  }

  /** @param {number} least */
  #reach(least) {
    const now = performance.now() + this.#skew;
    if (now < least) this.#skew += least - now;
    return (this.#latest = Math.max(now, least));
  }
}

exports.Clock = Clock;
