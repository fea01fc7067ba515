// Likely mistakes get an error that names the field and quotes no value.
import { runInNewContext } from "node:vm";
import { createWaits } from "@adjudicate/runtime/waits";
import { createConsole, createLinks } from "@adjudicate/runtime/web";
import { expect, test } from "vitest";
import { intercepted } from "../../support/clients.mjs";
import { envelopeFor } from "../../support/envelopes.mjs";
import { ANA, HOUR, REJECTED, all, queue } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";

const client = useClient();
const SECRET = "4242-4242";
const ID = "0".repeat(32);
const NEXT = { ...ANA, timeoutMs: HOUR };

/** The error of a mistake, which must have sent nothing. */
async function errorOf(mistake) {
  const redis = intercepted(client);
  const error = await (async () => mistake(queue(redis)))().then(
    () => expect.unreachable(),
    (thrown) => thrown,
  );
  expect(error.message).not.toContain(SECRET);
  expect(redis.sent).toEqual([]);
  return error;
}
const refusal = (words, code = "ERR_INVALID_ARG_VALUE") => ({ code, message: expect.stringContaining(words) });

/** A released wait, after one drain with this handler. */
async function handledBy(handler, args) {
  const { waits, ready, drain } = queue(client);
  const id = await ready(args);
  await drain(handler);
  return waits.get(id);
}

test.each([
  ["sealKey", "sealKeys", (_, args) => createWaits({ redis: client, ...args })],
  ["unles", "unless", ({ park }, args) => park(args)],
  ["metadata", "meta", ({ park }, args) => park(args)],
  ["waitID", "waitId", ({ signal }, args) => signal(args)],
  ["session", "sessionId", ({ waits }, args) => all(waits.list(args))],
  ["state", "status", ({ waits }, args) => waits.page(args)],
  ["lease", "leaseMs", ({ work }, args) => work(() => {}, args)],
  ["ontimeout", "onTimeout", ({ waits }, args) => waits.work(() => {}, args)],
  ["attempts", "maxAttempts", ({ drain }, args) => drain(undefined, args)],
  ["timeout", "timeoutMs", ({ waits }, args) => waits.outcome(ID, args)],
  ["interupt", "interrupt", ({ waits }, args) => waits.cancel(ID, args)],
  ["reasons", "reason", ({ waits }, args) => waits.retry(ID, args)],
  ["deadLine", "deadline", ({ waits }, args) => waits.reschedule(ID, args)],
  ["progress", "onProgress", ({ waits }, args) => waits.erase({ id: ID }, args)],
  ["sessionID", "sessionId", ({ waits }, args) => waits.erase(args)],
  ["authorise", "authorize", (_, args) => createConsole(args)],
  ["secret", "secrets", (_, args) => createLinks(args)],
])("the unknown option %s is refused, and %s is suggested", async (given, meant, call) => {
  const error = await errorOf((subject) => call(subject, { [given]: SECRET }));
  expect(error).toMatchObject(refusal(`"${given}": did you mean "${meant}"?`));
});

test.each([
  ["correlationId", ({ park }) => park({ signal: SECRET, correlationId: "" })],
  ["sessionId", ({ park }) => park({ envelope: envelopeFor({ actor: { principal: "user", sessionId: "" } }) })],
  ["signal", ({ signal }) => signal({ signal: "", correlationId: SECRET })],
  ["waitId", ({ signal }) => signal({ waitId: "" })],
  ["sessionId", ({ waits }) => all(waits.list({ sessionId: "" }))],
  ["correlationId", ({ waits }) => all(waits.list({ signal: SECRET, correlationId: "" }))],
])("an empty %s is refused (%#)", async (field, mistake) => {
  expect(await errorOf(mistake)).toMatchObject(refusal(`${field} must not be empty`));
});

test.each([undefined, null])("a signal with waitId: %s is refused", async (waitId) => {
  expect(await errorOf(({ signal }) => signal({ waitId }))).toMatchObject(refusal("waitId", "ERR_INVALID_ARG_TYPE"));
});

