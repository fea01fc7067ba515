import { expect, test } from "vitest";
import { memoryQueue } from "../../support/memory.mjs";
import { ADDRESS, HOUR } from "../../support/queue.mjs";
import { parkMany } from "./scenes.mjs";

const [TYPE, VALUE, RANGE] = ["ERR_INVALID_ARG_TYPE", "ERR_INVALID_ARG_VALUE", "ERR_OUT_OF_RANGE"];
const ID = Symbol("the id of a waiting wait");
const SOON = { timeoutMs: 1 };
const LONG = "x".repeat(1025);

test.each([
  ["outcome", [7, SOON], TYPE, "id"],
  ["outcome", [ID], TYPE, "timeoutMs"],
  ["outcome", [ID, {}], TYPE, "timeoutMs"],
  ["outcome", [ID, { timeoutMs: -1 }], RANGE, "timeoutMs"],
  ["outcome", [ID, { timeoutMs: NaN }], RANGE, "timeoutMs"],
  ["outcome", [ID, { timeoutMs: Infinity }], RANGE, "timeoutMs"],
  ["outcome", [ID, { ...SOON, abortSignal: {} }], TYPE, "abortSignal"],
  ["outcome", [ID, { ...SOON, signal: AbortSignal.abort() }], VALUE, "signal"],
  ["reschedule", [undefined, SOON], TYPE, "id"],
  ["reschedule", [ID], TYPE, "args"],
  ["reschedule", [ID, {}], TYPE, "timeoutMs"],
  ["reschedule", [ID, { timeoutMs: -1 }], RANGE, "timeoutMs"],
  ["reschedule", [ID, { timeoutMs: NaN }], RANGE, "timeoutMs"],
  ["reschedule", [ID, { deadline: 1893456000000 }], TYPE, "deadline"],
  ["reschedule", [ID, { deadline: "2030-01-01T12:00" }], VALUE, "deadline"],
  ["reschedule", [ID, { deadline: new Date(NaN) }], VALUE, "deadline"],
  ["reschedule", [ID, { ...SOON, by: "ana" }], VALUE, "by"],
  ["reschedule", [ID, SOON, { reason: LONG }], "ERR_LIMIT_EXCEEDED", "reason"],
  ["cancel", [ID, { interrupt: "yes" }], TYPE, "interrupt"],
  ["cancel", [ID, { interupt: true }], VALUE, "interupt"],
  ["cancel", [ID, { by: "" }], VALUE, "by"],
  ["cancel", [ID, "fraud"], TYPE, "options"],
  ["retry", [ID, 0], TYPE, "options"],
  ["page", ["dead"], TYPE, "args"],
  ["page", [{ state: "dead" }], VALUE, "state"],
  ["page", [{ status: "failed" }], VALUE, "status"],
  ["page", [{ sessionId: "" }], VALUE, "sessionId"],
  ["page", [{ signal: "paid" }], TYPE, "correlationId"],
  ["page", [{ limit: 0 }], RANGE, "limit"],
  ["page", [{ limit: 501 }], RANGE, "limit"],
  ["page", [{ limit: 1.5 }], RANGE, "limit"],
  ["page", [{ idPrefix: "" }], VALUE, "idPrefix"],
  ["page", [{ idPrefix: "a*" }], VALUE, "idPrefix"],
  ["page", [{ cursor: "next" }], VALUE, "cursor"],
  ["page", [{ cursor: 2 }], TYPE, "cursor"],
  ["erase", [], TYPE, "filter"],
  ["erase", [ID], TYPE, "filter"],
  ["erase", [{}], VALUE, "filter"],
  ["erase", [{ session: "s" }], VALUE, "filter"],
  ["erase", [{ signal: "paid" }], VALUE, "filter"],
  ["erase", [{ sessionId: "s", status: "done" }], VALUE, "filter"],
  ["erase", [{ sessionId: "s", id: undefined }], VALUE, "filter"],
  ["erase", [{ endedBefore: new Date() }], VALUE, "filter"],
  ["erase", [{ sessionId: undefined }], TYPE, "sessionId"],
  ["erase", [{ sessionId: null }], TYPE, "sessionId"],
  ["erase", [{ sessionId: "" }], VALUE, "sessionId"],
  ["erase", [{ id: "" }], VALUE, "id"],
  ["erase", [{ ...ADDRESS, correlationId: undefined }], TYPE, "correlationId"],
  ["erase", [{ ...ADDRESS, correlationId: "" }], VALUE, "correlationId"],
  ["erase", [{ status: "waiting" }], VALUE, "status"],
  ["erase", [{ status: "dead" }], VALUE, "status"],
  ["erase", [{ status: "done", endedBefore: undefined }], TYPE, "endedBefore"],
  ["erase", [{ status: "done", endedBefore: "yesterday" }], VALUE, "endedBefore"],
  ["erase", [{ sessionId: "s" }, { dryRun: true }], VALUE, "dryRun"],
  ["erase", [{ sessionId: "s" }, { by: LONG }], "ERR_LIMIT_EXCEEDED", "by"],
  ["erase", [{ sessionId: "s" }, { onProgress: true }], TYPE, "onProgress"],
])("%s(%j) is refused with %s, naming %s, and changes nothing", async (call, args, code, field) => {
  const q = memoryQueue();
  const { id } = await q.park();
  const before = await q.waits.get(id);
  const refused = q.waits[call](...args.map((arg) => (arg === ID ? id : arg)));
  await expect(refused).rejects.toMatchObject({ code, message: expect.stringContaining(field) });
  expect(await q.waits.get(id)).toEqual(before);
});

const FILTERS = [{}, { status: "waiting" }, { status: "ready" }, { sessionId: "s" }, ADDRESS];

test.each(FILTERS.filter(({ status }) => status !== "ready"))("a cursor of %j fits no other filter", async (filter) => {
  const q = memoryQueue();
  await parkMany(q, 2);
  const { cursor } = await q.waits.page({ ...filter, limit: 1 });
  for (const other of FILTERS.filter((it) => it !== filter)) {
    await expect(q.waits.page({ ...other, cursor })).rejects.toMatchObject({ code: VALUE });
  }
  expect((await q.waits.page({ ...filter, cursor, limit: 9 })).waits).toHaveLength(1);
});

test.each(["0".repeat(32), "no such id", "*"])("erasing the unknown id %s erases nothing", async (id) => {
  const q = memoryQueue();
  await q.park({ timeoutMs: HOUR });
  expect([await q.waits.erase({ id }), (await q.waits.stats()).waiting]).toEqual([{ erased: 0 }, 1]);
});
