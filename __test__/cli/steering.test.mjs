// The commands that change many waits or cannot be undone: their questions, their progress and their history.
import { once } from "node:events";
import { userInfo } from "node:os";
import { expect, test } from "vitest";
import { operatedQueue } from "../support/cli.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { HOUR } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";

const client = useClient();
const operated = () => operatedQueue(client);
const many = (count, make) => Promise.all(Array.from({ length: count }, () => make()));
const fail = () => Promise.reject(new Error("no"));
const needsYes = (plan) => ({ code: 2, out: "", err: expect.stringMatching(new RegExp(`${plan}.*Add --yes`)) });

test("reschedule moves a deadline, and the history says who and why", async () => {
  const { waits, park, run } = operated();
  const { id } = await park();
  expect((await run(["reschedule", id, "--timeout", "2d"])).code).toBe(0);
  const { at, deadline, by } = (await waits.history(id)).at(-1);
  expect([Date.parse(deadline) - Date.parse(at), by]).toEqual([48 * HOUR, userInfo().username]);
  const later = new Date(Date.now() + 100 * HOUR).toISOString();
  await run(["reschedule", id, "--deadline", later, "--by", "Ana", "--reason", "on leave"]);
  expect((await waits.history(id)).at(-1)).toMatchObject({ deadline: later, by: "Ana", reason: "on leave" });
});

test("a deadline that has passed needs a yes, and one that is no time is misuse", async () => {
  const { waits, park, run } = operated();
  const { id } = await park();
  const before = await waits.get(id);
  expect(await run(["reschedule", id, "--deadline", "2020-01-01T00:00:00Z"])).toMatchObject(
    needsYes("times out 1 wait"),
  );
  expect((await run(["reschedule", id, "--deadline", "tomorrow"])).err).toMatch("--deadline must be an ISO time");
  expect(await waits.get(id)).toEqual(before);
});

test("pause and unpause say whether they changed anything", async () => {
  const { waits, park, run } = operated();
  await park();
  expect([(await run(["pause"])).code, (await run(["pause"])).code, (await waits.health()).paused]).toEqual([
    0,
    1,
    true,
  ]);
  expect([(await run(["unpause", "--json"])).json, (await waits.health()).paused]).toEqual([
    [{ changed: true }],
    false,
  ]);
});

test("cancel with several ids needs a yes, and changes none if one is mistyped", async () => {
  const { waits, ready, run } = operated();
  const ids = await many(2, ready);
  expect(await run(["cancel", ...ids])).toMatchObject(needsYes("cancels 2 waits"));
  expect((await run(["cancel", ...ids, "0".repeat(32), "--yes"])).code).toBe(1);
  expect((await waits.stats()).cancelled).toBe(0);
  expect((await run(["cancel", ...ids, "--yes", "--json"])).json).toEqual(ids.map((id) => ({ id, changed: true })));
});

test("cancel --interrupt stops a running handler", async () => {
  const { ready, work, reaches, run } = operated();
  const id = await ready();
  work((_, { abortSignal }) => once(abortSignal, "abort").then(fail));
  await reaches(id, "running");
  expect(await run(["cancel", id])).toMatchObject({ code: 1, out: expect.stringMatching(/--interrupt/) });
  expect(await run(["cancel", id, "--interrupt"])).toMatchObject(needsYes("even if running"));
  expect(await run(["cancel", id, "--interrupt", "-y"])).toMatchObject({ code: 0, out: `Interrupted ${id}.\n` });
  await reaches(id, "cancelled");
});

test("retry --status dead retries each wait once, though they die again", async () => {
  const { ready, drain, work, run } = operated();
  await many(150, ready);
  await drain(fail, { maxAttempts: 1 });
  work(fail, { maxAttempts: 1 });
  expect(await run(["retry", "--status", "dead"])).toMatchObject(needsYes("retries 150 waits"));
  expect(await run(["retry", "--status", "dead", "--yes", "--json"])).toMatchObject({
    code: 0,
    json: [{ retried: 150 }],
  });
});

test("a yes covers no wait that died after the question", async () => {
  const { waits, ready, drain, runOnTerminal } = operated();
  const kill = (count) => many(count, ready).then(() => drain(fail, { maxAttempts: 1 }));
  await kill(40);
  const { code, screen } = await runOnTerminal(["retry", "--status", "dead"], () => kill(3).then(() => "y\n"));
  expect([code, screen]).toEqual([0, expect.stringMatching(/retries 40 waits.*Retried 32 of 40.*Retrying 40 waits/s)]);
  expect(await waits.stats()).toMatchObject({ ready: 40, dead: 3 });
});

test.for([
  ["an id", (id) => [id.slice(0, 8)]],
  ["a session", () => ["--session", "s"]],
  ["an address", () => ["--signal", "paid", "--correlation", "charge-1"]],
])("erase by %s needs a yes, and spares other waits", async ([, filter]) => {
  const { waits, park, run } = operated();
  const { id } = await park();
  const other = await park({ envelope: envelopeFor({ actor: { sessionId: "t" } }), correlationId: "other" });
  expect(await run(["erase", ...filter(id)])).toMatchObject(needsYes("erases 1 wait "));
  expect(await run(["erase", ...filter(id), "--yes", "--reason", "asked"])).toMatchObject({
    code: 0,
    out: "Erased 1 wait.\n",
  });
  expect((await waits.history(id)).at(-1)).toMatchObject({ event: "erased", reason: "asked" });
  expect((await waits.get(other.id)).erased).toBeUndefined();
});

test("on a terminal erase says how many, asks, and shows its progress", async () => {
  const { ready, drain, run, runOnTerminal } = operated();
  await many(300, ready);
  await drain();
  const early = ["erase", "--status", "done", "--ended-before", "2020-01-01T00:00:00Z", "--yes", "--json"];
  expect((await run(early)).json).toEqual([{ erased: 0 }]);
  const { code, screen } = await runOnTerminal(["erase", "--status", "done"], "y\n");
  expect([code, screen]).toEqual([
    0,
    expect.stringMatching(/300 waits.*\[y\/N\].*\rErased \d+ of 300.*Erased 300 waits/s),
  ]);
});

test.for([
  ["Enter", "\n"],
  ["another word", "yesterday\n"],
  ["Ctrl-C", "\x03"],
  ["Ctrl-D", "\x04"],
])("%s at the question changes nothing", async ([, answer]) => {
  const { waits, park, runOnTerminal } = operated();
  const { id } = await park();
  expect(await runOnTerminal(["erase", id], answer)).toEqual({
    code: 1,
    screen: expect.stringMatching(/Nothing changed/),
  });
  expect((await waits.get(id)).status).toBe("waiting");
});

test("what the command cancels is kept for the application's retentionMs", async () => {
  const year = 365 * 86_400_000;
  const q = operatedQueue(client, { retentionMs: year });
  const { id } = await q.park();
  expect(await q.run(["cancel", id])).toMatchObject({ code: 0 });
  const [chores] = await client.keys(`*${q.key("chores")}`);
  expect((await client.zRangeWithScores(chores, 0, -1))[0].score).toBeGreaterThan(Date.now() + year / 2);
});
