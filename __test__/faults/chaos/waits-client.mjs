// A member's queue. Its subscriber loses messages, and its script has the faults that the run has planted.
import { createWaits } from "@adjudicate/runtime/waits";
import { withRewrittenScripts } from "../../../scripts/rewritten-scripts.mjs";
import { connect, note, settings } from "./member.mjs";

const LOST_SHARE = 0.3;

/** The members that use ioredis have no subscriber, and poll. */
async function connectSubscriber() {
  if (settings.index === 2) return undefined;
  const client = await connect();
  let deliver;
  const receive = (message) => (Math.random() < LOST_SHARE ? note({ op: "lost message" }) : deliver(message));
  return {
    subscribe: (channel, listener) => ((deliver = listener), client.subscribe(channel, receive)),
    unsubscribe: (channel) => client.unsubscribe(channel, receive),
    on: (event, listener) => client.on(event, listener),
    off: (event, listener) => client.off(event, listener),
  };
}

const plant = (source) => settings.planted.reduce((text, [right, wrong]) => text.replace(right, wrong), source);
const client = await connect();

export const waits = createWaits({
  redis: settings.planted ? withRewrittenScripts(client, plant) : client,
  subscriber: await connectSubscriber(),
  log: { warn() {} },
});
