// Calls that are made together share a script, and each fares as it would alone.
import { describe, expect, onTestFinished, test } from "vitest";
import { clients, forTest, intercepted } from "../../support/clients.mjs";
import { NONE, gate } from "../../support/queue.mjs";
import { useClient } from "../../support/redis.mjs";
import { useServer } from "../../support/servers.mjs";
import { newEnvelope, queue, stopTimers } from "./sleepers.mjs";

const client = useClient();
const [own, absentMaster] = [useServer(), useServer()];

/** A queue that notes the size of each script that it sends. */
function measured(redis = client, options = {}) {
  const scripts = [];
  const noting = intercepted(redis, (method, send, [, { arguments: args }]) => {
    const bytes = args.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
    if (method === "evalSha") scripts.push({ calls: JSON.parse(args[0]).calls.length, bytes });
    return send();
  });
  return { ...queue(noting, options), scripts, calls: () => scripts.splice(0).map(({ calls }) => calls) };
}

/** Each call's value, or else its error's code or message. */
const fates = async (calls) =>
  (await Promise.allSettled(calls)).map(({ value, reason }) => (reason ? (reason.code ?? reason.message) : value));

const PARKED = expect.objectContaining({ parked: true, duplicate: false });

describe("a lone call", () => {
  test("waits for no timer", async () => {
    const { park, calls } = measured();
    stopTimers();
    expect([await park(), calls()]).toEqual([PARKED, [1]]);
  });

  test("does not wait for the answer to an earlier one", async () => {
    const [sent, held] = [gate(), gate()];
    let isFirst = true;
    const { park, waits } = queue(
      intercepted(client, (_, send) => (isFirst ? ((isFirst = false), sent.open(), held.opened.then(send)) : send())),
    );
    const parking = park();
    await sent.opened;
    expect(await waits.stats()).toEqual(NONE);
    held.open();
    expect(await parking).toEqual(PARKED);
  });
});

test("calls that are made together share a script, and run in order", async () => {
  const { park, signal, waits, calls } = measured();
  const envelope = newEnvelope();
  expect(
    await fates([waits.stats(), park({ envelope }), park({ envelope }), signal(), signal(), waits.stats()]),
  ).toEqual([
    NONE,
    PARKED,
    expect.objectContaining({ duplicate: true }),
    { released: 1, duplicate: false },
    { released: 0, duplicate: true },
    { ...NONE, ready: 1 },
  ]);
  expect(calls()).toHaveLength(1);
});

describe("one call's fault fails no other", () => {
  test.for([
    ["a missing field", ({ park }) => park({ signal: undefined }), "ERR_INVALID_ARG_TYPE"],
    ["a time that is not a number", ({ park }) => park({ timeoutMs: NaN }), "ERR_OUT_OF_RANGE"],
    ["an endless time", ({ signal }) => signal({ retainMs: Infinity }), "ERR_OUT_OF_RANGE"],
    ["a negative time", ({ waits }) => waits.reschedule("id", { timeoutMs: -1 }), "ERR_OUT_OF_RANGE"],
    ["a fractional count", ({ waits }) => waits.page({ limit: 1.5 }), "ERR_OUT_OF_RANGE"],
    ["an unknown status", ({ waits }) => waits.page({ status: "lost" }), "ERR_INVALID_ARG_VALUE"],
    ["a made-up cursor", ({ waits }) => waits.page({ cursor: "\ud800" }), "ERR_INVALID_ARG_VALUE"],
    ["a wrong hash", ({ park }) => park({ envelope: { ...newEnvelope(), payload: 1 } }), "ERR_INVALID_ARG_VALUE"],
    ["a long name", ({ signal }) => signal({ signal: "x".repeat(2000) }), "ERR_LIMIT_EXCEEDED"],
    ["data over the limit", ({ signal }) => signal({ data: "x".repeat(5 << 20) }), "ERR_LIMIT_EXCEEDED"],
    ["half a character in an id", ({ waits }) => waits.get("\ud800"), null],
    ["half a character in a note", ({ waits }) => waits.cancel("id", { by: "\udc00\0" }), false],
  ])("%s", async ([, call, fate]) => {
    const q = queue(client);
    const [before, middle, after] = await fates([q.park({ meta: "before" }), call(q), q.park({ meta: "after" })]);
    expect([before, middle, after]).toEqual([PARKED, fate, PARKED]);
    expect(await Promise.all([before, after].map(({ id }) => q.waits.get(id)))).toMatchObject([
      { meta: "before" },
      { meta: "after" },
    ]);
  });

  test.for([
    ["is junk", () => "{"],
    ["has a field of the wrong type", (text) => text.replace('"on":[', '"on":[7,')],
  ])("a record that %s", async ([, damage]) => {
    const { park, waits, key } = queue(client);
    const [{ id: bad }, { id: good }] = [await park(), await park({ meta: "whole" })];
    await client.hSet(key("records"), `w:${bad}`, damage(await client.hGet(key("records"), `w:${bad}`)));
    const together = await fates([
      waits.get(bad),
      waits.reschedule(bad, { timeoutMs: 1 }),
      waits.get(good),
      waits.cancel(good),
      park(),
    ]);
    expect(together[0]).toMatchObject({ id: bad });
    expect(together.slice(2)).toEqual([expect.objectContaining({ meta: "whole" }), true, PARKED]);
  });

  describe.for(clients)("$name", (kind) => {
    test("a full Redis refuses only the calls that add to it", async () => {
      const { park, signal, ready, waits } = queue(await forTest(kind.single(own.url)));
      const [{ id }] = [await park(), await ready()];
      await own.admin.configSet("maxmemory", "1");
      onTestFinished(() => own.admin.configSet("maxmemory", "0"));
      const full = expect.stringContaining("OOM");
      expect(
        await fates([waits.get(id), park(), waits.cancel(id), signal(), waits.drain(() => {}, { onTimeout() {} })]),
      ).toEqual([expect.objectContaining({ id }), full, true, full, { handled: 1, failed: 0 }]);
      expect(await waits.stats()).toEqual({ ...NONE, done: 1, cancelled: 1 });
    });

    test("a read-only replica refuses only the calls that write", async () => {
      const { park, waits } = queue(await forTest(kind.single(own.url)));
      const { id } = await park();
      // The master refuses to be copied, so the replica keeps its data.
      await absentMaster.admin.aclSetUser("default", ["-psync", "-sync"]);
      await own.admin.replicaOf("127.0.0.1", absentMaster.port);
      onTestFinished(() => own.admin.sendCommand(["REPLICAOF", "NO", "ONE"]));
      const refused = expect.stringContaining("READONLY");
      expect(await fates([park(), waits.get(id), waits.cancel(id), waits.stats()])).toEqual([
        refused,
        expect.objectContaining({ status: "waiting" }),
        refused,
        { ...NONE, waiting: 1 },
      ]);
    });
  });

  test.for([
    ["ASCII", "x".repeat(70_000)],
    ["wider characters", "語".repeat(24_000)],
  ])("a call of %s that is too large for its host", async ([, meta]) => {
    const narrow = intercepted(client, (method, send, [, { arguments: args }]) =>
      Buffer.byteLength(args.join("")) > 64 << 10 ? Promise.reject(new Error("too large")) : send(),
    );
    const { park } = queue(narrow);
    expect(await fates([park(), park({ meta }), park()])).toEqual([PARKED, "too large", PARKED]);
  });
});

