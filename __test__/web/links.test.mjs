// Approval links: what they hold, what they send, and what they answer.
import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { ANA, BO, CY, HOUR, QUORUM, REJECTED } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { dump } from "../support/stored-queue.mjs";
import { SECRET, choicesOf, site, visit } from "../support/web.mjs";

const client = useClient();
const [APPROVE, REJECT] = [{ choice: "0" }, { choice: "1" }];

test("opening a link changes nothing, and shows only what describe gives", async () => {
  const it = site(client);
  const url = it.linkFor(await it.quorum(), "ana");
  const before = await dump(client, it.name);
  const [page, head] = [await it.open(`${url}&choice=0`), await it.links.handler(new Request(url, { method: "HEAD" }))];
  expect(page.text).toMatch(/Refund\?.*Amount ?1200.*Approve ?Reject/);
  expect([page.html.includes("café"), head.status, head.body]).toEqual([false, 200, null]);
  expect(await dump(client, it.name)).toEqual(before);
});

test("describe is given the link, so each link of a wait can ask its own question", async () => {
  const it = site(client);
  const [id, given] = [await it.quorum(), []];
  const links = it.linksWith({ describe: (_, link) => (given.push(link), { title: `A question for ${link.by}` }) });
  const sent = [
    { id, by: "ana", choices: [{ label: "Approve", ...ANA, data: { line: 1 } }] },
    { id, by: "bo", choices: [{ label: "Approve", ...BO }] },
  ];
  for (const link of sent)
    expect(await (await links.handler(new Request(links.url(link)))).text()).toContain(`A question for ${link.by}`);
  expect(given).toEqual(sent);
});

test("two votes make a quorum, and each person is told where it stands", async () => {
  const it = site(client);
  const [id, other] = [await it.quorum(), await it.quorum()];
  const [ana, bo, cy] = ["ana", "bo", "cy"].map((by) => it.linkFor(id, by));
  expect((await it.open(ana, { ...APPROVE, comment: "a\r\nb" })).text).toMatch(/is recorded.*needs 1 more answer/);
  expect((await it.open(ana)).text).toMatch(/already answered.*“Approve”/);
  expect((await it.open(bo, APPROVE)).text).toMatch(/is recorded.*is decided/);
  const late = await it.open(cy, APPROVE);
  expect(late.text).toMatch(/decided by others.*“Approve” was not recorded/);
  expect(late.text).not.toContain("1200");
  expect((await it.waits.get(id)).signals).toMatchObject([{ ...ANA, by: "ana", data: { comment: "a\nb" } }, BO]);
  expect((await it.waits.get(other)).signals).toEqual([]);
});

test("clicking twice counts once, and a change of mind is not recorded", async () => {
  const it = site(client);
  const id = await it.quorum();
  const url = it.linkFor(id, "ana");
  for (const { text } of await Promise.all([it.open(url, APPROVE), it.open(url, APPROVE)])) {
    expect(text).toContain("Your answer is recorded");
  }
  expect((await it.open(url, REJECT)).text).toMatch(/already answered.*“Reject” was not recorded/);
  expect(await it.waits.get(id)).toMatchObject({ status: "waiting", signals: [ANA] });
});

test("a second click does not answer a round that began after the first", async () => {
  const it = site(client);
  const id = await it.parkNew(ANA);
  const url = it.linkFor(id, "ana");
  expect((await it.open(url)).html).toContain('name="cycle" value="1"');
  await it.open(url, { ...APPROVE, cycle: 1 });
  await it.drain((_, { defer }) => defer({ ...ANA, timeoutMs: HOUR }));
  expect((await it.open(url, { ...APPROVE, cycle: 1 })).text).toMatch(/is recorded.*next round/);
  expect((await it.open(url)).text).toContain("asking again");
  expect(await it.waits.get(id)).toMatchObject({ status: "waiting", cycle: 2 });
  expect((await it.open(url, { ...APPROVE, cycle: 2 })).text).toContain("is recorded");
});

