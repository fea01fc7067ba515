// An approval's page, the inbox, and their language.
import { expect, test } from "vitest";
import { HOUR } from "../support/queue.mjs";
import { useClient } from "../support/redis.mjs";
import { POLICY, site, visit } from "../support/web.mjs";

const client = useClient();
const APPROVE = { answer: "approve", revision: 1 };

async function asking(policy, options, fields) {
  const it = site(client);
  const [id, links] = [await it.approval(policy, {}, fields), it.linksWith(options)];
  const as = (by, form, headers) => visit(links.handler, links.url({ id, by }), form, headers);
  return { ...it, id, links, as, payload: async () => (await it.waits.get(id)).envelope.payload };
}

test("an edit is typed as euros, and the next person sees it and is asked again", async () => {
  const it = await asking();
  expect((await it.as("ana")).html).toContain('name="edit.amount" value="12.00"');
  const form = { ...APPROVE, "edit.amount": "9,5", "edit.note": "café", comment: "Less" };
  for (const { text } of await Promise.all([it.as("ana", form), it.as("ana", form)]))
    expect(text).toContain("Your answer is recorded");
  expect(await it.payload()).toEqual({ amount: 950, note: "café" });

  const stale = await it.as("bo", { ...APPROVE, "edit.amount": "12.00", comment: "Mine" });
  expect(stale.text).toMatch(
    /has changed.*Euros was changed from 12.00 to 9.50.*Requested by ?dan.*Approved by ana.*Less.*Mine/,
  );
  expect(stale.html).toMatch(/value="9.50".*name="revision" value="2"/s);
  expect(stale.html).not.toContain("edit.note");
});

test.for([
  ["13", "from 0 to 12.00"],
  ["-1", "from 0 to 12.00"],
  ["1.000", "written like 12.00"],
  ["1 0", "written like 12.00"],
  ["", "written like 12.00"],
  ["1e1", "written like 12.00"],
])("the amount %j comes back with a message, and all that was typed", async ([typed, words]) => {
  const it = await asking();
  const { html, text } = await it.as("ana", { ...APPROVE, "edit.amount": typed, "edit.note": "tea", comment: "Mine" });
  expect(text).toMatch(new RegExp(`not recorded.*${words}.*tea.*Mine`));
  expect(html).toContain(`name="edit.amount" value="${typed}"`);
  expect((await it.waits.history(it.id)).length).toBe(1);
});

test("a value that cannot be shown as it is, is no edit when it comes back unchanged", async () => {
  const payload = { amount: 123_456, note: "a\u200b\nb" };
  const it = await asking(POLICY, {}, { payload });
  await it.as("ana", { ...APPROVE, "edit.amount": "1.234,56", "edit.note": "a\\u200b\r\nb" });
  expect([await it.payload(), (await it.waits.history(it.id)).at(-1).event]).toEqual([payload, "approved"]);
});

test("an edit of a text keeps its invisible characters, and one that comes too late is shown again", async () => {
  const it = await asking(POLICY, {}, { payload: { amount: 1, note: "a\u200bb" } });
  await it.as("ana", { ...APPROVE, "edit.note": "a\\u200bc" });
  expect((await it.payload()).note).toBe("a\u200bc");
  expect((await it.as("bo", { ...APPROVE, revision: 2, "edit.note": "tea" })).text).toMatch(
    /not allowed.*You typed: “tea”/,
  );
  expect((await it.as("bo", { ...APPROVE, revision: 2, "edit.amont": "0" })).status).toBe(400);
});

test("after approving one can only reject, with a comment", async () => {
  const it = await asking();
  expect((await it.as("ana", APPROVE)).html.match(/name="answer" value="\w+"/g)).toEqual([
    'name="answer" value="reject"',
  ]);
  expect((await it.as("ana", { ...APPROVE, comment: "More" })).text).toMatch(/already answered.*was not recorded/);
  expect((await it.as("ana", { answer: "reject" })).text).toContain("Say in the comment why");
  expect((await it.as("ana", { answer: "reject", comment: "No" })).text).toMatch(/is recorded.*was rejected/);
});

const meet = async ({ waits, id }) => {
  for (const by of ["ana", "bo", "fay"]) await waits.approve(id, { by });
};

test.for([
  ["dan", "You asked for this", () => {}],
  ["fay", "not waiting for your answer", () => {}],
  ["ANA", "You have already answered", ({ waits, id }) => waits.approve(id, { by: "ana" })],
  ["cy", "decided by others", meet],
  ["cy", "has expired", ({ waits, id }) => waits.reschedule(id, { deadline: new Date(0) })],
  ["cy", "was cancelled", ({ waits, id }) => waits.cancel(id)],
  ["cy", "no longer available", async (it) => (await meet(it), await it.drain(), it.waits.erase({ id: it.id }))],
])("%s is told: %s, and sees nothing of the request", async ([by, words, prepare]) => {
  const it = await asking();
  await prepare(it);
  for (const { text } of [await it.as(by), await it.as(by, APPROVE)])
    expect([text.includes(words), text.includes("1200")]).toEqual([true, false]);
});

