// The console's handler, called as a framework calls it.
import { FatalError } from "@adjudicate/runtime/waits";
import { createConsole } from "@adjudicate/runtime/web";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { envelopeFor } from "../support/envelopes.mjs";
import { ANA, BO, HOUR, QUORUM, gate } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { dump } from "../support/stored-queue.mjs";
import { ADMIN, site, visit } from "../support/web.mjs";

const client = useClient();
const idsIn = ({ html }) => [...html.matchAll(/href="[^"]*id=(\w{32})"/g)].map(([, id]) => id);
const hiddenIn = ({ html }) =>
  Object.fromEntries([...html.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map(([, ...pair]) => pair));
const LATER = { date: `${new Date().getFullYear() + 2}-01-31`, time: "17:00", zone: "America/Sao_Paulo" };

async function running(it) {
  const [id, held] = [await it.ready(), gate()];
  it.work(() => held.opened);
  onTestFinished(held.open);
  await it.reaches(id, "running");
  return id;
}

describe.for([
  ["cancel", "canSteer", (it) => it.quorum(), {}, "cancelled"],
  ["retry", "canSteer", (it) => it.dead(), {}, "retried"],
  ["interrupt", "canSteer", running, {}, "interrupted"],
  ["reschedule", "canSteer", (it) => it.quorum(), LATER, "rescheduled"],
  ["reassign", "canReassign", (it) => it.approval(), { from: "ana", to: "eve" }, "reassigned"],
  ["signal", "canSignal", (it) => it.quorum(), { cycle: "1", address: "1" }, "heard"],
  ["erase", "canErase", (it) => it.quorum(), {}, "erased"],
  ["erase-session", "canErase", (it) => it.quorum(), { count: "1" }, "erased"],
])("%s", ([action, right, prepare, more, event]) => {
  test(`needs ${right}, even by a forged POST`, async () => {
    const it = site(client);
    const id = await prepare(it);
    const [form, before] = [{ action, id, reason: "asked", ...more }, await it.waits.history(id)];
    for (const value of [undefined, false, "false", Promise.resolve(false)]) {
      it.person.rights = { ...ADMIN, [right]: value };
      expect([(await it.post(form)).status, (await it.get(form)).status]).toEqual([403, 403]);
      expect((await it.get({ id })).html).not.toContain(`action=${action}&`);
    }
    expect(await it.waits.history(id)).toEqual(before);
  });

  test("asks on a GET, and with that right alone is done by a POST in the person's name", async () => {
    const it = site(client);
    const id = await prepare(it);
    const [form, before] = [{ action, id, reason: "asked", ...more }, await it.waits.history(id)];
    it.person.rights = { by: "sam", [right]: true };
    expect((await it.get({ id })).html).toContain(`action=${action}&`);
    expect((await it.get(form)).text).toContain("1 wait?");
    expect(await it.waits.history(id)).toEqual(before);
    expect((await it.post(form)).html).toMatch(/role="status">[^<]*1 wait\./);
    expect(await it.lastEvent(id)).toMatchObject({ event, by: "sam", ...(event !== "heard" && { reason: "asked" }) });
  });
});

test.for(["pause", "unpause", "retry-all"])("%s needs canSteer", async (action) => {
  const it = site(client);
  const first = await it.dead();
  if (action === "unpause") await it.waits.pause();
  const before = await dump(client, it.name);
  it.person.rights = { ...ADMIN, canSteer: false };
  expect((await it.post({ action, first })).status).toBe(403);
  expect(await dump(client, it.name)).toEqual(before);
});

test("canSignal as a function allows only its addresses", async () => {
  const it = site(client);
  const id = await it.quorum();
  it.person.rights = {
    by: "bo",
    canSignal: async (wait, { correlationId }) => wait.id === id && correlationId === "bo",
  };
  const send = (address) => it.post({ action: "signal", id, cycle: 1, address, reason: "ok", data: '{"a":1}' });
  expect((await it.get({ id })).html.match(/address=\d/g)).toEqual(["address=1"]);
  expect([(await send(0)).status, (await send(3)).status, (await send(1)).status]).toEqual([403, 403, 200]);
  expect((await it.waits.get(id)).signals).toMatchObject([{ ...BO, by: "bo", data: { a: 1, comment: "ok" } }]);
});

test("a signal reaches its own wait alone, and only in the cycle that was confirmed", async () => {
  const it = site(client);
  const [id, other] = [await it.parkNew(), await it.parkNew()];
  const send = () => it.post({ action: "signal", id, cycle: 1, address: 0, reason: "ok" });
  await send();
  await it.drain((_, { defer }) => defer({ ...ANA, timeoutMs: HOUR }));
  expect((await send()).text).toContain("Nothing changed");
  expect([await it.waits.get(id), await it.waits.get(other)]).toMatchObject([
    { status: "waiting", cycle: 2 },
    { status: "waiting", signals: [] },
  ]);
});

test.for([
  [{ action: "cancel", reason: " " }, "Give a reason"],
  [{ action: "cancel", reason: "é".repeat(513) }, "1026 bytes, and the limit is 1024"],
  [{ action: "erase-session", count: 0, reason: "ok" }, "more waits than when you were asked"],
  [{ action: "signal", cycle: 1, address: 0, reason: "ok", data: '{"comment":1}' }, "comment is the reason"],
  [{ action: "constructor" }, "no such action"],
  [{ action: "reschedule", ...LATER, date: "2020-01-31" }, "a minute to ten years"],
  [{ action: "reschedule", ...LATER, zone: "Mars/Olympus" }, "a zone such as"],
  [{ action: "reschedule", ...LATER, zone: "BST" }, "a zone such as"],
  [{ action: "erase-session", count: 1, asked: "2000", reason: "ok" }, "more waits than when you were asked"],
  [{ action: "reschedule", date: "2030-03-31", time: "02:30", zone: "Europe/Paris" }, "a time that exists"],
  [{ action: "signal", cycle: 1, address: 0, reason: "ok", data: "[1" }, "JSON object"],
  ...[
    ['{"charge":12345678901234567890}', "data.charge"],
    ['{"x":-1e999}', "data.x"],
    ['{"x":1e-999}', "data.x"],
    ['{"a":[{"b":1},0.12345678901234567890123]}', "data.a[1]"],
  ].map(([data, path]) => [
    { action: "signal", cycle: 1, address: 0, reason: "ok", data },
    `${path} cannot be sent exactly. Put it in quotes`,
  ]),
])("bad input %# is refused in words, and changes nothing", async ([form, words]) => {
  const it = site(client);
  const id = await it.quorum();
  expect(await it.post({ id, ...form })).toMatchObject({ status: 400, text: expect.stringContaining(words) });
  expect(await it.lastEvent(id)).toMatchObject({ event: "parked" });
});

test("a list of waits with 1 MB payloads has 25 rows, and reads no payload", async () => {
  let bytes = 0;
  const count = (reply) => ((bytes += JSON.stringify(reply).length), reply);
  const counted = (method) => (script, options) => client[method](script, options).then(count);
  const it = site({ evalSha: counted("evalSha"), eval: counted("eval") });
  for (let parked = 0; parked < 26; parked++) await it.parkNew({}, { payload: "x".repeat(1 << 20) });
  for (const fields of [{ status: "waiting" }, { find: "s" }]) {
    bytes = 0;
    expect((await it.get(fields)).text.match(/charge\.capture/g)).toHaveLength(25);
    expect(bytes).toBeLessThan(100_000);
  }
});

test("the second of two people is told who came first", async () => {
  const it = site(client);
  const id = await it.quorum();
  await it.waits.cancel(id, { by: "kim" });
  expect((await it.post({ action: "cancel", id, reason: "mine" })).text).toMatch(/Nothing changed.*?Cancelled by kim/);
});

test("retrying all that are dead leaves out those that died after the question", async () => {
  const it = site(client);
  await Promise.all(Array.from({ length: 119 }, () => it.ready()));
  await it.dead();
  const question = await it.get({ action: "retry-all" });
  expect(question.text).toContain("Retry 120 dead waits?");
  const late = await it.dead();
  expect((await it.post(hiddenIn(question))).text).toContain("Retried 120 waits.");
  expect([await it.waits.stats(), await it.waits.get(late)]).toMatchObject([{ ready: 120 }, { status: "dead" }]);
});

test("the one who came first is the last to have changed the wait", async () => {
  const it = site(client);
  const id = await it.quorum();
  await it.signal({ ...ANA, by: "ana" });
  await it.waits.cancel(id, { by: "kim" });
  expect((await it.post({ action: "signal", id, cycle: 1, address: 1, reason: "ok" })).text).toContain(
    "came first. Cancelled by kim",
  );
});

test("retrying all is done once for each question, and not at all with a bad cursor", async () => {
  const it = site(client);
  for (let count = 0; count < 2; count++) await it.dead();
  const form = hiddenIn(await it.get({ action: "retry-all" }));
  expect([(await it.post({ ...form, cursor: "junk" })).status, (await it.waits.stats()).dead]).toEqual([400, 2]);
  await it.post(form);
  await it.dead();
  await it.post(form);
  expect(await it.waits.stats()).toMatchObject({ dead: 3 });
});

test("retrying all says so when Redis fails half way", async () => {
  const it = site(client);
  await it.dead();
  const form = hiddenIn(await it.get({ action: "retry-all" }));
  const retry = () => Promise.reject(new Error("closed"));
  const handler = createConsole({ queues: [{ ...it.waits, retry }], authorize: () => ADMIN });
  expect(await visit(handler, "http://127.0.0.1/", form)).toMatchObject({
    status: 503,
    text: expect.stringContaining("cut short"),
  });
});

test("both clicks on a confirmation are told all that it did", async () => {
  const it = site(client, { clock: { now: Date.now() } });
  await Promise.all(Array.from({ length: 299 }, () => it.ready()));
  const id = await it.dead();
  for (const [asking, words] of [
    [{ action: "retry-all" }, "Retried 300 waits."],
    [{ action: "cancel", id }, "Cancelled 1 wait."],
    [{ action: "erase-session", id }, "Erased 300 waits."],
  ]) {
    const form = { ...hiddenIn(await it.get(asking)), reason: "ok" };
    it.clock.now += 1000;
    for (const { text } of [...(await Promise.all([it.post(form), it.post(form)])), await it.post(form)])
      expect(text).toContain(words);
  }
});

test("one person cannot send two signals of a quorum, even at once, but can veto", async () => {
  const it = site(client);
  const id = await it.quorum();
  const send = (address) => it.post({ action: "signal", id, cycle: 1, address, reason: "ok" });
  const pages = await Promise.all([send(0), send(1)]);
  expect(pages.filter(({ text }) => text.includes("Someone else must send the next"))).toHaveLength(1);
  await send(3);
  expect(await it.waits.get(id)).toMatchObject({ vetoed: true, signals: [{ by: "sam" }, { by: "sam" }] });
});

test("a paused queue says so before a signal and after", async () => {
  const it = site(client);
  const form = { action: "signal", id: await it.parkNew(), cycle: 1, address: 0, reason: "ok" };
  await it.waits.pause();
  for (const { text } of [await it.get(form), await it.post(form)]) expect(text).toContain("This queue is paused");
});

test("a retry says how long ago the handler first ran", async () => {
  const it = site(client, { clock: { now: Date.now() - 75 * HOUR } });
  expect((await it.get({ action: "retry", id: await it.dead() })).text).toContain("It first ran 3 days ago");
});

test("an approval is shown, its comments only with canSeeContents, and cannot be answered", async () => {
  const it = site(client);
  const id = await it.approval();
  await it.waits.approve(id, { by: "ana", comment: "hush" });
  expect((await it.get()).text).toContain("1 of 3 approvals");
  expect((await it.get({ id })).text).toMatch(/Step 1 1 of 2.*Approved by ana.*hush/);
  it.person.rights = { ...ADMIN, canSeeContents: false };
  expect((await it.get({ id })).html).not.toMatch(/hush|action=(signal|approve)/);
});

test("a search and an erasure cover every queue, and each result says what matched", async () => {
  const [it, other] = [site(client), site(client)];
  const handler = createConsole({ queues: [it.waits, other.waits], authorize: () => ADMIN });
  const ids = [await it.parkNew({ correlationId: "ord_9001" }), await other.parkNew({}, { nonce: "ord_9001" })];
  const page = await visit(handler, "http://127.0.0.1/?find=ord_9001");
  expect([idsIn(page), [...page.html.matchAll(/"Matched">([^<]*)/g)].map(([, name]) => name)]).toEqual([
    ids,
    ["correlation id", "key"],
  ]);
  const question = await visit(handler, `http://127.0.0.1/?queue=${it.name}&action=erase-session&id=${ids[0]}`);
  expect((await visit(handler, question.url, { ...hiddenIn(question), reason: "asked" })).text).toContain(
    "Erased 2 waits",
  );
  expect((await other.waits.get(ids[1])).erased).toBe(true);
});

test("an interrupt leaves a wait that is no longer running", async () => {
  const it = site(client);
  const id = await it.quorum();
  expect((await it.post({ action: "interrupt", id, reason: "stuck" })).text).toContain("Nothing changed");
  expect((await it.waits.get(id)).status).toBe("waiting");
});

test("a URL does not make a page claim what is not so", async () => {
  const it = site(client);
  expect((await it.get({ id: await it.quorum(), did: "cancel", changed: 1 })).text).not.toContain("Cancelled 1");
  const { url, text } = await it.post({ action: "pause" });
  await it.waits.unpause();
  expect([text, (await visit(it.handler, url)).text].map((page) => page.includes("Paused the queue"))).toEqual([
    true,
    false,
  ]);
});

test("erasing a session counts its waits first, and spares other sessions", async () => {
  const it = site(client);
  const [id, , other] = [await it.parkNew(), await it.parkNew(), await it.parkNew({}, { actor: { sessionId: "t" } })];
  expect((await it.get({ action: "erase-session", id })).text).toContain("Erase 2 waits?");
  expect((await it.post({ action: "erase-session", id, count: 2, reason: "asked" })).text).toMatch(
    /Erased 2 waits.*was erased/,
  );
  expect((await it.waits.get(other)).status).toBe("waiting");
});

test("without canSeeContents, no page holds a payload, meta, data, a result, a reason or an error", async () => {
  const it = site(client);
  const envelope = envelopeFor({ payload: "hush-payload" });
  const id = await it.dead({ envelope, meta: "hush-meta", data: "hush-data" }, "hush-error");
  async function found() {
    const views = [{ id }, { find: "s" }, { id, action: "erase" }, { id, action: "retry" }, { id, did: "retry" }];
    const pages = await Promise.all([it.overview(), ...views.map(it.get)]);
    return [...new Set(pages.flatMap(({ html }) => html.match(/hush-\w+|console\.test|support\/web/g) ?? []))].sort();
  }
  it.person.rights = { ...ADMIN, canSeeContents: false };
  expect(await found()).toEqual([]);
  await it.waits.retry(id, { reason: "hush-reason" });
  await it.drain(() => "hush-result");
  expect(await found()).toEqual([]);
  it.person.rights = ADMIN;
  const all = ["data", "error", "meta", "payload", "reason", "result"].map((name) => `hush-${name}`);
  expect(await found()).toEqual([...all, "support/web"]);
});

describe("authorize", () => {
  test.for([undefined, null, false])("giving %s means 403", async (rights) => {
    const it = site(client);
    it.person.rights = rights;
    const { status, html } = await it.overview();
    expect([status, html.includes(it.name), (await it.post({ action: "pause" })).status]).toEqual([403, false, 403]);
  });

  test("may give a Response, which is sent as it is", async () => {
    const it = site(client);
    it.person.rights = new Response(null, { status: 302, headers: { location: "/login" } });
    expect(await it.handler(new Request("http://127.0.0.1/"))).toBe(it.person.rights);
  });

  test.for([true, {}, { by: "" }])("giving %j is the application's error", async (rights) => {
    const it = site(client);
    it.person.rights = rights;
    await expect(it.overview()).rejects.toThrow(/^authorize's/);
  });
});

test("bad options are refused by name", () => {
  const [{ waits }, authorize] = [site(client), () => ADMIN];
  expect(() => createConsole({ queues: [waits] })).toThrow("authorize must be a function");
  expect(() => createConsole({ queues: [], authorize })).toThrow("queues must not be empty");
  expect(() => createConsole({ queues: [client], authorize })).toThrow("queues[0].page");
  expect(() => createConsole({ queues: [waits, waits], authorize })).toThrow("two that are named");
});

test("the overview says what is wrong", async () => {
  const it = site(client);
  expect((await it.overview()).text).toContain("Nothing is overdue");
  await it.dead();
  const health = async () => ({
    paused: true,
    unsentNotices: 3,
    overdue: 2,
    oldestDueMs: 3 * HOUR,
    longestRunningMs: HOUR,
  });
  const handler = createConsole({ queues: [{ ...it.waits, health }], authorize: () => ADMIN });
  expect((await visit(handler, "http://127.0.0.1/")).text).toMatch(
    /is paused.*3 notices to people.*2 waits are overdue, by up to 3 hours.*1 wait is dead.*running for 60 minutes/,
  );
});

describe("the list", () => {
  test("finds by an id's start, a session and an address", async () => {
    const it = site(client);
    await it.parkNew();
    const id = await it.quorum({}, { actor: { sessionId: "customer 42" } });
    await it.signal(ANA);
    for (const find of [id.slice(0, 8).toUpperCase(), " customer 42 ", "approved  bo"]) {
      const page = await it.get({ find });
      expect([idsIn(page), page.text.includes("1 of 2 signals")]).toEqual([[id], true]);
    }
    for (const find of ["nobody", " ", "x".repeat(2000)])
      expect((await it.get({ find })).text).toContain("Nothing was found");
  });

  test.for([{}, { find: "paid charge-1" }])("%j reaches every wait through pages of under 50 KB", async (first) => {
    const it = site(client);
    const long = "\x01".repeat(1000);
    const parks = Array.from({ length: 60 }, () =>
      it.parkNew(first.find ? {} : { signal: long, correlationId: long }, { kind: long, actor: { sessionId: long } }),
    );
    const [ids, seen] = [await Promise.all(parks), []];
    for (let page = await it.get(first); page;) {
      expect(Buffer.byteLength(page.html)).toBeLessThan(50_000);
      seen.push(...idsIn(page));
      const next = /rel="next" href="([^"]*)"/.exec(page.html)?.[1].replaceAll("&amp;", "&");
      page = next && (await visit(it.handler, new URL(next, page.url)));
    }
    expect(seen.sort()).toEqual(ids.sort());
  });

  test("offers the next page after one that came back empty", async () => {
    const { waits, name } = site(client);
    const page = async () => ({ waits: [], cursor: "more" });
    const handler = createConsole({ queues: [{ ...waits, page }], authorize: () => ADMIN });
    expect((await visit(handler, `http://127.0.0.1/?queue=${name}`)).text).toMatch(/Nothing so far.*Next page/);
  });
});

test("a wait past its deadline offers no signal, though no worker has come", async () => {
  const it = site(client);
  const id = await it.parkNew({ ...QUORUM, deadline: new Date(Date.now() - 1000) });
  const { text, html } = await it.get({ id });
  expect([text.includes("deadline has passed"), /action=(signal|reschedule)/.test(html)]).toEqual([true, false]);
});

test("a 4 MiB payload, and a deep one, make a small page", async () => {
  const it = site(client);
  const deep = JSON.parse("[".repeat(1000) + "]".repeat(1000));
  for (const payload of ["x".repeat(4 * 2 ** 20 - 1000), deep]) {
    const { html, text } = await it.get({ id: await it.parkNew({}, { payload }) });
    expect([html.length < 50_000, text.includes("This is the start of")]).toEqual([true, true]);
  }
});

test("an unreadable wait is listed, shown and cancelled", async () => {
  const it = site(client);
  const id = await it.parkNew();
  const [field] = Object.entries(await client.hGetAll(it.key("records"))).find(([, value]) => value.includes("café"));
  await client.hSet(it.key("records"), field, "{");
  expect((await it.get()).text).toContain("Unreadable wait");
  expect((await it.post({ action: "cancel", id, reason: "broken" })).text).toMatch(/Cancelled 1 wait.*is unreadable/);
});

test.for([
  [{ queue: "other" }, 404],
  [{ id: "0".repeat(32) }, 404],
  [{ id: "" }, 404],
  [{ cursor: "junk" }, 400],
])("the query %j gives %i", async ([fields, status]) => {
  expect((await site(client).get(fields)).status).toBe(status);
});

test("a read that is answered after the page gave up makes no change", async () => {
  const it = site(client);
  const [id, late, cancel] = [await it.quorum(), gate(), vi.fn(it.waits.cancel)];
  const handler = createConsole({ queues: [{ ...it.waits, get: () => late.opened, cancel }], authorize: () => ADMIN });
  const page = await visit(handler, "http://127.0.0.1/", { queue: it.name, action: "cancel", id, reason: "late" });
  late.open(await it.waits.get(id));
  expect([page.status, (await it.waits.get(id)).status, cancel.mock.calls]).toEqual([503, "waiting", []]);
});

test("a signal's data keeps exact numbers however they are written, and digits in strings", async () => {
  const it = site(client);
  const id = await it.parkNew();
  const data = '{"a":[1.50,0.1,-12E2,0.0,1e21,0.0000001,9007199254740991],"b":"\\"12345678901234567890"}';
  await it.post({ action: "signal", id, cycle: 1, address: 0, reason: "ok", data });
  expect((await it.waits.get(id)).data).toEqual({ ...JSON.parse(data), comment: "ok" });
});

const defers = (_, { defer }) => defer({ ...ANA, timeoutMs: HOUR });

test.for([
  ["cancel", "deferred", defers, "cancelled"],
  ["cancel", "dead", () => Promise.reject(new FatalError("declined")), "cancelled"],
  ["reschedule", "deferred", defers, "rescheduled"],
])("%s asks again if the wait has run and is %s since the question", async ([action, ending, handler, event]) => {
  const it = site(client);
  const id = await it.parkNew(BO);
  const confirm = (page) => it.post({ ...hiddenIn(page), reason: "ok", ...LATER });
  const question = await it.get({ action, id });
  await it.signal(BO);
  await it.drain(handler);
  const again = await confirm(question);
  expect(again.text).toContain("Nothing changed. The handler has run for 1 wait");
  expect(await it.lastEvent(id)).toMatchObject({ event: ending });
  await confirm(again);
  expect(await it.lastEvent(id)).toMatchObject({ event });
});

test("a deadline is typed and shown in a zone, and a refused one stays in the form", async () => {
  const it = site(client);
  const form = { action: "reschedule", id: await it.quorum(), ...LATER };
  expect((await it.post({ ...form, date: "2020-01-31" })).html).toMatch(
    /value="2020-01-31".*value="17:00".*value="America.Sao_Paulo"/s,
  );
  expect((await it.post(form)).text).toMatch(/Jan 31, \d+, 5:00 PM GMT-3/);
  expect((await it.waits.get(form.id)).deadline).toBe(`${LATER.date}T20:00:00.000Z`);
});

test.for([
  [{ action: "cancel" }, "You have already done this: Cancelled by sam"],
  [{ action: "signal", cycle: 1, address: 0 }, "You have already sent a signal: Heard approved from sam"],
])("a second click on %j blames nobody else", async ([fields, words]) => {
  const it = site(client);
  const form = { ...fields, id: await it.quorum(), reason: "ok" };
  await it.post(form);
  expect((await it.post(form)).text).toContain(words);
});