test("an answer of an earlier round does not pass for a click that was dropped", async () => {
  const it = site(client);
  const id = await it.parkNew(ANA);
  const url = it.linkFor(id, "ana");
  await it.open(url, APPROVE);
  await it.drain((_, { defer }) => defer({ ...ANA, timeoutMs: HOUR }));
  const [, after] = /name="after" value="([^"]*)"/.exec((await it.open(url)).html);
  await it.signal({ ...ANA, waitId: id, by: "bo" });
  expect((await it.open(url, { ...APPROVE, cycle: 2, after })).text).toMatch(/decided by others.*was not recorded/);
});

test("the same button with another comment is not called recorded", async () => {
  const it = site(client);
  const url = it.linkFor(await it.quorum(), "ana");
  await it.open(url, APPROVE);
  expect((await it.open(url, { ...APPROVE, comment: "More" })).text).toMatch(/already answered.*was not recorded/);
});

test("an approved request whose handler has failed for good says so", async () => {
  const it = site(client);
  const { url } = await it.open(it.linkFor(await it.parkNew(ANA), "ana"), APPROVE);
  await it.drain(() => Promise.reject(new Error("declined")), { maxAttempts: 1 });
  expect((await it.open(url)).text).toContain("approved, and could not be carried out");
});

test("a signed link of the last release still votes", async () => {
  const it = site(client);
  const id = await it.quorum();
  const body = Buffer.from(JSON.stringify({ queue: it.name, id, by: "ana", choices: choicesOf("ana") })).toString(
    "base64url",
  );
  const signature = createHmac("sha256", SECRET).update(`adjudicate approval link 1\n${body}`).digest("hex");
  expect((await it.open(`http://127.0.0.1/?link=${body}.${signature}).`, APPROVE)).text).toContain("is recorded");
});

test("two buttons of one link that are pressed at once are one vote", async () => {
  const it = site(client);
  const id = await it.quorum();
  const url = it.links.url({ id, by: "ana", choices: [ANA, BO].map((address) => ({ label: "Yes", ...address })) });
  const pages = await Promise.all([it.open(url, APPROVE), visit(it.linksWith().handler, url, REJECT)]);
  expect(pages.filter(({ text }) => text.includes("was not recorded"))).toHaveLength(1);
  expect(await it.waits.get(id)).toMatchObject({ status: "waiting", signals: [{ by: "ana" }] });
});

test("a later step that times out does not make an approved request read as expired", async () => {
  const it = site(client);
  const { url } = await it.open(it.linkFor(await it.parkNew(ANA), "ana"), APPROVE);
  await it.drain(
    ({ cycle }, { defer }) =>
      cycle === 1 && defer({ ...BO, unless: [REJECTED], deadline: new Date(Date.now() - 1000) }),
  );
  expect((await it.open(url)).text).toMatch(/is recorded.*moved on to another step/);
});

test("a vote is still recorded once larger signals have crowded its data out", async () => {
  const it = site(client);
  const id = await it.quorum({ on: [ANA, BO, CY], need: 3 });
  const { url } = await it.open(
    it.links.url({ id, by: "ana", choices: [{ label: "Yes", ...ANA, data: { ok: true } }] }),
    APPROVE,
  );
  await it.signal({ ...BO, data: "x".repeat(4 * 2 ** 20 - 10) });
  expect((await it.waits.get(id)).signals[0].dataOmitted).toBe(true);
  expect((await it.open(url)).text).toContain("Your answer is recorded");
});

test("a veto is recorded for its sender, and is a decision by others for the rest", async () => {
  const it = site(client);
  const id = await it.quorum();
  await it.open(it.linkFor(id, "bo"), APPROVE);
  expect((await it.open(it.linkFor(id, "ana"), REJECT)).text).toMatch(/is recorded.*stopped the request/);
  await it.drain();
  for (const by of ["bo", "cy"]) expect((await it.open(it.linkFor(id, by))).text).toContain("decided by others");
  expect(await it.waits.get(id)).toMatchObject({ status: "cancelled", vetoed: true, ...REJECTED });
});

test("choices on one address are told apart by their data", async () => {
  const it = site(client);
  const id = await it.parkNew(ANA);
  const choices = [true, false].map((ok) => ({ label: ok ? "Yes" : "No", ...ANA, data: { ok } }));
  const url = it.links.url({ id, by: "ana", choices });
  expect((await it.open(url, REJECT)).text).toMatch(/is recorded.*“No”/);
  expect((await it.open(url, APPROVE)).text).toMatch(/answered “No”.*“Yes” was not recorded/);
  expect((await it.waits.get(id)).data).toEqual({ ok: false, comment: "" });
});

