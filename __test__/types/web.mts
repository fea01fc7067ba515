// What the types of `/web` must allow and refuse. It is checked, and never run.
import { createServer } from "node:http";
import { createWaits, type WaitsOptions } from "@adjudicate/runtime/waits";
import { createConsole, createLinks, toNodeListener } from "@adjudicate/runtime/web";

declare const options: WaitsOptions;
declare const user: { email: string } | undefined;
const refunds = createWaits<{ cents: number }, unknown, string, { approved: { comment: string } }>(options);

const queues = [refunds, createWaits(options)];
createServer(toNodeListener(createConsole({ queues, authorize: async () => user && { by: user.email } })));
createConsole({ queues, authorize: () => ({ by: "ana", canSignal: (_, { signal }) => signal === "approved" }) });
// @ts-expect-error `authorize` is required.
createConsole({ queues });
// @ts-expect-error It must say who.
createConsole({ queues, authorize: () => true });

const links = createLinks({
  waits: refunds,
  secrets: ["secret"],
  baseUrl: "https://shop.example/approve",
  describe: ({ envelope }) => ({ title: "Refund?", rows: [["Cents", envelope.payload.cents.toFixed()]] }),
});
links.url({ id: "id", by: "ana", choices: [{ label: "Yes", signal: "approved", correlationId: "1" }] });
// @ts-expect-error The queue declares no such signal.
links.url({ id: "id", by: "ana", choices: [{ label: "Yes", signal: "aproved", correlationId: "1" }] });
