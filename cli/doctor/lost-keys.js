// Checks that a queue's keys agree with one another, which they do not once Redis has evicted one.
"use strict";

const { note, ok, risky } = require("./verdicts.js");

const KEYS = ["records", "index", "chores", "done", "cancelled", "dead", "waiting", "ready", "timedOut", "running"];

/** Gives the format, how many waits the sets and the index have, and how many signs of other lost keys there are. */
const SURVEY = `
local listed, closed, unread = 0, 0, 0
for at = 4, #KEYS do
  local count = redis.call('ZCARD', KEYS[at])
  listed, closed = listed + count, closed + (at <= 5 and count or 0)
  for _, rank in ipairs({ 0, math.floor(count / 2), -1 }) do
    local id = redis.call('ZRANGE', KEYS[at], rank, rank)[1]
    if id and redis.call('HSTRLEN', KEYS[1], 'w:' .. id) == 0 then unread = unread + 1 end
  end
end
local lacks_chores = closed > 0 and redis.call('ZCARD', KEYS[3]) == 0
local format = redis.call('HGET', KEYS[1], 'format') or ''
return { format, tostring(listed), tostring(redis.call('ZLEXCOUNT', KEYS[2], '[i', '(j')), tostring(unread), tostring(lacks_chores) }`;

/** @param {import("../main.js").Invocation} invocation */
exports.keys = async function keys({ connection: { redis }, options: { rk }, waits }) {
  const options = { keys: KEYS.map((name) => rk(`waits:{${waits.name}}:${name}`)), arguments: [] };
  const [format, listed, indexed, unread, lacksChores] = /** @type {string[]} */ (await redis.eval(SURVEY, options));
  if (/^(1|2|3-)/.test(format)) return note("not checked, since the queue has not been upgraded");
  const lost = [
    unread !== "0" && "its records",
    Number(indexed) < Number(listed) && "its index",
    Number(indexed) > Number(listed) && "the set of a status",
    lacksChores === "true" && "its chores",
  ].filter(Boolean);
  if (lost.length === 0) return ok("complete");
  return risky(
    `the queue has lost ${lost.join(" and ")}`,
    "Waits may look fine, and never hear their signal, time out or be removed.",
    "Set maxmemory-policy noeviction, and restore a backup. Without one, save what list --json gives, with and without " +
      "each --status. Then park the open waits again in a queue with a new name, and have their signals sent again.",
  );
};