test("a vote that someone else gave on the same address is not called the person's own", async () => {
  const it = site(client);
  const id = await it.quorum();
  await it.signal({ ...ANA, waitId: id, by: "sam" });
  const { text } = await it.open(it.linkFor(id, "ana"), APPROVE);
  expect(text).toMatch(/not recorded.*Someone else has already answered/);
});

test("an expired link says so before a worker comes and after, and approves no newer request", async () => {
  const it = site(client);
  const [old, newer] = [await it.quorum({ deadline: new Date(Date.now() - 1000) }), await it.quorum()];
  expect((await it.open(it.linkFor(old, "ana"), APPROVE)).text).toContain("has expired");
  await it.drain();
  expect((await it.open(it.linkFor(old, "ana"), APPROVE)).text).toContain("has expired");
  for (const id of [old, newer, await it.quorum()]) expect((await it.waits.get(id)).signals).toEqual([]);
});

test("a vote that Redis's clock finds late is not called recorded", async () => {
  const it = site(client, { clock: { now: Date.now() } });
  const id = await it.quorum();
  it.clock.now += 2 * HOUR;
  expect((await it.open(it.linkFor(id, "ana"), APPROVE)).text).toContain("was not recorded");
});

test.for([
  ["was cancelled", (it, id) => it.waits.cancel(id)],
  ["was cancelled", (it, id) => it.waits.erase({ id })],
  [
    "not waiting for your answer",
    async (it) => {
      for (const vote of [BO, CY]) await it.signal(vote);
      await it.drain((_, { defer }) => defer({ signal: "paid", correlationId: "1", timeoutMs: HOUR }));
    },
  ],
])("a link says that its request %s (%#)", async ([words, change]) => {
  const it = site(client);
  const id = await it.quorum();
  await change(it, id);
  const { text, html } = await it.open(it.linkFor(id, "ana"), APPROVE);
  expect([text.includes(words), html.includes("<form")]).toEqual([true, false]);
});

test("a link to a wait that is gone says so", async () => {
  const it = site(client);
  expect((await it.open(it.linkFor("0".repeat(32), "ana"), APPROVE)).text).toContain("no longer available");
});

test("a link that is altered anywhere, or is another queue's, is refused", async () => {
  const it = site(client);
  const id = await it.quorum();
  const [base, token] = it.linkFor(id, "ana").split("=");
  const altered = [...token].map((old, at) => token.slice(0, at) + (old === "a" ? "b" : "a") + token.slice(at + 1));
  const urls = [...altered, "", token.slice(0, -1), `${token}0`].map((other) => `${base}=${other}`);
  for (const url of [...urls, site(client).linkFor(id, "ana")]) expect((await it.open(url, APPROVE)).status).toBe(403);
  expect((await it.waits.get(id)).signals).toEqual([]);
});

test("the first secret signs, and any opens", async () => {
  const it = site(client);
  const [id, next] = [await it.quorum(), new Uint8Array(32).fill(7)];
  const [both, rotated] = [it.linksWith({ secrets: [next, SECRET] }), it.linksWith({ secrets: [next] })];
  const [old, fresh] = [it.linkFor(id, "ana"), both.url({ id, by: "ana", choices: choicesOf("ana") })];
  const pages = await Promise.all([
    visit(both.handler, old),
    visit(rotated.handler, fresh),
    visit(rotated.handler, old),
  ]);
  expect(pages.map(({ status }) => status)).toEqual([200, 200, 403]);
});

test("authorize can refuse the holder of a link", async () => {
  const it = site(client);
  const id = await it.quorum();
  const { handler } = it.linksWith({ authorize: async ({ headers }, by) => headers.get("user") === by });
  const refused = await visit(handler, it.linkFor(id, "ana"), APPROVE, { user: "bo" });
  expect([refused.status, (await it.waits.get(id)).signals]).toEqual([403, []]);
  await visit(handler, it.linkFor(id, "ana"), APPROVE, { user: "ana" });
  expect((await it.waits.get(id)).signals).toMatchObject([ANA]);
});

