import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createEnvelope } from "@adjudicate/runtime";
import { createWaits } from "@adjudicate/runtime/waits";
import { expect, onTestFinished, test, vi } from "vitest";
import { createSlackApprovals } from "../../examples/slack/approvals.mts";
import { useClient } from "../support/redis.mjs";

const redis = useClient();
const signingSecret = "test-secret";
const people = { U1: "ana", U2: "bo", U3: "dan", U4: "fay" };
const channels = { ana: "U1", bo: "U2", dan: "U3", finance: "C1" };

/** A stand-in for Slack's Web API, from the SDK's types and source: it takes forms, with JSON in some fields. */
async function startSlack() {
  const slack = { messages: [], replies: [], views: [], calls: 0, status: 200 };
  const methods = {
    "chat.postMessage"(args) {
      const sent = { channel: args.channel.replace(/^U/, "D"), ts: `1.${slack.messages.length}` };
      slack.messages.push({ ...args, ...sent });
      return sent;
    },
    "chat.update"(args) {
      const message = slack.messages.find(({ channel, ts }) => channel === args.channel && ts === args.ts);
      return message ? Object.assign(message, args) : { ok: false, error: "message_not_found" };
    },
    "chat.postEphemeral": (args) => void slack.replies.push(args),
    "views.open": ({ view }) => void slack.views.push(view),
  };
  const server = createServer(async (request, response) => {
    slack.calls++;
    const args = Object.fromEntries(new URLSearchParams(await text(request)));
    if (slack.status !== 200) return response.writeHead(slack.status, { "retry-after": "60" }).end();
    for (const field of ["blocks", "view"]) args[field] &&= JSON.parse(args[field]);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ ok: true, ...methods[request.url.slice("/api/".length)](args) }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return Object.assign(slack, { url: `http://127.0.0.1:${server.address().port}/api/` });
}

const wordsOf = ({ blocks }) => blocks.flatMap((block) => block.text?.text ?? []);
const buttonsOf = ({ blocks }) => blocks.flatMap((block) => block.elements ?? []);

async function setUp(approval, { note = "Refund", timeoutMs = 60_000, personOf = (user) => people[user] } = {}) {
  const slack = await startSlack();
  const groupsOf = (person) => (person === "fay" ? ["finance"] : []);
  const waits = createWaits({ redis, name: randomUUID(), groupsOf, log: { info() {}, warn() {} } });
  const { app, onNotice } = createSlackApprovals(waits, {
    slackApiUrl: slack.url,
    token: "xoxb-test",
    signingSecret,
    botId: "B0",
    botUserId: "U0",
    personOf,
    channelOf: ({ person, group }) => channels[person ?? group],
    describe: (payload) => `${payload.note} ${payload.cents}`,
  });
  const server = await app.start({ port: 0, host: "127.0.0.1" });
  onTestFinished(() => app.stop());
  const { id } = await waits.park({
    envelope: createEnvelope({ kind: "refund", sessionId: "chat", key: "order", payload: { note, cents: 900 } }),
    approval: { requestedBy: "dan", ...approval },
    timeoutMs,
  });

  const [paid, notices] = [[], []];
  const drain = (handler = ({ envelope }) => void paid.push(envelope.payload.cents)) =>
    waits.drain(handler, {
      onTimeout() {},
      onVeto() {},
      maxAttempts: 1,
      onNotice: (notice) => (notices.push(notice), onNotice(notice)),
    });
  await drain();

  async function send(user, payload, secret = signingSecret) {
    const body = `payload=${encodeURIComponent(JSON.stringify({ team: { id: "T1" }, user: { id: user }, ...payload }))}`;
    const now = Math.floor(Date.now() / 1000);
    const headers = {
      "content-type": "application/x-www-form-urlencoded",
      "x-slack-request-timestamp": now,
      "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${now}:${body}`).digest("hex")}`,
    };
    const url = `http://127.0.0.1:${server.address().port}/slack/events`;
    return (await fetch(url, { method: "POST", headers, body })).status;
  }
  function click(user, message, action, secret) {
    const actions = buttonsOf(message).filter(({ action_id }) => action_id === action);
    return send(user, { type: "block_actions", trigger_id: "t", channel: { id: message.channel }, actions }, secret);
  }
  const next = (list) => vi.waitUntil(() => list.shift(), { interval: 5, timeout: 5000 });
  async function approve(user, message) {
    await click(user, message, "approve");
    return next(slack.replies);
  }
  async function reject(user, message, value) {
    await click(user, message, "reject");
    const view = await next(slack.views);
    const [{ block_id, element }] = view.blocks;
    const state = { values: { [block_id]: { [element.action_id]: { type: element.type, value } } } };
    await send(user, { type: "view_submission", view: { ...view, state } });
    return next(slack.replies);
  }
  /** A copy, like a screen that has not been refreshed. */
  const latest = (channel) => structuredClone(slack.messages.findLast((message) => message.channel === channel));
  return { slack, waits, id, paid, notices, onNotice, drain, click, approve, reject, latest, next };
}

test("two steps are approved and paid once, though notices and clicks repeat", async () => {
  const { slack, paid, notices, onNotice, drain, approve, latest } = await setUp({
    steps: [{ people: ["ana"] }, { groups: ["finance"] }],
  });
  const first = latest("D1");
  await onNotice(notices[0]);
  for (const message of [first, first, latest("D1")])
    expect(await approve("U1", message)).toMatchObject({
      channel: "D1",
      user: "U1",
      text: "Your approval is recorded.",
    });
  await drain();
  expect(paid).toEqual([]);
  expect(wordsOf(slack.messages[0])).toEqual(["Refund 900", "This message no longer needs an answer."]);

  await approve("U4", latest("C1"));
  await drain();
  await onNotice(notices.findLast(({ type }) => type === "closed"));
  expect(paid).toEqual([900]);
  for (const channel of ["C1", "D3"]) {
    expect(wordsOf(latest(channel))).toEqual(["Refund 900", "Approved by ana, fay."]);
    expect(buttonsOf(latest(channel))).toEqual([]);
  }
});

test("a rejection asks for its reason, and users' words stay plain text", async () => {
  const markup = "<!channel> *now*";
  const note = markup.repeat(200);
  const { slack, paid, drain, approve, reject, latest } = await setUp({ people: ["ana", "bo"] }, { note });
  expect(wordsOf(latest("D1")).join("")).toBe(`${note} 900`);
  for (const _ of [1, 2]) expect((await reject("U1", latest("D1"), markup)).text).toBe("Your rejection is recorded.");
  expect((await approve("U2", latest("D2"))).text).toMatch("already been decided");
  await drain();
  expect(paid).toEqual([]);
  expect(slack.messages.map((message) => wordsOf(message).at(-1))).toEqual(Array(3).fill(`Rejected by ana: ${markup}`));
  for (const message of slack.messages) {
    expect(message.text).not.toMatch("<!");
    for (const block of message.blocks) {
      expect(block.text.type).toBe("plain_text");
      expect(block.text.text.length).toBeLessThanOrEqual(3000);
    }
  }
});

test("whoever may not answer is told why, and a wrong signature is refused", async () => {
  const { waits, id, click, approve, reject, latest } = await setUp({ groups: ["finance"] });
  expect(await click("U4", latest("C1"), "approve", "another secret")).toBe(401);
  for (const [user, why] of Object.entries({ U1: "not among those", U3: "You made this", fay: "not linked" })) {
    expect((await approve(user, latest("C1"))).text).toMatch(why);
    expect((await reject(user, latest("C1"), "No")).text).toMatch(why);
  }
  expect(await waits.get(id)).toMatchObject({ status: "waiting" });
});

test("a button from before an edit shows the request as it is now", async () => {
  const policy = { people: ["ana", "bo"], need: 2, editable: { cents: "lower" } };
  const { waits, id, paid, drain, approve, latest } = await setUp(policy);
  await waits.approve(id, { by: "ana", edit: { cents: 500 } });
  const reply = await approve("U2", latest("D2"));
  expect(wordsOf(reply)).toEqual([expect.stringMatching(/has changed.*Refund 500/s)]);
  await approve("U2", reply);
  await drain();
  expect(paid).toEqual([500]);
});

test("an old button cannot reject a later approval", async () => {
  const { drain, approve, reject, latest } = await setUp({ people: ["ana", "bo"] });
  const old = latest("D2");
  await approve("U1", latest("D1"));
  await drain((_, { defer }) => defer({ approval: { people: ["bo"] }, timeoutMs: 60_000 }));
  expect((await reject("U2", old, "No")).text).toMatch("has changed");
  expect((await reject("U2", latest("D2"), "No")).text).toBe("Your rejection is recorded.");
});

test("a reminder goes in the thread, and a cancellation, an expiry and a failure are each told", async () => {
  const cancelled = await setUp({ people: ["ana"] });
  const { channel, ts } = cancelled.latest("D1");
  await cancelled.onNotice({ ...cancelled.notices[0], type: "reminder", sent: { channel, ts } });
  expect(cancelled.latest("D1").thread_ts).toBe(ts);
  await cancelled.waits.cancel(cancelled.id);
  await cancelled.drain();
  expect(wordsOf(cancelled.slack.messages[0])[1]).toMatch("cancelled");

  const expired = await setUp({ people: ["ana"] }, { timeoutMs: 1 });
  await vi.waitUntil(() => expired.drain().then(() => expired.latest("D3")));
  expect(wordsOf(expired.latest("D3"))[1]).toMatch("expired");

  const failed = await setUp({ people: ["ana"] });
  await failed.approve("U1", failed.latest("D1"));
  await failed.drain(() => Promise.reject(new Error("The bank is down")));
  expect(wordsOf(failed.latest("D3"))[1]).toMatch("error");
});

test("a click is acknowledged before the directory answers, and its failure is told", async () => {
  let fail;
  const personOf = () => new Promise((_, reject) => (fail = reject));
  const { slack, click, latest, next } = await setUp({ people: ["ana"] }, { personOf });
  expect(await click("U1", latest("D1"), "approve")).toBe(200);
  fail("The directory is down");
  expect((await next(slack.replies)).text).toMatch("may not have been recorded");
});

test.each([429, 500])("a %i from Slack fails the notice at once, for the worker to retry", async (status) => {
  const { slack, notices, onNotice } = await setUp({ people: ["ana"] });
  slack.status = status;
  await expect(onNotice(notices[0])).rejects.toThrow(/rate|HTTP/);
  expect(slack.calls).toBe(2);
});