test("an approver sees that the handler failed for good", async () => {
  const it = await asking();
  await meet(it);
  await it.drain(() => Promise.reject(new Error("declined")), { maxAttempts: 1 });
  expect((await it.as("ana")).text).toContain("It was approved, and could not be carried out");
});

test("with identify, a link lends nobody its vote, and an answer leads to the inbox", async () => {
  const it = await asking(POLICY, { identify: ({ headers }) => headers.get("user") });
  const [inbox, shared] = ["http://127.0.0.1/a/b", it.links.url({ id: it.id })];
  await it.approval({ people: ["bo"] }, { timeoutMs: 2 * HOUR });
  expect((await it.as("ana")).status).toBe(403);
  expect((await it.as("ana", APPROVE, { user: "eve" })).text).toContain("not waiting for your answer");
  const before = await visit(it.links.handler, inbox, undefined, { user: "bo" });
  expect(before.text).toMatch(/Refund\? Requested by dan Deadline.*Refund\? Deadline/);
  const after = await visit(it.links.handler, shared, APPROVE, { user: "bo" });
  expect([after.text.includes("You approved “Refund?”"), after.html.match(/\?link=/g).length]).toEqual([true, 1]);
  expect((await it.waits.get(it.id)).approval.steps[0].approvedBy).toMatchObject([{ by: "bo" }]);
  expect(() => it.links.url({ id: it.id, by: undefined })).toThrow("by must be a string");
});

test("the inbox comes in pages, even with a request that cannot be described", async () => {
  const it = await asking(POLICY, { identify: () => "ana" }, { payload: null });
  await Promise.all(Array.from({ length: 24 }, () => it.approval()));
  const first = await visit(it.links.handler, "http://127.0.0.1/");
  const second = await visit(it.links.handler, new URL(/rel="next" href="([^"]*)"/.exec(first.html)[1], first.url));
  expect([first, second].map(({ html }) => html.match(/\?link=/g).length)).toEqual([20, 5]);
});

test.for([
  [{}, "fr, pt-PT;q=0.8, en;q=0.5", "pt-BR", /Prazo.*UTC.*Aprovar/],
  [{}, "pt;q=0, *", "en", /Deadline.*UTC in 59 minutes.*Approve/],
  [{ locale: () => ({ language: "pt", timeZone: "America/Sao_Paulo" }) }, "en", "pt-BR", /BRT.*Aprovar/],
  [{ messages: { de: { approve: "Freigeben" } } }, "de-AT", "de", /Freigeben Reject/],
  [{ messages: { pt: { approve: "Liberar" } } }, "pt-BR", "pt-BR", /Liberar Rejeitar/],
  [{ messages: { en: { approve: "Pay" } } }, "xx", "en", /Pay Reject/],
])("the page is in the reader's language (%#)", async ([options, accepted, language, words]) => {
  const { html, text } = await (await asking(POLICY, options)).as("ana", undefined, { "accept-language": accepted });
  expect([html.includes(`<html lang="${language}">`), html.includes('<span lang="en">')]).toEqual([
    true,
    language === "de",
  ]);
  expect(text).toMatch(words);
});

test("a link is short, hides its name and id, and opens as a mail client leaves it", async () => {
  const it = await asking();
  const [long, url] = [it.links.url({ id: it.id, by: "名".repeat(40) }), it.links.url({ id: it.id, by: "ana" })];
  expect(long.length - "http://127.0.0.1/a/b".length).toBeLessThanOrEqual(200);
  expect(Buffer.from(url.split("=")[1], "base64url").toString("hex")).not.toContain(it.id);
  for (const mangled of [`${url}.`, `${url}),`, `${url}%3E`, `${url.slice(0, 50)}%0D%0A${url.slice(50)}`]) {
    expect((await visit(it.links.handler, mangled)).text).toContain("Refund?");
  }
});

test.for([
  ["a\u200b\u2060\ufeff\u00ad\u{e0041}\u200db", String.raw`a\u200b\u2060\ufeff\u00ad\u{e0041}\u200db`],
  ["👩‍💻 ❤️ می‌خواهم क्‍ष"],
])("invisible characters are escapes, but for those that join (%#)", async ([title, shown = title]) => {
  expect((await (await asking(POLICY, { describe: () => ({ title }) })).as("ana")).text).toContain(shown);
});
