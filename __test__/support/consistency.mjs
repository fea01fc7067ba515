// Reads a queue's keys as docs/waits-format.md describes them, and lists whatever a half-made change would leave.
// Every field and member must be required by a wait, a signal or a worker. Nothing may write while the keys are read.
import { NONE } from "./queue.mjs";

const SETS = ["index", "chores", "timedOut", "notices", ...Object.keys(NONE)];
const HEADER =
  "status version born listened parkedAt deadline missing attempt cause flags taken lease session key inboxes";
const OWN_FIELDS = ["format", "state", "channel"];

/** Each field's text by its name, and each member's score by "<set> <member>". */
async function readStored(redis, key) {
  const [records, ...sets] = await Promise.all([
    redis.hGetAll(key("records")),
    ...SETS.map((set) => redis.zRangeWithScores(key(set), 0, -1)),
  ]);
  const members = sets.flatMap((items, at) => items.map(({ value, score }) => [`${SETS[at]} ${value}`, score]));
  return new Map([...Object.entries(records), ...members]);
}

/** A slot, a remembered signal and a fan-out each end with a signal's stamp. */
function stampOf([seq, at, size, name]) {
  return name && { seq: Number(seq), at: Number(at), hasData: size !== "0", name };
}

function waitOf(id, text) {
  const [header, slots = ""] = text.split("\n");
  const words = header.split(" ");
  const slotOf = ([head, ...stamp]) => ({ role: head[0], address: head.slice(1), signal: stampOf(stamp) });
  return {
    ...Object.fromEntries(HEADER.split(" ").map((name, at) => [name, words[at] ?? ""])),
    id,
    hasHadApproval: words.length > 14,
    slots: slots
      .split("\t")
      .filter(Boolean)
      .map((slot) => slotOf(slot.split(" "))),
  };
}

function checkWait({ need, allow, assert, held, retained, seq }, wait) {
  const { id, status, deadline, cause, flags, lease, session, key, slots } = wait;
  const isClosed = status === "done" || status === "cancelled";
  allow(`w:${id}`);
  need(`${status === "ready" && cause === "t" ? "timedOut" : status} ${id}`);
  need(`index i${id}`);
  if (key) need(`index k${key}${id}`);
  if (flags.includes("r")) need(`index v${lease.split(":")[2]}${id}`);
  assert(wait.listened <= seq, `${id} has a number that the queue has not given out`);
  assert((status === "running") === (lease !== ""), `${id} is ${status}, with the lease "${lease}"`);
  assert(!isClosed || retained.has(id), `no chore will remove ${id}`);
  if (wait.hasHadApproval) allow(`notices ${id}`);
  for (const inbox of (status === "waiting" && wait.inboxes.match(/.{16}/g)) || [])
    need(`index p${inbox}${deadline}${id}`);
  if (flags.includes("e")) return assert(slots.length === 0 && !session, `${id} is erased, but not empty`);

  need(`b:${id}`);
  need(`index u${session}${isClosed ? "z" : deadline}${id}`);
  if (status === "done") allow(`r:${id}`);
  for (const { address, signal } of slots) {
    const mark = signal ? `${signal.name}:` : status === "waiting" ? `-${deadline}` : ".";
    need(`index c${address.slice(0, 16)}${mark}${id}`);
    if (signal) held.add(signal.name);
    if (signal?.hasData) need(`d:${signal.name}`);
  }
  const hasVeto = slots.some(({ role, signal }) => role === "u" && signal);
  const isRight = (cause === "v") === hasVeto && (cause === "s") === (wait.missing === "0" && !hasVeto);
  assert(isRight, `${id} has the cause "${cause}", with ${wait.missing} signals missing`);
  assert(status === "cancelled" || (status === "waiting") === !cause, `${id} is ${status}, with the cause "${cause}"`);
}

function checkSignals({ need, allow, assert, held, named, stored }) {
  const continued = new Set(named("chores s").map(([address]) => address.slice(8)));
  for (const [address, lines] of named("o:")) {
    allow(`o:${address}`);
    assert(continued.has(address), `no chore will finish the fan-out on ${address}`);
    for (const line of lines.trimEnd().split("\n")) {
      const { name, hasData } = stampOf(line.split(" ").slice(3));
      held.add(name);
      if (hasData) need(`d:${name}`);
    }
  }
  for (const [address, text] of named("a:")) {
    const { name, hasData } = stampOf(text.split(" ").slice(2));
    allow(`a:${address}`);
    if (hasData) need(`d:${name}`);
    // A signal goes with the last wait that holds it, or else when it expires.
    const chore = `chores e${address}${name}`;
    if (held.has(name)) assert(!stored.has(chore), `a chore will delete the signal ${name}, which a wait holds`);
    else need(chore);
  }
}

/** `redis` is a node-redis client. */
export async function inconsistencies(redis, { key }) {
  const stored = await readStored(redis, key);
  if (stored.size === 0) return [];
  // A chore may outlive its subject, since doing it then removes it.
  const stray = new Set(
    [...stored.keys()].filter((name) => !OWN_FIELDS.includes(name) && !/^chores [eltsx]/.test(name)),
  );
  const findings = [];
  const assert = (isTrue, finding) => isTrue || findings.push(finding);
  const allow = (name) => stray.delete(name);
  const need = (name) => (allow(name), assert(stored.has(name), `missing ${name}`));
  const named = (prefix) =>
    [...stored].filter(([name]) => name.startsWith(prefix)).map(([name, value]) => [name.slice(prefix.length), value]);
  const [seq, , , , , , upkeepAt, choresAt, fanOuts] = JSON.parse(stored.get("state") ?? "[]");
  const retained = new Set(named("chores x").flatMap(([ids]) => ids.match(/.{32}/g)));
  const audit = { need, allow, assert, named, stored, seq, retained, held: new Set() };

  assert(/^3( plain| sealed .*)?( encrypted)?$/.test(stored.get("format")), `wrong format: ${stored.get("format")}`);
  need("state");
  for (const [id, text] of named("w:")) checkWait(audit, waitOf(id, text));
  checkSignals(audit);
  const unfinished = named("o:").flatMap(([, lines]) => lines.match(/\n/g)).length;
  assert(unfinished === fanOuts, `the queue counts ${fanOuts} fan-outs, and has ${unfinished}`);
  for (const kind of ["t", "l"]) {
    for (const [name] of named(`${kind}:`)) if (need(`chores ${kind}${name}`)) allow(`${kind}:${name}`);
  }
  for (const [set, at] of Object.entries({ waiting: upkeepAt, running: upkeepAt, chores: choresAt })) {
    for (const [member, due] of named(`${set} `)) assert(due >= at, `upkeep comes too late for ${set} ${member}`);
  }
  return [...findings, ...[...stray].map((name) => `stray ${name}`)];
}

/** All that a queue holds besides its own fields. Once every retention has passed, that is nothing. */
export async function leftovers(redis, { key }) {
  return [...(await readStored(redis, key)).keys()].filter((name) => !OWN_FIELDS.includes(name));
}
