// What every process of the support desk shares: the queue, the links, a payment provider and the manager's inbox.
// The last two stand in for other companies' services, and are kept in Redis so that they outlive a killed process.
import { createWaits } from "@adjudicate/runtime/waits";
import { createLinks } from "@adjudicate/runtime/web";
import { createClient } from "redis";

export type Settings = { redisUrl: string; name: string; linkSecret: string; linkUrl: string };
export type Fault = "die after paying" | "die before mailing" | "lose the provider's reply";
export type Desk = Awaited<ReturnType<typeof openDesk>>;
type Call = { tool: string; input: unknown; signal: string; correlationId: string };

export async function openDesk({ redisUrl, name, linkSecret, linkUrl }: Settings) {
  const redis = await createClient({ url: redisUrl }).on("error", console.error).connect();
  // A result's type is that of the SDK's own joining file.
  const waits = createWaits<null, { approved?: boolean; comment?: string }, any>({ redis, name });
  const keys = { ledger: `${name}:ledger`, inbox: `${name}:inbox`, counts: `${name}:counts`, faults: `${name}:faults` };

  const links = createLinks({
    waits,
    secrets: [linkSecret],
    baseUrl: linkUrl,
    // A wait holds all the calls of a turn, and a link shows only the one that it answers.
    describe({ meta }, { choices }) {
      const call = (meta as { calls: Call[] }).calls.find((each) => each.correlationId === choices[0].correlationId)!;
      return { title: `Allow ${call.tool}?`, rows: Object.entries(call.input as Record<string, string>) };
    },
  });

  const count = (what: string) => redis.hIncrBy(keys.counts, what, 1);
  const strikes = async (fault: Fault) => (await redis.sRem(keys.faults, fault)) === 1;

  return {
    redis,
    keys,
    waits,
    links,
    count,

    /** Like a real provider, it pays once for each key, and would pay for one order twice under two keys. */
    async refund(order: string, { idempotencyKey }: { idempotencyKey: string }) {
      await count("provider calls");
      await redis.hSetNX(keys.ledger, idempotencyKey, order);
      if (await strikes("die after paying")) process.kill(process.pid, "SIGKILL");
      if (await strikes("lose the provider's reply")) throw new Error("the provider did not answer");
      return `${order} is refunded.`;
    },

    /** Both buttons signal one address, so the first click is the answer, and a refusal decides no other call. */
    async askManager(id: string, { signal, correlationId, input }: Call) {
      if (await strikes("die before mailing")) process.kill(process.pid, "SIGKILL");
      const choices = [
        { label: "Approve", signal, correlationId, data: { approved: true } },
        { label: "Refuse", signal, correlationId, data: { approved: false } },
      ];
      const mail = { order: (input as { order: string }).order, link: links.url({ id, by: "manager", choices }) };
      // The address is the mail's idempotency key.
      await redis.hSetNX(keys.inbox, correlationId, JSON.stringify(mail));
    },
  };
}
