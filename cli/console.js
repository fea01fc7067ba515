// The `console` command: the pages of `/web` on loopback, for whoever has the URL that it prints.
"use strict";

const { createHash, randomBytes, timingSafeEqual } = require("node:crypto");
const { once } = require("node:events");
const { createServer } = require("node:http");
const { createWaits } = require("../lib/waits/index.js");
const { describeMissingQueue } = require("./finding.js");
const { noteOf } = require("./steering.js");
const { complain, print, printJson } = require("./terminal.js");
const { misuse } = require("./usage.js");

const RIGHTS = { canSteer: true, canSignal: true, canErase: true, canReassign: true, canSeeContents: true };

/** Digests have one length, which a comparison in constant time needs. @param {string} text */
const digestOf = (text) => createHash("sha256").update(text).digest();

/** @type {import("./main.js").Command} */
exports.serveConsole = async (invocation) => {
  const { flags, names, options } = invocation;
  const { port = "0" } = flags;
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65_535) throw misuse("--port must be a number from 0 to 65535");
  const { by = "console" } = noteOf(flags);
  if (by === "" || Buffer.byteLength(by) > 1024) throw misuse("--by must be from 1 byte to 1 KiB");
  const queues = names.map((name) => createWaits({ ...options, name }));
  for (const waits of queues) {
    const missing = await describeMissingQueue({ ...invocation, waits });
    if (missing) complain(missing);
  }

  // The other commands start sooner without it.
  const { createConsole, toNodeListener } = require("../lib/web/index.js");
  const { Refusal, refusalPage, respond } = require("../lib/web/response.js");
  const noToken = new Refusal(
    403,
    "You have no access",
    "Open the whole URL that the command printed when it started.",
  );
  // The token is the path, which relative links keep. A cookie would also go to every other port of this host.
  const token = randomBytes(24).toString("hex");
  /** @param {Request} request */
  const hasToken = ({ url }) => timingSafeEqual(digestOf(new URL(url).pathname.split("/")[1]), digestOf(token));
  const handler = createConsole({
    queues,
    authorize: (request) => (hasToken(request) ? { by, ...RIGHTS } : respond(refusalPage(noToken))),
  });
  const server = createServer(toNodeListener(handler)).listen(Number(port), "127.0.0.1");
  await once(server, "listening");

  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/${token}/`;
  await (flags.json ? printJson({ url }) : print(url));
  complain("Whoever has this URL has every right. Press Ctrl-C to stop.");
  await stopped;
  return true;
};
