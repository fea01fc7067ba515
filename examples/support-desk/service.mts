// The agent's process, whichever SDK it uses: the chat's endpoint, and a worker that resumes paused runs.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { AgentRuns } from "@adjudicate/runtime/waits";
import { toNodeListener } from "@adjudicate/runtime/web";
import type { Desk } from "./desk.mts";

/** A real service takes the session and the person from its login. */
export type ChatRequest = { sessionId: string; key: string; requestedBy: string; text: string; waitMs: number };
export type ChatReply = { text?: string; status?: string; waitId?: string };

/** A client that has no reply yet sends the same request again. */
export function chatWith<Input>(runs: AgentRuns<Input>, toInput: (text: string) => Input) {
  return async ({ text, waitMs, ...request }: ChatRequest): Promise<ChatReply> => {
    const step = await runs.start({ ...request, input: toInput(text) });
    if ("text" in step) return { text: step.text };
    const wait = await runs.outcome(step.waitId, { timeoutMs: waitMs });
    return { text: wait?.result?.text, status: wait?.status, waitId: wait?.id };
  };
}

export async function serve(
  desk: Desk,
  runs: Pick<AgentRuns, "work">,
  chat: (request: ChatRequest) => Promise<ChatReply>,
) {
  // The lease and the backoff are short so that the demo is quick.
  runs.work({ onNotice: desk.mail, leaseMs: 2000, backoffMs: 100 });
  const listener = toNodeListener(async (request) => Response.json(await chat((await request.json()) as ChatRequest)));
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  // It must not outlive the demo.
  process.once("disconnect", () => process.exit());
  process.send?.((server.address() as AddressInfo).port);
}