describe("a script that is sent twice", () => {
  const twice = intercepted(client, async (_, send) => (await send(), send()));

  async function mixedCalls(redis) {
    const { park, signal, waits } = queue(redis, { quotaPerSession: 3 });
    const [first, second, third, fourth] = [1, 2, 3, 4].map(() => newEnvelope());
    const { id } = await park({ envelope: first, correlationId: "other" });
    const answers = await fates([
      ...[second, second, third, fourth].map((envelope) => park({ envelope })),
      park({ timeoutMs: NaN }),
      signal(),
      signal(),
      waits.reschedule(id, { timeoutMs: 5000 }),
      waits.cancel(id),
      waits.cancel(id),
      waits.pause(),
      waits.pause(),
      waits.unpause(),
      waits.get(id).then(({ status }) => status),
    ]);
    const withoutIds = answers.map((answer) => (answer.id ? { ...answer, id: "" } : answer));
    return [withoutIds, await waits.stats(), (await waits.history(id)).map(({ event }) => event)];
  }

  test("gives each call the answer that it had the first time", async () => {
    const once = await mixedCalls(client);
    expect(once[1]).toEqual({ ...NONE, ready: 2, cancelled: 1 });
    expect(await mixedCalls(twice)).toEqual(once);
  });

  test("runs once the calls that it had left for later", async () => {
    const { park, signal, waits, calls } = measured(twice, { quotaPerSession: 1000 });
    const names = ["a", "b", "c", "d", "e"];
    await Promise.all(names.flatMap((name) => Array.from({ length: 100 }, () => park({ signal: name }))));
    calls();
    expect(await fates(names.map((name) => signal({ signal: name })))).toEqual(
      names.map(() => ({ released: 100, duplicate: false })),
    );
    expect(calls().length).toBeGreaterThan(1);
    expect(await waits.stats()).toEqual({ ...NONE, ready: 500 });
  });
});

describe("a script is bounded", () => {
  test("in calls", async () => {
    const { waits, calls } = measured();
    await Promise.all(Array.from({ length: 100 }, () => waits.get("id")));
    expect(Math.max(...calls())).toBeLessThan(100);
  });

  test.for([
    ["ASCII", "x".repeat(21_000)],
    ["wider characters", "語".repeat(7000)],
  ])("in bytes of %s", async ([, meta]) => {
    const { park, scripts } = measured();
    expect(await fates(Array.from({ length: 16 }, () => park({ meta })))).toEqual(Array(16).fill(PARKED));
    expect(scripts.length).toBeLessThan(5);
    expect(Math.max(...scripts.map(({ bytes }) => bytes))).toBeLessThan(140 << 10);
  });

  test("in the bytes of its reply", async () => {
    const { park, waits, calls } = measured();
    const meta = "x".repeat(3 << 20);
    const { id } = await park({ meta });
    calls();
    const read = await Promise.all(Array.from({ length: 5 }, () => waits.get(id)));
    expect([read.every((wait) => wait.meta === meta), calls().length > 2]).toEqual([true, true]);
  });
});
