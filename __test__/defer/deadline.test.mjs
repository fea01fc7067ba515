import { getEventListeners } from "node:events";
import { DEADLINE_HIT, deadlinePromise, withDeadline } from "@adjudicate/runtime";
import { afterEach, expect, test, vi } from "vitest";
import { program } from "../support/programs.mjs";

afterEach(() => void vi.useRealTimers());

/** Gives these items, and then is stuck, in `return` too. */
function stuckAfter(...items) {
  const never = () => new Promise(() => {});
  const source = { next: async () => (items.length ? { value: items.shift() } : never()), return: vi.fn(never) };
  return Object.assign(source, { [Symbol.asyncIterator]: () => source });
}

async function collect(stream, each = () => {}) {
  const items = [];
  for await (const item of stream) each(items.push(item));
  return items;
}

test("deadlinePromise resolves on abort, with one listener however often it is called", async () => {
  const controller = new AbortController();
  const promises = Array.from({ length: 20 }, () => deadlinePromise(controller.signal));
  expect(getEventListeners(controller.signal, "abort")).toHaveLength(1);
  expect(await Promise.race([promises[0], Promise.resolve().then(() => "open")])).toBe("open");
  controller.abort(new Error("late"));
  expect(await Promise.all([...promises, deadlinePromise(AbortSignal.abort())])).toEqual(Array(21).fill(DEADLINE_HIT));
  expect(DEADLINE_HIT.description).toBe("DEADLINE_HIT");
});

test("a source that ends in time is passed through, and leaves no listener", async () => {
  const { signal } = new AbortController();
  const source = (async function* () {
    yield* [1, undefined, 3];
  })();
  expect(await collect(withDeadline(source, signal))).toEqual([1, undefined, 3]);
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("an abort cuts a stuck source, and closes it without waiting", async () => {
  const [controller, source] = [new AbortController(), stuckAfter(1)];
  const items = await collect(withDeadline(source, controller.signal), () => setImmediate(() => controller.abort()));
  expect(items).toEqual([1, DEADLINE_HIT]);
  expect(source.return).toHaveBeenCalledOnce();
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
});

test.each([1000, "1000", 2 ** 33])("a deadline of %j ms counts from the call", async (deadline) => {
  vi.useFakeTimers();
  const stream = withDeadline(stuckAfter(), deadline);
  await vi.advanceTimersByTimeAsync(400);
  const ended = vi.fn();
  void collect(stream).then(ended);
  await vi.advanceTimersByTimeAsync(deadline - 401);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(ended).toHaveBeenCalledWith([DEADLINE_HIT]);
  expect(vi.getTimerCount()).toBe(0);
});

test.each([0, -5, AbortSignal.abort()])("deadline %# has passed, so no item is read", async (deadline) => {
  expect(await collect(withDeadline(stuckAfter(1), deadline))).toEqual([DEADLINE_HIT]);
});

test("a source that never lets timers run is cut too", async () => {
  const source = (async function* () {
    for (;;) yield 1;
  })();
  expect((await collect(withDeadline(source, 20))).at(-1)).toBe(DEADLINE_HIT);
});

test.each([0, 1, 2])("an exit after %i calls of next closes the source and leaves no timer", async (calls) => {
  vi.useFakeTimers();
  const source = stuckAfter(1);
  const stream = withDeadline(source, 1000);
  const pending = Array.from({ length: calls }, () => stream.next());
  await vi.advanceTimersByTimeAsync(0);
  expect((await stream.return()).done).toBe(true);
  expect((await Promise.all(pending)).map(({ done }) => done)).toEqual([false, true].slice(0, calls));
  expect([source.return.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
});

test("a source's failure reaches the reader, but not once the deadline has passed", async () => {
  const boom = new Error("boom");
  const failing = Object.assign(stuckAfter(), { next: () => Promise.reject(boom), return: () => Promise.reject(boom) });
  await expect(collect(withDeadline(failing, 1e6))).rejects.toBe(boom);

  let fail;
  failing.next = () => new Promise((_, reject) => (fail = reject));
  const controller = new AbortController();
  const items = collect(withDeadline(failing, controller.signal));
  controller.abort();
  expect(await items).toEqual([DEADLINE_HIT]);
  // Vitest fails the run on an unhandled rejection.
  fail(boom);
});

test.each([NaN, undefined, "soon"])("a deadline of %s is refused", (deadline) => {
  expect(() => withDeadline(stuckAfter(), deadline)).toThrow("deadline must be");
});

test("memory stays flat over a million items", async () => {
  expect(await program("lifetime.cjs", "stream")).toBeLessThan(2 << 20);
});

test("fake timers that leave `performance` alone still cut a source that keeps yielding", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const source = (async function* () {
    for (let item = 1; item < 9; item++) yield await new Promise((resolve) => setTimeout(resolve, 400_000, item));
  })();
  const items = collect(withDeadline(source, 1_000_000));
  await vi.runAllTimersAsync();
  expect(await items).toEqual([1, 2, DEADLINE_HIT]);
});

test.each([0, 1, 2, 3, 4, 5, 6, 7])("an exit %i microtasks after two calls of next reads no more", async (turns) => {
  const source = stuckAfter(1);
  const next = vi.spyOn(source, "next");
  const stream = withDeadline(source, new AbortController().signal);
  const pending = [stream.next(), stream.next()];
  for (let turn = 0; turn < turns; turn++) await Promise.resolve();
  next.mockClear();
  pending.push(stream.return());
  await new Promise(setImmediate);
  expect(next).not.toHaveBeenCalled();
  expect((await Promise.all(pending)).slice(1)).toEqual(Array(2).fill({ done: true, value: undefined }));
});

test("a source whose next gives nothing is an error, not a deadline", async () => {
  const source = Object.assign(stuckAfter(), { next: async () => {} });
  await expect(collect(withDeadline(source, 1e6))).rejects.toMatchObject({ code: "ERR_INVALID_ARG_TYPE" });
});

test.each([
  ["ends", async () => ({ done: true })],
  ["fails", () => Promise.reject(new Error("boom"))],
])("a source that %s leaves no timer, and is not closed again", async (_, next) => {
  vi.useFakeTimers();
  const source = Object.assign(stuckAfter(), { next });
  const stream = withDeadline(source, 1000);
  await Promise.allSettled([stream.next()]);
  expect(vi.getTimerCount()).toBe(0);
  await stream.return();
  expect(source.return).not.toHaveBeenCalled();
});

test("a signal of another realm works", async () => {
  const signal = Object.assign(new EventTarget(), { aborted: false });
  const outcomes = Promise.all([deadlinePromise(signal), collect(withDeadline(stuckAfter(), signal))]);
  Object.assign(signal, { aborted: true }).dispatchEvent(new Event("abort"));
  expect(await outcomes).toEqual([DEADLINE_HIT, [DEADLINE_HIT]]);
});

test("a process whose only work is a stuck source waits for the deadline", async () => {
  expect(await program("lifetime.cjs", "stuck")).toBe("Symbol(DEADLINE_HIT)");
});

test("a deadline of Infinity never comes, and needs no timer", async () => {
  vi.useFakeTimers();
  const [stream, ended] = [withDeadline(stuckAfter(1), Infinity), vi.fn()];
  expect((await stream.next()).value).toBe(1);
  void stream.next().then(ended);
  await vi.advanceTimersByTimeAsync(2 ** 40);
  expect([ended.mock.calls, vi.getTimerCount()]).toEqual([[], 0]);
});
