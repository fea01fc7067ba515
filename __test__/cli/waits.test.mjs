// stats, list, show, signal, cancel and retry.
import { expect, test } from "vitest";
import { cli, operatedQueue } from "../support/cli.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { HOUR, ANA, NONE, QUORUM, all, queue } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { useServer } from "../support/servers.mjs";

const [client, own] = [useClient(), useServer()];

const operated = (options) => operatedQueue(client, options);

test("stats counts by status", async () => {
  const { park, run } = operated();
  await park();
  expect((await run(["stats"])).out).toMatch(/^waiting +1\nready +0\nrunning +0\ndone +0\ndead +0\ncancelled +0\n$/);
  expect(await run(["stats", "--json"])).toMatchObject({ code: 0, json: [{ ...NONE, waiting: 1 }] });
});

test("list prints a table, and filters by session, status and address", async () => {
  const { waits, park, ready, run } = operated();
  const { id } = await park({ timeoutMs: 3.5 * HOUR });
  const other = await ready({ envelope: envelopeFor({ actor: { sessionId: "t" } }) });
  expect((await run(["list", "--session", "s"])).out.replace(/\d+s +3h/, "0s    3h")).toBe(`\
ID        KIND              ADDRESS                        STATUS     AGE   LEFT
${id.slice(0, 8)}  charge.capture    paid charge-1                  waiting    0s    3h
`);
  expect((await run(["list", "--status", "ready", "--json"])).json).toEqual([await waits.get(other)]);
  expect((await run(["list", "--signal", "paid", "--correlation", "charge-1", "--json"])).json).toMatchObject([{ id }]);
  expect(await run(["list", "--status", "dead"])).toMatchObject({ code: 0, out: expect.stringMatching(/^No waits/) });
});

test("list filters by a correlation id alone, and by key", async () => {
  const { park, run } = operated();
  const parkAs = async (nonce, args) => (await park({ envelope: envelopeFor({ nonce }), ...args })).id;
  const [paid, shipped] = [await parkAs("a"), await parkAs("b", { signal: "shipped" })];
  await parkAs("c", { correlationId: "other" });
  const listed = async (...args) => (await run(["list", "--json", ...args])).json.map(({ id }) => id).sort();
  expect(await listed("--correlation", "charge-1")).toEqual([paid, shipped].sort());
  expect(await listed("--key", "b")).toEqual([shipped]);
  for (const args of [
    ["list", "--signal", "paid"],
    ["list", "--key", ""],
    ["erase", "--correlation", "charge-1", "-y"],
    ["erase", "--session", "s", "--key", "b", "-y"],
  ]) {
    expect((await run(args)).code).toBe(2);
  }
});

test("list reads no payload for its table", async () => {
  const { name, park } = queue(own.admin);
  for (const nonce of "abc") await park({ envelope: envelopeFor({ nonce, payload: "x".repeat(1 << 20) }) });
  await own.admin.configResetStat();
  expect((await cli(["list", "--name", name, "--url", own.url])).out.match(/charge\.capture/g)).toHaveLength(3);
  expect(Number(/total_net_output_bytes:(\d+)/.exec(await own.admin.info("stats"))[1])).toBeLessThan(100_000);
});

test("show takes a unique start of an id, and refuses one that is shared or unknown", async () => {
  const { waits, ready, run } = operated();
  const ids = await Promise.all(Array.from({ length: 17 }, () => ready({ data: { paid: 12 } })));
  const shared = ids.find((id, at) => ids.findIndex((other) => other[0] === id[0]) < at);
  expect((await run(["show", shared.slice(0, 9).toUpperCase(), "--json"])).json).toEqual([
    { ...(await waits.get(shared)), history: await waits.history(shared) },
  ]);
  expect((await run(["show", shared])).out).toMatch(/^status +ready$.*"amount": 1200.*^data +{\n {2}"paid": 12\n}/ms);
  expect(await run(["show", shared[0]])).toMatchObject({ code: 1, out: "", err: expect.stringMatching(/Several ids/) });
  expect(await run(["show", "0".repeat(32)])).toMatchObject({ code: 1, err: expect.stringMatching(/has no wait/) });
});

test("signal delivers its data, and a duplicate is a refusal", async () => {
  const { waits, park, run } = operated();
  const { id } = await park();
  const args = ["signal", "paid", "charge-1", "--data", '{"amount":5}', "--retain", "60000"];
  expect(await run(args)).toMatchObject({ code: 0, out: expect.stringMatching(/^Released 1 /) });
  expect(await run([...args, "--json"])).toMatchObject({ code: 1, json: [{ released: 0, duplicate: true }] });
  expect(await run(["signal", "paid", "charge-1", "--retain", "0"])).toMatchObject({ code: 0 });
  expect((await waits.get(id)).data).toEqual({ amount: 5 });
});

