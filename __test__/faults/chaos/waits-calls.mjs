// The calls that a producer makes on one wait. Each is repeated until it is answered, and then logged.
import { setTimeout } from "node:timers/promises";
import { insist } from "./insist.mjs";
import { note } from "./member.mjs";
import { waits } from "./waits-client.mjs";
import { NEVER_MS, addressOf, digest, envelopeOf } from "./waits-intents.mjs";

const ENDED = ["done", "dead", "cancelled"];

/** `id` is given for a wait that is already parked. */
export function callsOn(number, id) {
  const addresses = (names) => names.map((name) => addressOf(number, name));
  let [ticks, parkArgs] = [0, undefined];

  /** The ticks order this wait's calls, even within a millisecond. Each call has a `by` of its own. */
  async function logged(op, details, call) {
    const sent = ++ticks;
    const by = `${op} ${sent}`;
    const outcome = await insist(() => call(by));
    note({ op, number, ...details, ...outcome, by, sent, answered: ++ticks });
    return outcome.answer;
  }

  const send = (name, waitId, details) =>
    logged("signal", { name, ...details }, (by) =>
      waits.signal({ ...addressOf(number, name), data: `customer ${by}`, by, ...(waitId && { waitId }) }),
    );

  return {
    async park({ on = ["paid"], need, unless, timeoutMs = NEVER_MS, conduct = "plain" } = {}) {
      const condition = need ? { on: addresses(on), need } : addressOf(number, on[0]);
      if (unless) condition.unless = addresses(unless);
      parkArgs = { envelope: envelopeOf(number, conduct), timeoutMs, ...condition };
      ({ id } = await logged("park", { on, need, unless, timeoutMs }, () => waits.park(parkArgs)));
    },
    parkAgain: () => logged("park again", {}, () => waits.park(parkArgs)),
    signal: (name = "paid") => send(name),
    signalById: (name) => send(name, id),
    /** As a click on the link of an older request, which this wait must not hear. */
    signalAnother: (name) => send(name, digest(number), { isForAnother: true }),
    cancel: (interrupt = false) => logged("cancel", { interrupt }, (by) => waits.cancel(id, { interrupt, by })),
    retry: () => logged("retry", {}, (by) => waits.retry(id, { by })),
    reschedule: (timeoutMs) => logged("reschedule", { timeoutMs }, (by) => waits.reschedule(id, { timeoutMs }, { by })),

    erase(kind) {
      const filter = { id: { id }, session: { sessionId: `customer ${number}` }, address: addressOf(number, "paid") };
      return logged("erase", {}, (by) => waits.erase(filter[kind], { by }));
    },

    outcome: () =>
      logged("outcome", {}, async () => {
        for (;;) {
          const wait = await waits.outcome(id, { timeoutMs: 1000 });
          if (!wait || ENDED.includes(wait.status)) return { status: wait?.status, result: wait?.result };
        }
      }),

    async untilClaimed() {
      while ((await insist(() => waits.get(id))).answer?.status === "ready") await setTimeout(100);
    },
  };
}