test("a vote on a sealed queue reaches the handler", async () => {
  const it = site(client, { sealKeys: [SECRET] });
  await it.open(it.linkFor(await it.parkNew({ ...QUORUM, need: 1 }), "ana"), APPROVE);
  expect(await it.drain()).toMatchObject([{ cause: "signal", signals: [{ by: "ana" }] }]);
});

test.for([{}, { choice: "" }, { choice: "2" }, { choice: "length" }, { choice: "0", comment: "x".repeat(2001) }])(
  "bad form %# records nothing",
  async (form) => {
    const it = site(client);
    const id = await it.quorum();
    expect([(await it.open(it.linkFor(id, "ana"), form)).status, (await it.waits.get(id)).signals]).toEqual([400, []]);
  },
);

test.for([
  [{ id: undefined }, "id must be a string"],
  [{ id: "7435fce6" }, "id must be a wait's id"],
  [{ by: "" }, "by must not be empty"],
  [{ choices: [] }, "choices must not be empty"],
  [{ choices: [{ label: "A", signal: "a" }] }, "choices[0].correlationId"],
  [{ choices: [{ label: "A", ...ANA, data: [1] }] }, "choices[0].data must be an object"],
  [{ choices: [{ label: "A", ...ANA, data: { comment: "preset" } }] }, "choices[0].data.comment must be left out"],
  [{ choices: [{ label: "A", ...ANA, data: { a: "x".repeat(9000) } }] }, "too large"],
  [
    {
      choices: [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ].map((data) => ({ label: "A", ...ANA, data })),
    },
    "choices[1] has the address and data",
  ],
])("bad arguments %# of url are refused by name", ([args, message]) => {
  expect(() => site(client).links.url({ id: "0".repeat(32), by: "ana", choices: choicesOf("ana"), ...args })).toThrow(
    message,
  );
});

test.for([
  [{ secrets: ["short"] }, "secrets[0] must be at least 32"],
  [{ secrets: SECRET }, "secrets must be an array"],
  [{ baseUrl: "/approve" }, "baseUrl must be"],
  [{ describe: undefined }, "describe must be a function"],
  [{ authorise: () => false }, 'no field "authorise"'],
])("the options %j are refused", ([options, message]) => {
  expect(() => site(client).linksWith(options)).toThrow(message);
});

test("a choice with a mistyped address is said not to match", async () => {
  const it = site(client);
  const [id, typo] = [await it.quorum(), { label: "Approve", ...ANA, signal: "typo" }];
  const open = (...choices) => it.open(it.links.url({ id, by: "ana", choices }));
  expect((await open(typo)).text).toMatch(/does not match the request.*Ask for a new link/);
  expect((await open(typo, { label: "Reject", ...REJECTED })).text).toMatch(/“Approve” is left out.*Reject/);
});

test.for([
  [{ title: "Refund?", rows: [["Amount", undefined]] }, "rows[0][1]", "ERR_INVALID_ARG_TYPE"],
  [
    {
      title: "Refund?",
      rows: [
        ["Fee", 0],
        ["Amount", null],
      ],
    },
    "rows[1][1]",
    "ERR_INVALID_ARG_TYPE",
  ],
  [{ title: "Refund?", rows: [[undefined, 1]] }, "rows[0][0]", "ERR_INVALID_ARG_TYPE"],
  [{ title: "" }, "title", "ERR_INVALID_ARG_VALUE"],
])("the description %j is the application's error", async ([description, field, code]) => {
  const it = site(client);
  const { handler } = it.linksWith({ describe: () => description });
  await expect(visit(handler, it.linkFor(await it.quorum(), "ana"))).rejects.toMatchObject({
    code,
    message: expect.stringContaining(field),
  });
});

test("a wait that was vetoed and then erased is no longer available", async () => {
  const it = site(client);
  const id = await it.quorum();
  await it.open(it.linkFor(id, "ana"), REJECT);
  await it.drain();
  await it.waits.erase({ id });
  expect((await it.open(it.linkFor(id, "ana"))).text).toContain("no longer available");
});
