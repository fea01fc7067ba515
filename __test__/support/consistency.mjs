// Reads a queue's keys as docs/waits-format.md describes them, and lists whatever a half-made change would leave.
import { NONE } from "./queue.mjs";

export async function inconsistencies(redis, { key }) {
  const records = new Map(Object.entries(await redis.hGetAll(key("records"))));
  const members = new Set();
  for (const set of ["index", "chores", ...Object.keys(NONE)]) {
    for (const member of await redis.zRange(key(set), 0, -1)) members.add(`${set} ${member}`);
  }
  const [missing, known] = [[], new Set(["format"])];
  const requireMember = (member) => members.delete(member) || missing.push(member);
  const requireRecord = (field) => (records.has(field) ? known.add(field) : missing.push(field));
  const roundOf = (address, number) => address + number.padStart(10, "0");
  const allowRound = (round) => (known.add(`g:${round}`).add(`d:${round}`), members.delete(`chores o${round}`));

  for (const [field, value] of records) {
    const [kind, name] = field.split(":");
    if (kind === "s") {
      const [status, session, address, number, deadline, , , , cause] = value.split(" ");
      const [round, time] = [roundOf(address, number), deadline.padStart(14, "0")];
      const place = status === "done" || status === "cancelled" ? "z" : time;
      [`${status} `, "index i", `index a${round}${time}`, `index s${session}${place}`].map((lead) =>
        requireMember(lead + name),
      );
      [`b:${name}`, ...(cause === "signal" ? [`g:${round}`, `d:${round}`] : [])].forEach(requireRecord);
      known.add(field).add(`r:${name}`).add(`e:${name}`);
      allowRound(round);
    } else if (kind === "a") {
      const round = roundOf(name, value.split(" ")[0]);
      requireMember(`chores f${name}`);
      [field, `g:${round}`, `d:${round}`].forEach(requireRecord);
      allowRound(round);
    }
  }
  const stray = [...members, ...[...records.keys()].filter((field) => !known.has(field))];
  return [...missing.map((it) => `missing ${it}`), ...stray.map((it) => `stray ${it}`)];
}
