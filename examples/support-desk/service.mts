// The agent's process, whichever SDK it uses: the chat's endpoint, and a worker that resumes paused runs.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { QueueHandler, Wait } from "@adjudicate/runtime/waits";
import { toNodeListener } from "@adjudicate/runtime/web";
import { openDesk, type Desk } from "./desk.mts";

type Step = { waitId: string } | { text: string };
export type ChatRequest = { sessionId: string; requestId: string; text: string; waitMs: number };
export type ChatReply = { text?: string; status?: string; waitId?: string };

type Handler = QueueHandler<null, { approved?: boolean; comment?: string }, Step>;

interface Approvals {
  start(sessionId: string, requestId: string, text: string): Promise<Step>;
  resume: Handler;
  onTimeout: Handler;
  outcome(waitId: string, until: number): Promise<Wait<null, unknown, Step> | null>;
}

export const openDeskOfParent = () => openDesk(JSON.parse(process.env.SUPPORT_DESK!));

export async function serve(desk: Desk, { start, resume, onTimeout, outcome }: Approvals) {
  /** A client that has no reply yet sends the same request again. A real service takes the session from its login. */
  async function chat({ sessionId, requestId, text, waitMs }: ChatRequest): Promise<ChatReply> {
    const step = await start(sessionId, requestId, text);
    if ("text" in step) return { text: step.text };
    const wait = await outcome(step.waitId, Date.now() + waitMs);
    return wait?.result && "text" in wait.result
      ? { text: wait.result.text }
      : { status: wait?.status, waitId: wait?.id };
  }

  function counted(handler: Handler): Handler {
    return (wait, context) => desk.count("resumes").then(() => handler(wait, context));
  }

  // The lease and the backoff are short so that the demo is quick.
  desk.waits.work(counted(resume), { onTimeout: counted(onTimeout), leaseMs: 3000, backoffMs: 100 });
  const listener = toNodeListener(async (request) => Response.json(await chat((await request.json()) as ChatRequest)));
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  // It must not outlive the demo.
  process.once("disconnect", () => process.exit());
  process.send?.((server.address() as AddressInfo).port);
}
