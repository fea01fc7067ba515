// A console and approval links on one test's queue, and requests to their handlers.
import { once } from "node:events";
import { createServer } from "node:http";
import { FatalError } from "@adjudicate/runtime/waits";
import { createConsole, createLinks } from "@adjudicate/runtime/web";
import { onTestFinished } from "vitest";
import { envelopeFor } from "./envelopes.mjs";
import { QUORUM, REJECTED, queue, voteOf } from "./queue.mjs";

export const ADMIN = {
  by: "sam",
  canSteer: true,
  canSignal: true,
  canErase: true,
  canReassign: true,
  canSeeContents: true,
};
export const SECRET = "s".repeat(32);
/** Requests for this address go straight to a handler, and never to a socket. */
const BASE = "http://127.0.0.1/a/b";

/** Listens on loopback until the test ends. Gives the origin. */
export async function serve(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  return `http://127.0.0.1:${server.address().port}`;
}

/** Follows a redirect as a browser does. Gives `{ status, headers, url, html, text }`. */
export async function visit(handler, url, form, headers) {
  const init = form && { method: "POST", body: new URLSearchParams(form) };
  const response = await handler(new Request(url, { ...init, headers, redirect: "manual" }));
  if (response.status === 303)
    return visit(handler, new URL(response.headers.get("location"), url).href, undefined, headers);
  const html = await response.text();
  const text = html.replace(/<style>.*<\/style>|<[^>]*>/g, "").replace(/\s+/g, " ");
  return { status: response.status, headers: response.headers, url, html, text };
}

export const choicesOf = (name) => [
  { label: "Approve", ...voteOf(name) },
  { label: "Reject", ...REJECTED },
];

export const describeWait = ({ envelope }) => ({
  title: "Refund?",
  rows: [["Amount", envelope.payload.amount]],
  labels: { amount: { label: "Euros", decimals: 2 } },
});

export const POLICY = {
  requestedBy: "dan",
  steps: [{ people: ["ana", "bo", "cy"], need: 2 }, { groups: ["finance"] }],
  editable: { amount: "lower", note: "any" },
};
export const groupsOf = (person) => (person === "fay" ? ["finance"] : []);

/** A test may change `person.rights` between requests. */
export function site(client, options) {
  const subject = queue(client, { quotaPerSession: Infinity, groupsOf, ...options });
  const { waits, name } = subject;
  const person = { rights: ADMIN };
  const handler = createConsole({ queues: [waits], authorize: async () => person.rights });
  const linksWith = (more) => createLinks({ waits, secrets: [SECRET], baseUrl: BASE, describe: describeWait, ...more });
  const links = linksWith();
  let nonce = 0;
  const parkNew = async (args, fields) =>
    (await subject.park({ envelope: envelopeFor({ nonce: `${nonce++}`, ...fields }), ...args })).id;
  return {
    ...subject,
    person,
    handler,
    links,
    linksWith,
    parkNew,
    approval: (approval = POLICY, args, fields) =>
      parkNew({ approval, signal: undefined, correlationId: undefined, ...args }, fields),
    quorum: (args, fields) => parkNew({ ...QUORUM, ...args }, fields),
    async dead(args, message = "declined") {
      const id = await subject.ready(args);
      await subject.drain(() => Promise.reject(new FatalError(message)));
      return id;
    },
    overview: () => visit(handler, BASE),
    get: (fields) => visit(handler, `${BASE}?${new URLSearchParams({ queue: name, ...fields })}`),
    post: (fields, headers) => visit(handler, BASE, { queue: name, ...fields }, headers),
    linkFor: (id, by) => links.url({ id, by, choices: choicesOf(by) }),
    open: (url, form, headers) => visit(links.handler, url, form, headers),
    lastEvent: async (id) => (await waits.history(id)).at(-1),
  };
}
