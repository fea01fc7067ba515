// The in-memory store, on a clock of the test's own.
import { createMemoryRedis } from "@adjudicate/runtime";
import { START, queue } from "./queue.mjs";

/** The store reads `Date.now()` as it is called, so only that moment needs the test's time. */
export function clockedStore(clock) {
  const store = createMemoryRedis();
  const timed =
    (method) =>
    (...args) => {
      const { now } = Date;
      Date.now = () => clock.now;
      try {
        return store[method](...args);
      } finally {
        Date.now = now;
      }
    };
  const methods = [...Object.keys(store), "evalSha", "eval", "sendCommand"];
  return Object.fromEntries(methods.map((method) => [method, timed(method)]));
}

/** As `clockedQueue`, on a store of its own and with the scripts unchanged. */
export function memoryQueue(options) {
  const clock = { now: START };
  const redis = clockedStore(clock);
  return { ...queue(redis, options), clock, redis };
}
