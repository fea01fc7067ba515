// Valkey GLIDE's clients, from URLs.
import { GlideClient, GlideClusterClient, Logger } from "@valkey/valkey-glide";

Logger.init("off");

async function connect(Client, urls, options) {
  const addresses = urls.map((url) => new URL(url)).map(({ hostname, port }) => ({ host: hostname, port: +port }));
  // GLIDE's own timeouts are too short for a machine that is busy with other tests.
  const timeouts = { requestTimeout: 30_000, advancedConfiguration: { connectionTimeout: 30_000 } };
  const client = await Client.createClient({ addresses, ...timeouts, ...options });
  return { client, close: () => client.close() };
}

export const connectGlide = (url, options) => connect(GlideClient, [url], options);
export const connectGlideCluster = (urls) => connect(GlideClusterClient, urls);
