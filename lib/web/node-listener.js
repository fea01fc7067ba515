// Fits a Fetch handler to Node's request and response.
"use strict";

const { inspect } = require("node:util");
const read = require("../arguments.js");

/** @typedef {import("node:http").IncomingMessage & { originalUrl?: string, body?: any }} Incoming */

/** @param {Incoming} incoming */
function bodyOf(incoming) {
  // The socket must outlive a body that is refused half way, to carry the refusal.
  if (!incoming.readableEnded) return incoming.iterator({ destroyOnReturn: false });
  // A parser such as `express.urlencoded()` has read the stream, and left what it made of it.
  const { body = "" } = incoming;
  if (typeof body === "string" || Buffer.isBuffer(body)) return body;
  const form = new URLSearchParams();
  for (const [name, value] of Object.entries(body ?? {})) {
    for (const item of [value].flat()) if (typeof item === "string") form.append(name, item);
  }
  return form.toString();
}

/** `undefined` if Fetch has no such request, as with a malformed `Host`. @param {Incoming} incoming */
function toRequest(incoming) {
  const { method = "GET", socket } = incoming;
  try {
    const headers = new Headers();
    for (const [name, value = []] of Object.entries(incoming.headers)) {
      if (!name.startsWith(":")) for (const item of [value].flat()) headers.append(name, item);
    }
    const host = incoming.headers.host ?? incoming.headers[":authority"] ?? "localhost";
    const { origin } = new URL(`${"encrypted" in socket ? "https" : "http"}://${host}`);
    const target = incoming.originalUrl ?? incoming.url ?? "/";
    const body = method === "GET" || method === "HEAD" ? undefined : bodyOf(incoming);
    return new Request(target.startsWith("/") ? origin + target : target, { method, headers, body, duplex: "half" });
  } catch {
    return undefined;
  }
}

/** @param {Incoming} incoming @param {(request: Request) => Response | PromiseLike<Response>} handler */
async function responseTo(incoming, handler) {
  const request = toRequest(incoming);
  try {
    return request ? await handler(request) : new Response("Bad request", { status: 400 });
  } finally {
    // What is left of the body would hold up the connection's next request.
    incoming.resume();
  }
}

/** @type {typeof import("./index.js").toFastifyHook} */
exports.toFastifyHook = function toFastifyHook(handler) {
  read.readFunction("handler", handler);
  return async ({ raw }, reply) => {
    const response = await responseTo(raw, handler);
    for (const [name, value] of response.headers) reply.header(name, value);
    return reply.code(response.status).send(Buffer.from(await response.arrayBuffer()));
  };
};

/** @type {typeof import("./index.js").toNodeListener} */
exports.toNodeListener = function toNodeListener(handler) {
  read.readFunction("handler", handler);
  return async (incoming, outgoing, next) => {
    try {
      const response = await responseTo(incoming, handler);
      const body = Buffer.from(await response.arrayBuffer());
      for (const [name, value] of response.headers) {
        if (name === "set-cookie") outgoing.appendHeader(name, value);
        else outgoing.setHeader(name, value);
      }
      outgoing.statusCode = response.status;
      outgoing.end(body);
    } catch (error) {
      // A client that hangs up while it sends is no fault of the application's.
      if (error === incoming.errored) return;
      if (typeof next === "function") return next(error);
      process.emitWarning("[web] A handler failed", { detail: inspect(error) });
      if (!outgoing.headersSent) outgoing.writeHead(500, { "content-type": "text/plain", "cache-control": "no-store" });
      outgoing.end("The server failed. Its log says why.");
    }
  };
};
