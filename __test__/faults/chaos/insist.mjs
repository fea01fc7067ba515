import { setTimeout } from "node:timers/promises";

/** Repeats a call until it is answered, as an application would. */
export async function insist(call) {
  const began = Date.now();
  for (let tries = 1; ; tries++) {
    try {
      return { answer: await call(), began, ended: Date.now(), tries };
    } catch (error) {
      // The package's own refusals would only be repeated.
      if (/^ERR_(INVALID_ARG|OUT_OF_RANGE|QUEUE_FORMAT)/.test(error.code)) throw error;
      await setTimeout(20);
    }
  }
}
