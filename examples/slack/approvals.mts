// Approvals in Slack, on Bolt. It is tested against a stand-in for Slack's API, and has not met the real service.
//
//   const { app, onNotice } = createSlackApprovals(waits, options);
//   await app.start(3000);
//   waits.work(handler, { onTimeout, onVeto, onNotice });
//
// Give the Slack app the scope chat:write, invite it to each channel, and set its interactivity URL to /slack/events.
import type { AnswerRefusal, Notice, WaitQueue } from "@adjudicate/runtime/waits";
import { App } from "@slack/bolt";
import type { BlockButtonAction, types } from "@slack/bolt";

export interface SlackOptions<Payload> {
  /** Slack's own is `https://slack.com/api/`. It has no default, so that no test reaches Slack by accident. */
  readonly slackApiUrl: string;
  readonly token: string;
  readonly signingSecret: string;
  /** The `bot_id` and `user_id` that `auth.test` gives. Without them, `new App` would call Slack at once. */
  readonly botId: string;
  readonly botUserId: string;
  /** Your application's id for a Slack user, or `undefined` for a stranger. */
  personOf(slackUserId: string): string | undefined | Promise<string | undefined>;
  /** A channel's id, or a user's for a direct message. With `undefined`, this recipient is told nothing. */
  channelOf(to: Notice["to"]): string | undefined | Promise<string | undefined>;
  /** What an approver reads before answering. It is shown as plain text. */
  describe(payload: Payload): string;
}

/** What a button carries: the wait, and the revision that its message shows. */
type Shown = { id: string; revision: number };
type Sent = { channel: string; ts: string };

const REFUSALS: Record<AnswerRefusal, string> = {
  not_found: "This request was not found. It may have been removed.",
  decided: "This request has already been decided or cancelled.",
  expired: "This request has expired.",
  requester: "You made this request, so you cannot answer it.",
  already_answered: "You have already approved this request.",
  not_an_approver: "You are not among those who can answer this request now.",
  changed: "This request has changed since that message, so your answer was not recorded.",
  edit_refused: "That change is not allowed.",
};

// Slack reads markup and mentions in `mrkdwn` and in a message's own `text`, so users' words go in neither.
const plain = (text: string) => ({ type: "plain_text", text, emoji: false }) as const;

/** A section holds 3,000 characters, so a long text takes several. */
const sections = (text: string): types.KnownBlock[] =>
  (text.match(/.{1,1500}/gsu) ?? []).map((part) => ({ type: "section", text: plain(part) }));

const buttons = (shown: Shown): types.KnownBlock => ({
  type: "actions",
  elements: [
    { type: "button", action_id: "approve", text: plain("Approve"), style: "primary", value: JSON.stringify(shown) },
    { type: "button", action_id: "reject", text: plain("Reject"), style: "danger", value: JSON.stringify(shown) },
  ],
});

function stateOf({ status, cause, vetoed, approval: { steps, rejectedBy } }: Notice["wait"]): string {
  if (status === "dead") return "This request ended in an error. Someone needs to look at it.";
  if (rejectedBy) return `Rejected by ${rejectedBy.by}${rejectedBy.comment ? `: ${rejectedBy.comment}` : "."}`;
  if (status === "cancelled" || vetoed) return "This request was cancelled.";
  if (steps.every(({ approvedBy, need }) => approvedBy.length >= need))
    return `Approved by ${steps.flatMap(({ approvedBy }) => approvedBy.map(({ by }) => by)).join(", ")}.`;
  return cause === "timeout" ? REFUSALS.expired : "This message no longer needs an answer.";
}

export function createSlackApprovals<Payload>(
  waits: Pick<WaitQueue<Payload>, "approve" | "reject" | "get">,
  { slackApiUrl, personOf, channelOf, describe, ...credentials }: SlackOptions<Payload>,
) {
  // The worker retries a notice that fails. The client would hold it for half an hour.
  const clientOptions = { slackApiUrl, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true, timeout: 10_000 };
  const app = new App({ clientOptions, ...credentials, convoStore: false });
  const { chat, views } = app.client;

  // Slack has no idempotency key, so a repeated notice may post twice. A person counts once, whichever they click.
  async function onNotice({ type, to, wait, sent }: Notice<Payload>): Promise<Sent | undefined> {
    const request = sections(describe(wait.envelope.payload));
    const asked = sent as Sent | undefined;
    if (type === "closed" || type === "reminder") {
      if (!asked) return;
      const blocks = [...request, ...sections(stateOf(wait))];
      if (type === "closed") await chat.update({ ...asked, text: "A request needs no more answers here.", blocks });
      else await chat.postMessage({ channel: asked.channel, thread_ts: asked.ts, text: "This still needs an answer." });
      return;
    }
    const channel = await channelOf(to);
    if (!channel) return;
    const posted = await chat.postMessage(
      type === "asked"
        ? {
            channel,
            text: "A request needs your approval.",
            blocks: [...request, buttons({ id: wait.id, revision: wait.approval.revision })],
          }
        : { channel, text: "A request has ended.", blocks: [...request, ...sections(stateOf(wait))] },
    );
    // For a direct message, only this reply has the channel's id, which `chat.update` needs.
    return { channel: posted.channel!, ts: posted.ts! };
  }

  async function record(verb: "approve" | "reject", { id, revision }: Shown, user: string, comment?: string) {
    const by = await personOf(user);
    if (!by) return { text: "Your Slack account is not linked to anyone who can answer requests." };
    const result = await waits[verb](id, { by, revision, comment });
    if (result.accepted) return { text: `Your ${verb === "approve" ? "approval" : "rejection"} is recorded.` };
    const text = REFUSALS[result.reason];
    // An edit asks nobody again, so an approver with an old message gets the request as it is now.
    const now = result.reason === "changed" ? await waits.get(id) : null;
    if (!now?.envelope || !now.approval) return { text };
    const request = sections(`${text}\n\n${describe(now.envelope.payload)}`);
    return { text, blocks: [...request, buttons({ id, revision: now.approval.revision })] };
  }

  /** Only the person who answered sees the reply. */
  async function answer(channel: string, ...[verb, shown, user, comment]: Parameters<typeof record>) {
    const reply = await record(verb, shown, user, comment).catch((error) => {
      app.logger.error(error);
      return { text: "Your answer may not have been recorded. It is safe to answer again." };
    });
    await chat.postEphemeral({ channel, user, ...reply });
  }

  // Bolt has checked the signature. Slack waits three seconds, so `ack` comes before Redis and your directory.
  app.action<BlockButtonAction>("approve", async ({ ack, action, body }) => {
    await ack();
    await answer(body.channel!.id, "approve", JSON.parse(action.value!), body.user.id);
  });

  app.action<BlockButtonAction>("reject", async ({ ack, action, body }) => {
    await ack();
    // A comment holds 1 KiB, and a character takes up to four bytes.
    const element = { type: "plain_text_input", action_id: "text", multiline: true, max_length: 250 } as const;
    await views.open({
      trigger_id: body.trigger_id,
      view: {
        type: "modal",
        callback_id: "rejection",
        private_metadata: JSON.stringify({ channel: body.channel!.id, shown: JSON.parse(action.value!) }),
        title: plain("Reject this request"),
        submit: plain("Reject"),
        blocks: [{ type: "input", block_id: "reason", label: plain("Reason"), element }],
      },
    });
  });

  app.view("rejection", async ({ ack, view, body }) => {
    await ack();
    const { channel, shown } = JSON.parse(view.private_metadata);
    await answer(channel, "reject", shown, body.user.id, view.state.values.reason.text.value ?? undefined);
  });

  return { app, onNotice };
}
