import { createMemoryRedis } from "@adjudicate/runtime";
import { FatalError } from "@adjudicate/runtime/waits";
import { expect, onTestFinished, test, vi } from "vitest";
import { HOUR, gate, queue } from "../../support/queue.mjs";
import { describeSetups } from "../../support/waits-setups.mjs";
import { TWO_STEPS, asking } from "./scenes.mjs";

describeSetups(({ open }) => {
  test("each recipient is asked, reminded, and told when it is over", async () => {
    const q = await asking(open, { ...TWO_STEPS, remindEveryMs: 2 * HOUR });
    const sent = {};
    const onNotice = ({ type, to, sent: given }) => (type === "closed" && (sent[to.person] = given), `ts-${to.person}`);
    await q.drain();
    q.clock.now += 5000;
    expect((await q.waits.health()).unsentNotices).toBe(3);
    await q.waits.pause();
    expect(await q.notices({ onNotice })).toEqual(["asked ana", "asked bo", "asked cy"]);
    await q.waits.unpause();
    await q.approve("ana");
    q.clock.now += 9 * HOUR;
    expect(await q.notices({ onNotice })).toEqual(["asked dee", "reminder bo", "reminder cy"]);
    expect(await q.notices()).toEqual([]);
    await q.approve("dee");
    expect(await q.notices({ onNotice })).toEqual([
      "asked finance",
      "closed ana",
      "closed bo",
      "closed cy",
      "closed dee",
    ]);
    expect(sent).toEqual({ ana: "ts-ana", bo: "ts-bo", cy: "ts-cy", dee: "ts-dee" });
    await q.approve("fay");
    expect(await q.notices()).toEqual(["closed finance", "ended dan"]);
    expect((await q.waits.health()).unsentNotices).toBe(0);
  });

  test("a stale ask is dropped, and a dead wait is reported to those who approved", async () => {
    const q = await asking(open, { requestedBy: "dan", people: ["ana", "bo"] });
    await q.approve("ana");
    const handler = () => Promise.reject(new FatalError("closed account"));
    expect(await q.notices({ handler })).toEqual(["ended ana", "ended dan"]);
  });

  test("one recipient's failure is retried under the same id, alone, and then recorded", async () => {
    const q = await asking(open, { people: ["ana", "bo"] });
    const ids = new Set();
    const onNotice = ({ id, to }) => to.person === "bo" && (ids.add(id), Promise.reject(new Error("no mailbox")));
    expect(await q.notices({ onNotice, maxAttempts: 2 })).toEqual(["asked ana", "asked bo"]);
    for (const told of [["asked bo"], []]) {
      q.clock.now += HOUR;
      expect(await q.notices({ onNotice, maxAttempts: 2 })).toEqual(told);
    }
    expect(ids.size).toBe(1);
    const failure = { event: "notice_failed", notice: "asked", to: "bo", error: { message: "no mailbox" } };
    expect((await q.waits.history(q.id)).at(-1)).toMatchObject(failure);
  });

  test("a wait that is retried before its death is reported does not report it", async () => {
    const q = await asking(open, { requestedBy: "dan", people: ["ana"] });
    await q.approve("ana");
    await q.drain(() => Promise.reject(new FatalError("closed account")));
    await q.waits.pause();
    await q.waits.retry(q.id);
    expect(await q.notices()).toEqual([]);
  });

  test("a reassigned step asks the new person", async () => {
    const q = await asking(open, { people: ["ana"] });
    await q.notices();
    await q.waits.reassign(q.id, { from: "ana", to: "bo", by: "admin" });
    expect(await q.notices()).toContain("asked bo");
  });
});

const inMemory = (options) => queue(createMemoryRedis(), options);

test("a notice that hangs delays no handler", async () => {
  const [q, asked, hang] = [await asking(inMemory, { people: ["ana"] }), gate(), gate()];
  onTestFinished(() => void hang.open());
  q.work(() => "paid", { concurrency: 1, onNotice: () => (asked.open(), hang.opened) });
  await asked.opened;
  await q.approve("ana");
  expect((await q.reaches(q.id, "done")).result).toBe("paid");
});

test("a worker reminds under fake timers", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [q, told] = [await asking(inMemory, { people: ["ana"], remindEveryMs: 1000 }), []];
  const worker = q.work(() => {}, { pollMs: 100, onNotice: ({ type }) => void told.push(type) });
  await vi.advanceTimersByTimeAsync(2500);
  expect(told).toEqual(["asked", "reminder", "reminder"]);
  await worker.close();
});
