// The console, approvals and inboxes, on the in-memory store. Run it with `npm run demo:console`; PORT picks the port.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createConsole, createLinks, toNodeListener } from "@adjudicate/runtime/web";
import { openShop, payments, refunds } from "./scenes.mts";

await openShop();
const server = createServer().listen(Number(process.env.PORT ?? 0), "127.0.0.1");
await once(server, "listening");
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const admin = createConsole({
  queues: [payments, refunds],
  // The waits are made up, so everyone has every right. An application looks up its own user here.
  authorize: () => ({
    by: "you@shop.example",
    canSteer: true,
    canSignal: true,
    canErase: true,
    canReassign: true,
    canSeeContents: true,
  }),
});

const PEOPLE = ["ana", "bo", "fay", "dan"];
const euros = (cents: number) => (cents / 100).toLocaleString("en", { style: "currency", currency: "EUR" });

const links = createLinks({
  waits: refunds,
  secrets: [randomBytes(32)],
  baseUrl: `${origin}/approve`,
  // Here anyone can be anyone. An application reads its own session.
  identify: ({ headers }) => /\bdemo_person=(\w+)/.exec(headers.get("cookie") ?? "")?.[1] ?? PEOPLE[0],
  describe: ({ envelope: { payload, actor } }) => ({
    title: `Refund ${euros(payload.cents)} for order ${payload.order}?`,
    rows: [
      ["Customer", actor.sessionId],
      ["Reason", payload.note ?? "None given"],
    ],
    labels: { cents: { label: "Amount in euros", decimals: 2 } },
  }),
});

function route(request: Request) {
  const { pathname } = new URL(request.url);
  const person = PEOPLE.find((name) => pathname === `/as/${name}`);
  if (!person) return (pathname === "/approve" ? links.handler : admin)(request);
  return new Response(null, {
    status: 303,
    headers: { location: "/approve", "set-cookie": `demo_person=${person}; Path=/` },
  });
}
server.on("request", toNodeListener(route));

console.log(
  `The console:\n  ${origin}/\n\ndan's refunds need ana or bo, and then fay of finance. Open an inbox to become that person:`,
);
for (const person of PEOPLE) console.log(`  ${origin}/as/${person}`);
console.log("\nPress Ctrl-C to stop.");
