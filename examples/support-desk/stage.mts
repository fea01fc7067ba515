// What the scenes act with: Redis, the site that serves the links, the agent's process, a customer and a manager.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { toNodeListener } from "@adjudicate/runtime/web";
import { startRedis } from "../../scripts/redis-server.mjs";
import { openDesk, type Fault } from "./desk.mts";
import type { ChatReply, ChatRequest } from "./service.mts";

const say = (line: string) => console.log(`   ${line}`);
/** What a page says first: its notice, or else its heading. */
const headingOf = (html: string) =>
  (/<p class="notice good[^>]*>([^<]+)/.exec(html) ?? /<h1>(?:<bdi>)?([^<]*)/.exec(html))?.[1].trim();

async function until<T>(what: string, look: () => Promise<T>) {
  for (const giveUp = Date.now() + 30_000; Date.now() < giveUp; await setTimeout(10)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`${what} did not come`);
}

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
  const folder = mkdtempSync(join(tmpdir(), "support-desk-"));
  const settings = { folder, redisUrl: server.url, name: `desk-${randomUUID()}`, linkSecret: randomUUID(), linkUrl };
  const { redis, keys, waits, links } = await openDesk(settings);
  site.on("request", toNodeListener(links.handler));
  let agent = await startAgent(program, settings);
  let scenes = 0;

  const inbox = async () => (await redis.hVals(keys.inbox)).map((json) => JSON.parse(json));
  const mailFor = (order: string, person: string) =>
    until(`a link for ${order}`, async () => (await inbox()).find((it) => it.order === order && it.person === person));

  return {
    waits,
    links,
    say,
    arrange: (fault: Fault) => redis.sAdd(keys.faults, fault),
    struck: () => until("the fault", async () => (await redis.sCard(keys.faults)) === 0),
    kill: () => agent.child.kill("SIGKILL"),
    awaitDeath: async () => say(`the agent's process ends by ${(await agent.exited)[1]}`),
    restart: async () => void (agent = await startAgent(program, settings)),

    /** Each scene is one customer's one request, so sending it again is a retry. `meanwhile` runs while it is open. */
    async chat(text: string, { waitMs = 30_000, requestedBy = "customer", meanwhile = async () => {} } = {}) {
      const request: ChatRequest = { sessionId: `customer-${scenes}`, key: "request-1", requestedBy, text, waitMs };
      const sent = fetch(agent.url, { method: "POST", body: JSON.stringify(request) });
      const [response] = await Promise.all([sent, meanwhile()]);
      if (!response.ok) throw new Error(await response.text());
      const reply = (await response.json()) as ChatReply;
      say(`"${text}" -> ${reply.text ? `"${reply.text}"` : reply.status}`);
      return reply;
    },

    /** Opens the order's link once it has come, and gives the means to press its buttons. */
    async open(order: string, { person = "manager", link = "" } = {}) {
      await mailFor(order, "deputy");
      link ||= (await mailFor(order, person)).link;
      say(`the ${person} reads: ${headingOf(await (await fetch(link)).text())}`);
      return async (answer: "approve" | "reject", fields: Record<string, string> = {}) => {
        const body = new URLSearchParams({ answer, revision: "1", ...fields });
        say(`${answer} ${order}: ${headingOf(await (await fetch(link, { method: "POST", body })).text())}`);
      };
    },

    /** Plays a scene, and prints what it cost. */
    async scene(title: string, play: () => Promise<unknown>) {
      console.log(`${++scenes}. ${title}`);
      await play();
      const asked = (await inbox()).filter(({ person }) => person === "deputy").length;
      const paid = (await redis.hVals(keys.ledger)).toSorted().join(", ") || "nothing";
      say(`asked: ${asked}, provider calls: ${(await redis.get(keys.calls)) ?? 0}, paid: ${paid}`);
      await redis.del(Object.values(keys));
    },

    async close() {
      agent.child.kill();
      await agent.exited;
      site.close();
      await redis.close();
      await server.stop();
      rmSync(folder, { recursive: true });
    },
  };
}
