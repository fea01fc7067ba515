// All that Redis holds of a queue, but for its receipts, as plain objects by the last part of each key.
const SETS = ["index", "chores", "waiting", "ready", "timedOut", "running", "done", "dead", "cancelled"];

const sorted = (entries) => Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));

/** Leaves out the keys that do not exist. */
export async function dump(client, name) {
  const read = async (suffix) => {
    const key = `waits:{${name}}:${suffix}`;
    if (suffix === "records") return Object.entries(await client.hGetAll(key));
    return (await client.zRangeWithScores(key, 0, -1)).map(({ value, score }) => [value, score]);
  };
  const keys = await Promise.all(["records", ...SETS].map(async (suffix) => [suffix, await read(suffix)]));
  return Object.fromEntries(keys.filter(([, it]) => it.length > 0).map(([suffix, it]) => [suffix, sorted(it)]));
}

/** Replaces the queue with what `dump` gave. */
export async function restore(client, name, { records, ...sets }) {
  const key = (suffix) => `waits:{${name}}:${suffix}`;
  const scored = (members) => Object.entries(members).map(([value, score]) => ({ value, score }));
  await Promise.all([
    client.del(["records", ...SETS].map(key)),
    client.hSet(key("records"), records),
    ...Object.entries(sets).map(([suffix, members]) => client.zAdd(key(suffix), scored(members))),
  ]);
}
