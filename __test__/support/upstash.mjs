// A stand-in for Upstash's REST service, on loopback, in front of a real Redis. The client is Upstash's own.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Redis } from "@upstash/redis";
import { createClient } from "redis5";

const TOKEN = "stand-in";

function toBase64(reply) {
  if (Array.isArray(reply)) return reply.map(toBase64);
  return typeof reply === "string" && reply !== "OK" ? Buffer.from(reply).toString("base64") : reply;
}

/** Gives a client with these options, and what stops the service. */
export async function startUpstash(redisUrl, options) {
  const redis = await createClient({ url: redisUrl }).connect();

  async function answer(request) {
    const body = await json(request);
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return { error: "WRONGPASS invalid token" };
    const encode = request.headers["upstash-encoding"] === "base64" ? toBase64 : (reply) => reply;
    const run = (command) =>
      redis.sendCommand(command.map(String)).then(
        (reply) => ({ result: encode(reply) }),
        ({ message }) => ({ error: message }),
      );
    return request.url === "/pipeline" ? Promise.all(body.map(run)) : run(body);
  }

  const server = createServer(async (request, response) => {
    const reply = await answer(request);
    response.writeHead(reply.error ? 400 : 200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    client: new Redis({ url, token: TOKEN, enableTelemetry: false, ...options }),
    close() {
      server.close().closeAllConnections();
      redis.destroy();
    },
  };
}
