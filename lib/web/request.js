// What both handlers ask of a request: a known method, and for a change, our own origin and a small form.
"use strict";

const { ENGLISH, say } = require("./locale.js");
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
  const own = `${origin.split(":")[0]}://${host}`;
  return URL.canParse(origin) && URL.canParse(own) && new URL(origin).host === new URL(own).host;
}

/** @param {Request} request */
async function readForm(request) {
  if (!isFromOwnOrigin(request)) {
    throw new Refusal(403, say("otherSite"), say("tryAgain"));
  }
  if (!/^application\/x-www-form-urlencoded\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new Refusal(415, say("refused"), say("tryAgain"));
  }
  const chunks = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > MOST_BODY_BYTES) throw new Refusal(413, say("tooLong"), say("tryAgain"));
    chunks.push(chunk);
  }
  return new URLSearchParams(Buffer.concat(chunks).toString());
}

/** The application's own response. Under 307 or 308, a browser would post the form to the login. @param {Request} request @param {Response} response */
const passOn = ({ method }, response) =>
  method === "POST" && [307, 308].includes(response.status)
    ? new Response(null, { status: 303, headers: response.headers })
    : response;

/**
 * Makes a page of each refusal, and leaves the body out of an answer to `HEAD`.
 * @param {(request: Request, setting: { locale: import("./locale.js").Locale }) => Promise<Response | import("./response.js").Page>} serve
 *   It sets the page's locale as soon as it knows it.
 * @returns {import("./index.js").FetchHandler}
 */
const fetchHandler = (serve) => async (request) => {
  const setting = { locale: ENGLISH };
  const answer = await serve(request, setting).catch((error) => {
    if (error instanceof Refusal) return refusalPage(error);
    throw error;
  });
  const response = answer instanceof Response ? answer : respond(answer, setting.locale);
  return request.method === "HEAD" ? new Response(null, response) : response;
};

/** Whether it asks for a change. It refuses a method that is neither that nor a read. @param {Request} request */
function isChange({ method }) {
  if (method === "GET" || method === "HEAD" || method === "POST") return method === "POST";
  throw new Refusal(405, say("refused"), say("tryAgain"));
}

module.exports = { fetchHandler, isChange, passOn, readForm };
