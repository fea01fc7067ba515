// What the scenes act with: Redis, the site that serves the links, the agent's process, a customer and a manager.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";
import { toNodeListener } from "@adjudicate/runtime/web";
import { startRedis } from "../../scripts/redis-server.mjs";
import { openDesk, type Fault } from "./desk.mts";
import type { ChatReply, ChatRequest } from "./service.mts";

const say = (line: string) => console.log(`   ${line}`);
const textOf = (html = "") =>
  html
    .replace(/<[^>]*>/g, " ")
    .replace(/\s+/g, " ")
    .trim();

async function startAgent(program: URL, settings: object) {
  const child = fork(program, { env: { ...process.env, SUPPORT_DESK: JSON.stringify(settings) } });
  const exited = once(child, "exit");
  const [port] = await Promise.race([once(child, "message"), exited]);
  if (child.exitCode !== null) throw new Error("the agent's process did not start");
  return { child, exited, url: `http://127.0.0.1:${port}/` };
}

export async function openStage(program: URL) {
  const server = process.env.REDIS_URL ? { url: process.env.REDIS_URL, stop() {} } : await startRedis();
  const site = createServer().listen(0, "127.0.0.1");
  await once(site, "listening");
  const linkUrl = `http://127.0.0.1:${(site.address() as AddressInfo).port}/approve`;
  // Each run has its own queue, so runs on one Redis never meet.
  const settings = { redisUrl: server.url, name: `desk-${randomUUID()}`, linkSecret: randomUUID(), linkUrl };
  const { redis, keys, waits, links } = await openDesk(settings);
  site.on("request", toNodeListener(links.handler));
  let agent = await startAgent(program, settings);
  let scenes = 0;

  async function linkFor(order: string): Promise<string> {
    for (const giveUp = Date.now() + 30_000; Date.now() < giveUp; await setTimeout(10)) {
      const mail = (await redis.hVals(keys.inbox)).map((json) => JSON.parse(json)).find((each) => each.order === order);
      if (mail) return mail.link;
    }
    throw new Error(`no link came for ${order}`);
  }

  return {
    waits,
    say,
    arrange: (fault: Fault) => redis.sAdd(keys.faults, fault),
    kill: () => agent.child.kill("SIGKILL"),
    awaitDeath: async () => say(`the agent's process ends by ${(await agent.exited)[1]}`),
    restart: async () => void (agent = await startAgent(program, settings)),

    /** Each scene is one customer's one request, so sending it again is a retry. `meanwhile` runs while it is open. */
    async chat(text: string, { waitMs = 30_000, meanwhile = async () => {} } = {}) {
      const request: ChatRequest = { sessionId: `customer-${scenes}`, requestId: "request-1", text, waitMs };
      const sent = fetch(agent.url, { method: "POST", body: JSON.stringify(request) });
      const [response] = await Promise.all([sent, meanwhile()]);
      if (!response.ok) throw new Error(await response.text());
      const reply = (await response.json()) as ChatReply;
      say(`"${text}" -> ${reply.text ? `"${reply.text}"` : reply.status}`);
      return reply;
    },

    /** Opens the order's link once it has come, and gives the means to press its buttons. */
    async open(order: string) {
      const link = await linkFor(order);
      const page = await (await fetch(link)).text();
      say(`the manager reads: ${textOf(/<h1>.*?<\/dl>/s.exec(page)?.[0])}`);
      return async (button: "Approve" | "Refuse", comment = "") => {
        const body = new URLSearchParams({ choice: button === "Approve" ? "0" : "1", comment });
        const answer = await (await fetch(link, { method: "POST", body })).text();
        say(`${button} ${order}: ${textOf(/<h1>.*?<\/h1>/s.exec(answer)?.[0])}`);
      };
    },

    /** Plays a scene, and prints what it cost. */
    async scene(title: string, play: () => Promise<unknown>) {
      console.log(`${++scenes}. ${title}`);
      await play();
      const { resumes = 0, "provider calls": provider = 0 } = await redis.hGetAll(keys.counts);
      const paid = (await redis.hVals(keys.ledger)).toSorted().join(", ") || "nothing";
      say(`links: ${await redis.hLen(keys.inbox)}, resumes: ${resumes}, provider calls: ${provider}, paid: ${paid}`);
      await redis.del(Object.values(keys));
    },

    async close() {
      agent.child.kill();
      await agent.exited;
      site.close();
      await redis.close();
      await server.stop();
    },
  };
}
