// What both handlers ask of a request: a known method, and for a change, our own origin and a small form.
"use strict";

const { Refusal, refusalPage, respond } = require("./response.js");

const MOST_BODY_BYTES = 64 * 1024;

/**
 * Guards against cross-site requests. One with neither `Sec-Fetch-Site` nor `Origin` passes: it is not from a browser,
 * so no other site can have sent it with a user's cookies.
 * @param {Request} request
 */
function isFromOwnOrigin({ headers, url }) {
  const [site, origin] = [headers.get("sec-fetch-site"), headers.get("origin")];
  if (site !== null) return site === "same-origin" || site === "none";
  if (origin === null) return true;
  // Over plain HTTP a browser sends only `Origin`. No form can set the header by which a proxy names the host.
  const host = headers.get("x-forwarded-host")?.split(",")[0].trim() ?? headers.get("host") ?? new URL(url).host;
  return URL.canParse(origin) && new URL(origin).host === host.toLowerCase();
}

/** @param {Request} request */
async function readForm(request) {
  if (!isFromOwnOrigin(request)) {
    throw new Refusal(403, "This came from another site", "Nothing changed. Open the page itself, and try again.");
  }
  if (!/^application\/x-www-form-urlencoded\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new Refusal(415, "This is not a form", "Nothing changed. Send application/x-www-form-urlencoded.");
  }
  const chunks = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > MOST_BODY_BYTES) throw new Refusal(413, "This is too long", "Nothing changed. Go back, and shorten it.");
    chunks.push(chunk);
  }
  return new URLSearchParams(Buffer.concat(chunks).toString());
}

/**
 * Makes a page of each refusal, and leaves the body out of an answer to `HEAD`.
 * @param {(request: Request) => Promise<Response>} serve
 * @returns {import("./index.js").FetchHandler}
 */
const fetchHandler = (serve) => async (request) => {
  const response = await serve(request).catch((error) => {
    if (error instanceof Refusal) return respond(refusalPage(error));
    throw error;
  });
  return request.method === "HEAD" ? new Response(null, response) : response;
};

/** Whether it asks for a change. It refuses a method that is neither that nor a read. @param {Request} request */
function isChange({ method }) {
  if (method === "GET" || method === "HEAD" || method === "POST") return method === "POST";
  throw new Refusal(405, "This method is not allowed", "These pages take GET, HEAD and POST.");
}

module.exports = { fetchHandler, isChange, readForm };
