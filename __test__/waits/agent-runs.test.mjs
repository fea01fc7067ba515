// `createAgentRuns` with a hand-made agent, whose input is the calls that it makes in each turn.
import { createAgentRuns } from "@adjudicate/runtime/waits";
import { expect, test, vi } from "vitest";
import { HOUR, all, gate, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();
const CONFLICT = { code: "ERR_KEY_CONFLICT" };
const pay = (cents, id = `call-${cents}`) => ({ id, tool: "pay", input: { cents } });

function setUp(options) {
  const q = queue(client, options);
  const paid = new Map();
  const turn = ([calls, ...rest], told) => (calls ? { state: { rest, told }, calls } : { text: told.join(" ") });
  const agent = {
    start: vi.fn(async (turns) => turn(turns, [])),
    resume: vi.fn(async ({ rest, told }, decisions, run) => {
      for (const { approved, id, input } of decisions) if (approved) paid.set(`${run.id}:${id}`, input.cents);
      return turn(rest, [...told, ...decisions.map(({ note }) => note ?? "Paid.")]);
    }),
  };
  const approval = vi.fn(() => ({ people: ["ana"] }));
  const runs = createAgentRuns({ waits: q.waits, agent, approval, timeoutMs: HOUR });
  const start = (input, more) => runs.start({ sessionId: "s", key: "k", requestedBy: "dan", input, ...more });
  const last = (id) => runs.outcome(id, { timeoutMs: 0 });
  const drain = () => runs.drain({ maxAttempts: 1 });
  const approve = async (id) => (await q.waits.approve((await last(id)).id, { by: "ana" }), drain());
  return { ...q, agent, approval, start, last, drain, approve, paid: () => [...paid.values()] };
}

test("a call is paid once if a rerun asks about a call that the quota had refused", async () => {
  const { waits, agent, start, approve, drain, last, paid } = setUp();
  const { waitId } = await start([[pay(1), pay(2)]]);
  vi.spyOn(waits, "park").mockResolvedValueOnce({ parked: false, reason: "quota_exceeded" });
  const resume = agent.resume.getMockImplementation();
  agent.resume.mockImplementationOnce((...args) => resume(...args).then(() => Promise.reject(new Error("down"))));
  await approve(waitId);
  expect([await waits.retry(waitId), paid()]).toEqual([true, [1]]);
  await drain();
  await approve(waitId);
  expect([(await last(waitId)).result.text, paid()]).toEqual(["Paid. Paid.", [1, 2]]);
});

test.for([{}, { sealKeys: ["s".repeat(32)], encryptionKeys: ["e".repeat(32)] }])(
  "a run outlasts an approval that throws, and a later turn may use a call's id again: %#",
  async (options) => {
    const { waits, approval, start, approve, drain, last, paid } = setUp(options);
    const { waitId } = await start([[pay(1, "a")], [pay(2, "a")]]);
    approval.mockRejectedValueOnce(new Error("down"));
    await approve(waitId);
    expect(await waits.retry(waitId)).toBe(true);
    await drain();
    await approve(waitId);
    expect([(await last(waitId)).result.text, paid()]).toEqual(["Paid. Paid.", [1, 2]]);
  },
);

test.for([{ requestedBy: "eve" }, { input: [[pay(1)], [pay(2)]] }])("a used key refuses %j", async (other) => {
  const { agent, start } = setUp();
  const [entered, held] = [gate(), gate()];
  const first = agent.start.getMockImplementation();
  agent.start.mockImplementationOnce((turns) => (entered.open(), held.opened.then(() => first(turns))));
  const racing = start([[pay(1)]], other);
  await entered.opened;
  await start([[pay(1)]]);
  held.open();
  await expect(racing).rejects.toMatchObject(CONFLICT);
  await expect(start([[pay(1)]], other)).rejects.toMatchObject(CONFLICT);
});

test.for(["cancel", "erase"])("two starts are one run, which a retry does not revive after %s", async (end) => {
  const { waits, agent, start } = setUp();
  let cents = 0;
  agent.start.mockImplementation(async () => ({ state: null, calls: [pay(++cents)] }));
  const [step, other] = await Promise.all([start("hi"), start("hi")]);
  await (end === "erase" ? waits.erase({ sessionId: "s" }) : waits.cancel(step.waitId));
  expect([other, await start("hi")]).toEqual([step, step]);
  expect(await all(waits.list())).toMatchObject([{ status: "cancelled" }]);
});

test("a request whose key is a wait's id does not take the place of that run's next call", async () => {
  const { start, approve, paid } = setUp();
  const { waitId } = await start([[pay(1)]]);
  await start([[pay(2)]], { key: waitId });
  await approve(waitId);
  expect(paid()).toEqual([1]);
});

test.for([
  ["share an id", [pay(1, "a"), pay(2, "a")], /same id/],
  ["are too large", [pay("x".repeat(5 << 20), "a")], /cannot be asked/],
  ["hold 1e999", [pay(Infinity)], /cannot be asked/],
])("calls that %s are refused, and the agent replies", async ([, calls, note]) => {
  const { agent, start } = setUp();
  agent.start.mockResolvedValue({ state: { rest: [], told: [] }, calls });
  expect((await start("hi")).text).toMatch(note);
});

test("a foreign wait is dead, and says why", async () => {
  const { ready, drain, last } = setUp();
  const id = await ready();
  await drain();
  expect(await last(id)).toMatchObject({ status: "dead", error: expect.stringContaining("queue of its own") });
});

test.for([{ key: undefined }, { key: "" }, { key: "agent.after:1" }, { requestedBy: "" }, { sessionId: undefined }])(
  "start refuses %o before the agent runs",
  async (bad) => {
    await expect(setUp().start([], bad)).rejects.toMatchObject({ code: expect.stringMatching(/^ERR_INVALID_ARG/) });
  },
);
