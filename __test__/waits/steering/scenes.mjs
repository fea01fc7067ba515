// The states and accidents that the tests of steering share.
import { once } from "node:events";
import { describe, onTestFinished } from "vitest";
import { intercepted } from "../../support/clients.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { clockedQueue, gate } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";

export const idsOf = (waits) => waits.map(({ id }) => id);
export const events = async (waits, id) => (await waits.history(id)).map(({ event }) => event);
export const aborted = async (signal) => (signal.aborted || (await once(signal, "abort")), signal.reason.code);
export const ofSession = (sessionId, nonce = "n") => envelopeFor({ actor: { sessionId }, nonce });

export function fail() {
  throw new Error("declined");
}

/** As `describeSetups`, on one client alone, for tests that need more waits than a script takes. */
export function describeLarge(suite) {
  describe("over several batches", () => {
    const client = useClient();
    function open() {
      const q = clockedQueue(client, { quotaPerSession: 1000 });
      const reopen = (options, wrap = (redis) => redis) =>
        clockedQueue(wrap(client), { name: q.name, clock: q.clock, ...options });
      return { ...q, reopen };
    }
    suite({ open });
  });
}

/** Parks `count` different intents of session "s", and gives their ids. */
export async function parkMany(q, count, argsOf = () => ({})) {
  const park = (_, at) => q.park({ envelope: envelopeFor({ nonce: `n-${at}` }), ...argsOf(at) });
  return idsOf(await Promise.all(Array.from({ length: count }, park)));
}

/** Starts the handler of the ready wait. `finish(end)` has it end as `end(wait, context)` does, and awaits the report. */
export async function heldRun(q, options) {
  const [started, held] = [gate(), gate()];
  const drained = q.drain(
    async (wait, context) => (started.open(context), (await held.opened)(wait, context)),
    options,
  );
  const finish = (end = () => {}) => (held.open(end), drained);
  onTestFinished(() => void held.open(() => {}));
  return { context: await started.opened, finish };
}

/** A wrapper for `reopen`: the process dies once Redis has answered this many of its scripts. */
export const dyingAfter = (scripts) => (redis) => {
  let answered = 0;
  return intercepted(redis, async (_, send) => {
    if (answered >= scripts) throw new Error("the process died");
    const reply = await send();
    answered++;
    return reply;
  });
};

/** A wrapper for `reopen`: `act` runs once, after the first script that `matches` and before its reply arrives. */
export const afterFirstScript =
  (act, matches = () => true) =>
  (redis) => {
    let acted;
    return intercepted(redis, async (_, send, [, { arguments: args }]) => {
      const reply = await send();
      if (matches(args[0])) await (acted ??= act());
      return reply;
    });
  };

export const afterFirstCommit = (act) => afterFirstScript(act, (request) => request.includes('["commit"'));
