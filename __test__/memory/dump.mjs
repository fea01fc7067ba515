// Replies and stored data, in a form that is the same on every server.

/** Servers order an object's keys differently, so a text that is a JSON object or array stands for its value. */
export function parsed(value) {
  if (Array.isArray(value)) return value.map(parsed);
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  try {
    return { json: JSON.parse(value, (_, member) => (typeof member === "string" ? parsed(member) : member)) };
  } catch {
    return value;
  }
}

export const pairs = (items) => Array.from({ length: items.length / 2 }, (_, at) => items.slice(2 * at, 2 * at + 2));

/** Everything in a server that speaks RESP2, or in the store, by key. */
export async function dump(redis) {
  const send = (...words) => redis.sendCommand(words);
  const readers = {
    string: async (key) => parsed(await send("GET", key)),
    hash: async (key) => new Map(pairs(await send("HGETALL", key)).map(([field, value]) => [field, parsed(value)])),
    zset: async (key) =>
      pairs(await send("ZRANGE", key, "0", "-1", "WITHSCORES")).map(([member, score]) => [parsed(member), score]),
  };
  const entries = (await send("KEYS", "*")).map(async (key) => [key, await readers[await send("TYPE", key)](key)]);
  return Object.fromEntries(await Promise.all(entries));
}
