// A TCP proxy on loopback, in front of a test's or a benchmark's own Redis.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * @typedef {(chunk: Buffer, forward: () => void) => void} Relay Decides when, or whether, a chunk goes on.
 * @param {number} port The server's.
 * @param {(cut: () => void) => { request: Relay, reply: Relay }} relays Called for each connection.
 */
export async function startProxy(port, relays) {
  /** @type {Set<() => void>} */
  const open = new Set();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port, noDelay: true });
    const cut = () => {
      open.delete(cut);
      client.destroy();
      upstream.destroy();
    };
    open.add(cut);
    const { request, reply } = relays(cut);
    client.on("data", (chunk) => request(chunk, () => upstream.write(chunk)));
    upstream.on("data", (chunk) => reply(chunk, () => client.write(chunk)));
    for (const socket of [client, upstream]) socket.on("error", cut).on("close", cut);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `redis://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`,
    stop() {
      server.close();
      for (const cut of open) cut();
    },
  };
}
