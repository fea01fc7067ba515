// The console and two approval links, on the in-memory store. Run it with `npm run demo:console`; PORT picks the port.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createConsole, createLinks, toNodeListener } from "@adjudicate/runtime/web";
import { approvalOf, openShop, payments, refunds, rejectionOf } from "./scenes.mts";

const { id, order } = await openShop();
const server = createServer().listen(Number(process.env.PORT ?? 0), "127.0.0.1");
await once(server, "listening");
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const admin = createConsole({
  queues: [payments, refunds],
  // The waits are made up, so everyone has every right. An application looks up its own user here.
  authorize: () => ({ by: "you@shop.example", canSteer: true, canSignal: true, canErase: true, canSeeContents: true }),
});

const links = createLinks({
  waits: refunds,
  secrets: [randomBytes(32)],
  baseUrl: `${origin}/approve`,
  describe: ({ envelope: { payload, actor } }) => ({
    title: `Refund ${payload.amount}?`,
    rows: [
      ["Order", payload.order],
      ["Customer", actor.sessionId],
      ["Reason", payload.note ?? "None given"],
    ],
  }),
});

server.on(
  "request",
  toNodeListener((request) => (new URL(request.url).pathname === "/approve" ? links.handler : admin)(request)),
);

console.log(`The console:\n  ${origin}/\n\nA refund needs two approvals. Each approver has a link:`);
for (const team of ["finance", "risk"]) {
  const choices = [
    { label: "Approve", ...approvalOf(order, team) },
    { label: "Reject", ...rejectionOf(order) },
  ];
  console.log(`\n  ${team}: ${links.url({ id, by: `${team}@shop.example`, choices })}`);
}
console.log("\nPress Ctrl-C to stop.");
