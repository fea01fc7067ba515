// Mistakes that the released calls accept. Each kind is warned of once in a process, so no two tests share a kind.
import { once } from "node:events";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR, all, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";

const client = useClient();
const SECRET = "4242-4242";

/** Makes a mistake twice, and gives the warnings. */
async function warningsOf(mistake, options) {
  const subject = queue(client, options);
  for (let round = 0; round < 2; round++) await mistake(subject);
  expect(JSON.stringify(subject.lines)).not.toContain(SECRET);
  return subject.lines.map(([level, message]) => `${level} ${message}`);
}

const returning =
  (result) =>
  async ({ waits, ready, drain }) => {
    const id = await ready();
    await drain(typeof result === "function" ? result : () => result);
    expect(await waits.get(id)).toMatchObject({ status: "done" });
  };
const forgetful = (_, { defer }) => void defer({ signal: "a", correlationId: SECRET, timeoutMs: HOUR });

test.each([
  ["correlationId is empty", ({ park }) => park({ signal: SECRET, correlationId: "" })],
  ["signal is empty", ({ signal }) => signal({ signal: "", correlationId: SECRET })],
  ["waitId has no value", ({ signal }) => signal({ waitId: undefined })],
  ['unknown option "sealKey"', () => {}, { sealKey: SECRET }],
  ['unknown option "session"', ({ waits }) => all(waits.list({ session: SECRET }))],
  ['unknown option "metadata"', ({ park }) => park({ metadata: SECRET })],
  ['unknown option "payload"', ({ signal }) => signal({ payload: SECRET })],
  ['unknown option "attempts"', ({ drain }) => drain(undefined, { attempts: SECRET })],
  ['unknown option "lease"', ({ work }) => work(() => {}, { lease: SECRET }).close()],
  ["called defer and did not return", returning(forgetful)],
  [
    "envelope.payload.items is a Map",
    ({ park }) => park({ envelope: envelopeFor({ payload: { items: new Map([[SECRET, 1]]) } }) }),
  ],
  ["meta.tags[1] is a Set", ({ park }) => park({ meta: { tags: [0, new Set([SECRET])] } })],
  ["meta is a Map", ({ park }) => park({ meta: runInNewContext("new Map()") })],
  ["meta.reason is an Error", ({ park }) => park({ meta: { reason: new DOMException(SECRET) } })],
  ['data["last error"] is an Error', ({ signal }) => signal({ data: { "last error": new Error(SECRET) } })],
  ["data.body is a typed array", ({ signal }) => signal({ data: { body: Buffer.from(SECRET) } })],
  ["data.amount is NaN or Infinity", ({ signal }) => signal({ data: { amount: NaN } })],
  ['data["\\u001b\\u009b\\u202e"] is a Set', ({ signal }) => signal({ data: { "\u001b\u009b\u202e": new Set() } })],
  ["result is NaN or Infinity", returning(-Infinity)],
  ["result[0].bytes is a typed array", returning([{ bytes: new Uint8Array(2) }])],
])("it is accepted with one warning, which quotes no value, that %s", async (words, mistake, options) => {
  expect(await warningsOf(mistake, options)).toEqual([expect.stringContaining(words)]);
});

test("values that JSON keeps, or that say how they are written, get no warning", async () => {
  class Ledger extends Map {
    toJSON = () => [...this];
  }
  const result = { at: new Date(), ledger: new Ledger(), none: null, absent: undefined, bare: Object.create(null) };
  expect(await warningsOf(returning(result))).toEqual([]);
});

test("a wait that is spread into defer gets no warning", async () => {
  const { park, signal, drain, lines } = queue(client);
  await park({ meta: 1 });
  await signal({ data: 1 });
  const handler = (wait, { defer }) => defer({ ...wait, correlationId: "next", timeoutMs: HOUR });
  expect([(await drain(handler)).length, lines]).toEqual([1, []]);
});

test("without a logger, the warning is the process's", async () => {
  const warned = once(process, "warning");
  await queue(client, { log: undefined }).park({ meta: { rate: Infinity } });
  expect((await warned)[0].message).toContain("meta.rate is NaN or Infinity");
});

test.each([{ waitId: "" }, { by: "support", waitID: "0".repeat(32) }])(
  "a signal with a mistaken waitId, as in %o, reaches no wait",
  async (args) => {
    const { waits, park, signal } = queue(client);
    const { id } = await park();
    await expect(signal(args)).rejects.toMatchObject({ message: expect.stringMatching(/waitId/) });
    expect((await waits.get(id)).status).toBe("waiting");
  },
);

test("a wait with a condition that is spread into defer gets a warning", async () => {
  const { ready, drain, lines } = queue(client);
  await ready({ unless: [{ signal: "refused", correlationId: SECRET }] });
  await drain((wait, { defer }) => wait.cycle > 1 || defer({ ...wait, timeoutMs: HOUR }));
  expect(lines).toEqual([["warn", expect.stringContaining("ignores its condition"), expect.anything()]]);
});
