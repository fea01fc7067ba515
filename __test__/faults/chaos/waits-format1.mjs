// Stands for a process of the first release: it writes waits in format 1, until it finds the queue upgraded.
import { setTimeout } from "node:timers/promises";
import { insist } from "./insist.mjs";
import { connect, note, settings } from "./member.mjs";
import { FORMAT1_STEP, NEVER_MS, digest, format1Wait } from "./waits-intents.mjs";

const BATCH = 50;
const KEYS = ["records", "index", "waiting", "running", "dead"].map((suffix) => `waits:{default}:${suffix}`);
// A batch that is sent again must not undo what has happened to its waits since.
const WRITE = `
  if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then return 1 end
  redis.call('HSETNX', KEYS[1], 'format', '1 plain')
  if redis.call('HGET', KEYS[1], 'format') ~= '1 plain' then return 0 end
  for _, command in ipairs(cjson.decode(ARGV[2])) do redis.call(unpack(command)) end
  return 1`;

function stored(number, now) {
  const { state, envelope, names, id } = format1Wait(number, settings.count);
  const [status, timeoutMs] = [state === "overdue" ? "waiting" : state, state === "waiting" ? NEVER_MS : 0];
  const [session, address, deadline] = [digest(envelope.actor.sessionId), digest(names), now + timeoutMs];
  // A running or dead one has timed out, and had one attempt. The running one's worker has gone with the old release.
  const [attempt, cause] = status === "waiting" ? [0, "-"] : [1, "timeout"];
  const lease = status === "running" ? "old-1" : "-";
  const fields = [status, session, address, 1, deadline, now, 1, attempt, cause, lease, 0, "-"];
  const place = `${deadline}`.padStart(14, "0") + id;
  const entries = [`i${id}`, `s${session}${place}`, `a${address}0000000001${place}`];
  const record = `${fields.join(" ")} ${JSON.stringify(names)}`;
  return {
    commands: [
      ["HSET", KEYS[0], `s:${id}`, record, `b:${id}`, JSON.stringify({ envelope })],
      ["ZADD", KEYS[1], ...entries.flatMap((entry) => ["0", entry])],
      ["ZADD", `waits:{default}:${status}`, `${deadline}`, id],
    ],
    entry: { op: "park", number, format1: status, on: ["paid"], timeoutMs, began: now, ended: now, answer: { id } },
  };
}

const redis = await connect();
for (let next = 0; ;) {
  const [first, now, isSated] = [next, Date.now(), next >= settings.count];
  const batch = Array.from({ length: isSated ? 1 : BATCH }, (_, at) => stored(first + at * FORMAT1_STEP, now));
  const args = [`s:${batch[0].entry.answer.id}`, JSON.stringify(batch.flatMap(({ commands }) => commands))];
  const { answer } = await insist(() => redis.eval(WRITE, { keys: KEYS, arguments: args }));
  if (answer === 0) process.exit();
  for (const { entry } of batch) note(entry);
  next += batch.length * FORMAT1_STEP;
  if (isSated) await setTimeout(50);
  else if (next >= settings.count) process.send("enough");
}