function linkWith(waits, data) {
  const links = createLinks({ waits, secrets: ["k".repeat(32)], baseUrl: "https://shop.example", describe() {} });
  return links.url({ id: ID, by: "ana", choices: [{ label: "Yes", ...ANA, data }] });
}

test.each([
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
  ["choices[0].data.tags is a Set", ({ waits }) => linkWith(waits, { tags: new Set() })],
])("a call is refused where %s", async (words, mistake) => {
  expect(await errorOf(mistake)).toMatchObject(refusal(words));
});

test.each([
  ["result is NaN or Infinity", -Infinity],
  ["result[0].seats is a Map", [{ seats: new Map() }]],
])("a wait is done, with an error and no result, where %s", async (words, result) => {
  const wait = await handledBy(() => result);
  expect(wait).toMatchObject({ status: "done", attempt: 1, error: expect.stringContaining(words) });
  expect(wait).not.toHaveProperty("result");
});

test("values that JSON keeps, or that say how they are written, are taken", async () => {
  class Ledger extends Map {
    toJSON = () => [...this];
  }
  const result = { at: new Date(), ledger: new Ledger(), none: null, absent: undefined, bare: Object.create(null) };
  expect((await handledBy(() => result)).result).toEqual(JSON.parse(JSON.stringify(result)));
});

/** Gives what it gives, or what `otherwise` does if it throws. */
function caught(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise();
  }
}
const spread = (wait, { defer }) => defer({ ...wait, timeoutMs: HOUR });
const [FORGOTTEN, SPREAD] = ["did not return its result", "spread wait.condition"];

test.each([
  ["returns nothing after defer", FORGOTTEN, (_, { defer }) => void defer(NEXT)],
  ["returns a result after defer", FORGOTTEN, (_, { defer }) => (defer(NEXT), "paid")],
  ["wraps the deferral", FORGOTTEN, (_, { defer }) => ({ next: defer(NEXT) })],
  ["returns a Map after defer", FORGOTTEN, (_, { defer }) => (defer(NEXT), new Map())],
  [
    "swallows a refused defer",
    FORGOTTEN,
    (_, { defer }) =>
      caught(
        () => defer({}),
        () => "paid",
      ),
  ],
  ["spreads a wait with a condition", SPREAD, spread],
  [
    "spreads it, and swallows the error",
    SPREAD,
    (...args) =>
      caught(
        () => spread(...args),
        () => "paid",
      ),
  ],
  [
    "spreads it, and throws another error",
    SPREAD,
    (...args) =>
      caught(
        () => spread(...args),
        () => JSON.parse(""),
      ),
  ],
  [
    "spreads it, and defers again",
    SPREAD,
    (...args) =>
      caught(
        () => spread(...args),
        () => args[1].defer(NEXT),
      ),
  ],
])("a wait is dead at once if its handler %s", async (_, words, handler) => {
  const wait = await handledBy(handler, { unless: [REJECTED] });
  expect(wait).toMatchObject({ status: "dead", cycle: 1, attempt: 1, error: expect.stringContaining(words) });
});

test("a handler that throws after defer is retried", async () => {
  const wait = await handledBy((_, { defer }) => (defer(NEXT), Promise.reject(new Error("down"))));
  expect(wait).toMatchObject({ status: "ready", error: "down" });
});

const DEADLINE = new Date(Date.now() + 5 * HOUR).toISOString();

test.each([
  [NEXT, { status: "waiting", cycle: 2, ...ANA }],
  [
    { ...ANA, deadline: DEADLINE },
    { status: "waiting", cycle: 2, deadline: DEADLINE },
  ],
  [{}, { status: "ready", cycle: 1, error: expect.stringContaining("timeoutMs") }],
  [
    { ...NEXT, meta: 2 },
    { status: "ready", cycle: 1, error: expect.stringContaining('no field "meta"') },
  ],
  [
    { ...NEXT, unles: [] },
    { status: "ready", cycle: 1, error: expect.stringContaining('did you mean "unless"') },
  ],
])("a wait with no condition that is spread into defer lends it only its address (%#)", async (args, expected) => {
  const wait = await handledBy((running, { defer }) => defer({ ...running, ...args }), { meta: 1 });
  expect(wait).toMatchObject(expected);
});