test("cancel and retry say whether they changed anything", async () => {
  const { waits, ready, drain, run } = operated();
  const id = await ready();
  await drain(() => Promise.reject(new Error("no")), { maxAttempts: 1 });
  expect(await run(["retry", id.slice(0, 8)])).toMatchObject({ code: 0, out: `Retrying ${id}.\n` });
  expect(await run(["retry", id, "--json"])).toMatchObject({ code: 1, json: [{ id, changed: false }] });
  expect(await run(["cancel", id.slice(0, 7)])).toMatchObject({ code: 2 });
  expect(await run(["cancel", id])).toMatchObject({ code: 0, out: `Cancelled ${id}.\n` });
  expect(await run(["cancel", id])).toMatchObject({ code: 1 });
  expect((await waits.get(id)).status).toBe("cancelled");
});

test("list and show give a condition's votes, and show gives the history", async () => {
  const { park, signal, run } = operated();
  const { id } = await park(QUORUM);
  await signal({ ...ANA, by: "Ana" });
  expect((await run(["list"])).out).toMatch(/ 1\/2 of 3: approved ana +waiting/);
  const { out } = await run(["show", id]);
  expect(out).toContain(`\
condition      2 of 3 needed, 1 heard
  heard    approved ana
  missing  approved bo
  missing  approved cy
  unless   rejected refund-1
`);
  expect(out).toMatch(/^history\n {2}\S+Z +parked .*\n {2}\S+Z +heard +approved ana, by Ana\n$/m);
});

test("wide characters keep a table's columns aligned, in a pipe and on a terminal", async () => {
  const { park, run, runOnTerminal } = operated();
  for (const kind of ["plain", "注文を出荷", "💳💳", "cafe\u0301", "한".repeat(8)])
    await park({ envelope: envelopeFor({ kind }), correlationId: kind.length + kind });
  const columnsOfStatus = (out) =>
    out.match(/^.*(?=waiting)/gm).map((row) => row.replace(/[注文を出荷💳한]/gu, "..").replaceAll("\u0301", "").length);
  expect(columnsOfStatus((await run(["list"])).out)).toEqual(Array(5).fill(59));
  await park({ envelope: envelopeFor({ kind: "注".repeat(40) }) });
  expect(columnsOfStatus((await runOnTerminal(["list"])).screen)).toEqual(Array(6).fill(59));
});

const KEY = "k".repeat(32);

test.each([` ${KEY}, ${"o".repeat(32)}\n`, `["${KEY}"]`, `[{"hex":"${"6b".repeat(32)}"}]`])(
  "seal keys come from the environment (%#)",
  async (ADJUDICATE_SEAL_KEYS) => {
    const { park, drain, run } = operated({ sealKeys: [KEY] });
    await park();
    const args = ["signal", "paid", "charge-1"];
    expect(await run(args)).toMatchObject({ code: 1, err: expect.stringMatching(/sealed, so ADJUDICATE_SEAL_KEYS/) });
    expect((await run(args, { env: { ADJUDICATE_SEAL_KEYS } })).code).toBe(0);
    expect(await drain()).toHaveLength(1);
  },
);

test("stored control characters are printed as escapes, which --json's reader undoes", async () => {
  const { waits, ready, drain, run } = operated();
  const nasty = "\x1b[2J\x07\r\n\x9b\x7f\u202e\u2028\u{e0001}\ud800";
  const id = await ready({ envelope: envelopeFor({ kind: nasty, payload: { [nasty]: nasty } }), data: nasty });
  await drain(() => Promise.reject(new Error(nasty)), { maxAttempts: 1 });
  for (const args of [["list"], ["show", id], ["list", "--json"], [nasty.slice(0, -1)]]) {
    const { out, err } = await run(args);
    expect(out + err).toMatch(/^[ -~\n\ufffd]*\\u001b\[2J[ -~\n\ufffd]*$/);
  }
  expect((await run(["list", "--json"])).json).toEqual(await all(waits.list()));
});

test("list and show say where an approval stands", async () => {
  const { waits, run } = operated();
  const approval = { requestedBy: "dan", people: ["ana", "bo"], need: 2, editable: { amount: "lower" } };
  const { id } = await waits.park({ envelope: envelopeFor(), approval, timeoutMs: HOUR });
  await waits.approve(id, { by: "ana", comment: "Less", edit: { amount: 5 } });
  expect((await run(["list", "--approver", "bo"])).out).toContain("approval 1/2: ana, bo");
  expect((await run(["list", "--approver", "ana"])).out).toContain("No waits");
  expect((await run(["show", id])).out).toMatch(
    /revision 2, requested by dan\n  step 1: 2 of ana, bo\n    approved by ana at \S+, set {"amount":5}, Less\n/,
  );
});
