// What every process of the support desk shares: the queue, the links, a payment provider, the managers' inbox and what
// the model says. The last three stand in for other companies' services, and are kept in Redis to outlive a killed process.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { createWaits, type AgentPayload, type Notice } from "@adjudicate/runtime/waits";
import { createLinks } from "@adjudicate/runtime/web";
import { createClient } from "redis";

/** `folder` is for files that must outlive the agent's process. */
export type Settings = { redisUrl: string; name: string; linkSecret: string; linkUrl: string; folder: string };
export type Fault = "die after paying" | "die before mailing" | "lose the provider's reply" | "think slowly";
export type Refund = { order: string; cents: number };
export type Desk = Awaited<ReturnType<typeof openDesk>>;

export const openDeskOfParent = () => openDesk(JSON.parse(process.env.SUPPORT_DESK!));

export async function openDesk({ redisUrl, name, linkSecret, linkUrl, folder }: Settings) {
  const redis = await createClient({ url: redisUrl }).on("error", console.error).connect();
  const waits = createWaits<AgentPayload>({ redis, name });
  const keys = { ledger: `${name}:ledger`, inbox: `${name}:inbox`, calls: `${name}:calls`, faults: `${name}:faults` };
  const links = createLinks({
    waits,
    secrets: [linkSecret],
    baseUrl: linkUrl,
    describe({ envelope: { payload } }) {
      const { order, cents } = payload.input as Refund;
      return { title: `Allow ${payload.tool} of ${cents} for ${order}?` };
    },
  });
  const strikes = async (fault: Fault) => (await redis.sRem(keys.faults, fault)) === 1;

  return {
    redis,
    keys,
    waits,
    links,
    folder,
    /** The options of `createAgentRuns` besides the agent. */
    rules: {
      waits,
      approval: () => ({ people: ["manager", "deputy"], editable: { "input.cents": "lower" } }) as const,
      timeoutMs: 86_400_000,
    },

    /** Like a real provider, it pays once for each key, and would pay for one order twice under two keys. */
    async refund({ order, cents }: Refund, idempotencyKey: string) {
      await redis.incr(keys.calls);
      await redis.hSetNX(keys.ledger, idempotencyKey, `${cents} for ${order}`);
      if (await strikes("die after paying")) process.kill(process.pid, "SIGKILL");
      if (await strikes("lose the provider's reply")) throw new Error("the provider did not answer");
      return `${order} is refunded.`;
    },

    /** The worker's `onNotice`. A notice's id is the mail's idempotency key. */
    async mail({ id, type, to: { person }, wait }: Notice<AgentPayload>) {
      if (type !== "asked") return;
      if (await strikes("die before mailing")) process.kill(process.pid, "SIGKILL");
      const { order } = wait.envelope.payload.input as Refund;
      const mail = { order, person, link: links.url({ id: wait.id, by: person }) };
      await redis.hSetNX(keys.inbox, id, JSON.stringify(mail));
    },

    /**
     * What the offline models do: refund the orders that the customer names, and repeat what each tool call gave. Orders on
     * the two sides of a "then" are refunded in separate turns.
     */
    async nextMove(said: string, results: string[]) {
      const isSlow = await strikes("think slowly");
      if (isSlow) while ((await redis.hLen(keys.inbox)) === 0) await setTimeout(10);
      let named = 0;
      for (const turn of said.split(" then ")) {
        const orders = turn.match(/\bA\d+/g) ?? [];
        if ((named += orders.length) <= results.length) continue;
        // As with a real model, the same prompt gives new ids each time, and may give another amount.
        return {
          calls: orders.map((order) => ({
            id: `call_${randomUUID()}`,
            input: { order, cents: isSlow ? 90_000 : 900 },
          })),
        };
      }
      return { calls: [], text: results.toSorted().join(" ") || "Which order is it?" };
    },
  };
}
