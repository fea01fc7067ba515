import { setTimeout } from "node:timers/promises";

const RECEIPT_MS = 60_000;

/**
 * Repeats a call until it is answered, as an application would. `tries` is how often it may have run. A client that
 * sends a script again after its receipt has expired has also repeated the call.
 */
export async function insist(call) {
  const began = Date.now();
  for (let tries = 1; ; tries++) {
    try {
      const answer = await call();
      const ended = Date.now();
      return { answer, began, ended, tries: tries + Math.floor((ended - began) / RECEIPT_MS) };
    } catch (error) {
      // The package's own refusals would only be repeated.
      if (/^ERR_(INVALID_ARG|OUT_OF_RANGE|QUEUE_FORMAT)/.test(error.code)) throw error;
      await setTimeout(20);
    }
  }
}
