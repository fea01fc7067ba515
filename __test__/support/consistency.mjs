// Reads a queue's keys as docs/waits-format.md describes them, and lists whatever a half-made change would leave.
// Every field and member must be required by a wait, a signal or a worker. Nothing may write while the keys are read.
import { NONE } from "./queue.mjs";

const SETS = ["index", "chores", ...Object.keys(NONE)];
const HISTORY_KEPT = 99;

const sortable = (ms) => `${ms}`.padStart(14, "0");
const roundName = (digest, round) => digest + `${round}`.padStart(10, "0");
const counts = (address) => address.seq && !address.earlier && !address.past;

/** What is stored, and how much of it has been accounted for. */
class Audit {
  findings = [];
  /** By a round's name, the waits in it. */
  rounds = new Map();

  static async read(redis, key) {
    const [records, ...sets] = await Promise.all([
      redis.hGetAll(key("records")),
      ...SETS.map((set) => redis.zRangeWithScores(key(set), 0, -1)),
    ]);
    const members = sets.flatMap((items, at) => items.map(({ value, score }) => [`${SETS[at]} ${value}`, score]));
    return new Audit(new Map([...Object.entries(records), ...members]));
  }

  /** `stored` has each field's text by its name, and each member's score by "<set> <member>". */
  constructor(stored) {
    this.stored = stored;
    this.stray = new Set(stored.keys());
  }

  allow(name) {
    this.stray.delete(name);
    return this.stored.get(name);
  }

  require(name, isRight = () => true) {
    const value = this.allow(name);
    if (value === undefined) this.findings.push(`missing ${name}`);
    else if (!isRight(value)) this.findings.push(`wrong ${name}: ${value}`);
  }

  assert(isTrue, finding) {
    if (!isTrue) this.findings.push(finding);
  }

  record(field) {
    try {
      return this.stored.has(field) ? JSON.parse(this.stored.get(field)) : undefined;
    } catch {
      return void this.findings.push(`unreadable ${field}`);
    }
  }

  /** The rest of each name that starts with `prefix`. */
  named(prefix) {
    return [...this.stored.keys()].filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  }
}

function checkAddress(audit, id, wait, address) {
  const { digest, round, seq, size, past, deadline = wait.deadline } = address;
  const [name, place] = [roundName(digest, round), sortable(deadline) + id];
  if (round > 0 || !past) audit.require(`index a${name}${place}`);
  audit.assert(seq || !past, `${id} keeps an unheard address of an earlier cycle`);
  if (round === 0) {
    if (size) audit.require(`d:${roundName(id, seq)}`);
    return audit.assert(seq || wait.status !== "waiting", `${id} is waiting, and deaf to ${digest}`);
  }
  if (!audit.rounds.has(name)) audit.rounds.set(name, []);
  audit.rounds.get(name).push({ id, deadline, place, seq });

  const latest = audit.record(`a:${digest}`);
  audit.assert(round <= (latest?.round ?? 0) + 1, `${id} is in ${name}, which is not open yet`);
  if (!seq) return audit.assert(wait.status === "waiting", `${id} is ${wait.status}, and listens on ${digest}`);
  const signal = round === latest?.round ? latest : audit.record(`g:${name}`);
  audit.assert(signal?.seq === seq && signal.size === size, `${id} heard a signal that ${name} does not have`);
}

function checkDecision(audit, id, { status, cause, vetoed, need = 1 }, addresses) {
  const heard = addresses.filter(counts);
  const hasVeto = heard.some(({ veto }) => veto);
  const isRight =
    hasVeto === Boolean(vetoed) &&
    (cause === "signal" ? (hasVeto ? heard.length <= need : heard.length === need) : heard.length < need && !hasVeto) &&
    (status === "cancelled" || (status === "waiting") === !cause);
  audit.assert(isRight, `${id} is ${status} with the cause ${cause}, on ${heard.length} of ${need} signals`);
}

function checkWait(audit, id, queue) {
  const wait = audit.record(`s:${id}`);
  if (!wait) return;
  const { status, deadline, endedAt, removeAt, logged = 0 } = wait;
  // Lua writes an empty list as `{}`.
  const addresses = Object.values(wait.addresses);
  const isClosed = status === "done" || status === "cancelled";
  // A wait that was rescheduled into the past is due from then.
  const dueTimes = [deadline, Math.max(deadline, wait.listenedAt ?? 0)];
  const scores = isClosed || status === "dead" ? [-endedAt] : status === "waiting" ? dueTimes : undefined;
  audit.allow(`s:${id}`);
  audit.require(`${status} ${id}`, (score) => scores?.includes(score) ?? true);
  audit.require(`index i${id}`);
  audit.assert(!(wait.seq > queue.seq), `${id} has a number that the queue has not given out`);
  audit.assert((status === "running") === "lease" in wait, `${id} is ${status}, with the lease ${wait.lease}`);
  if (wait.renewed) audit.require(`index r${sortable(wait.startedAt)}${id}`);
  if (isClosed) audit.require(`chores r${status}:${endedAt}:${removeAt}`);
  if (logged > 0) audit.require(`h:${id}1`);
  for (let number = Math.max(2, logged - HISTORY_KEPT + 1); number <= logged; number++)
    audit.require(`h:${id}${number}`);

  if (wait.erased) return audit.assert(addresses.length === 0 && !wait.session, `${id} is erased, but not empty`);
  audit.require(`b:${id}`);
  audit.require(`index s${wait.session}${isClosed ? "z" : sortable(deadline)}${id}`);
  audit.allow(`e:${id}`);
  if (status === "done") audit.allow(`r:${id}`);
  for (const address of addresses) checkAddress(audit, id, wait, address);
  checkDecision(audit, id, wait, addresses);
}

/** Gives whether a wait needs the signal. Each wait that has yet to hear it must be ahead of a fan-out's cursor. */
function checkSignal(audit, digest, { round, at, size, cursor }) {
  const name = roundName(digest, round);
  const reached = (audit.rounds.get(name) ?? []).filter(({ deadline }) => deadline > at);
  if (size) audit.require(`d:${name}`);
  if (cursor) audit.require(`chores o${name}`);
  for (const { id, seq, place } of reached)
    audit.assert(seq || place > cursor, `no fan-out of ${name} will reach ${id}`);
  return reached.length > 0;
}

function checkSignals(audit) {
  const inUse = new Set([...audit.rounds.keys()].map((name) => name.slice(0, -10)));
  for (const digest of audit.named("a:")) {
    const latest = audit.record(`a:${digest}`);
    if (latest?.seq || inUse.has(digest)) audit.allow(`a:${digest}`);
    if (!latest?.seq) continue;
    // A signal that no wait needs is only remembered, so a chore must come to forget it.
    if (checkSignal(audit, digest, latest)) audit.allow(`chores f${digest}`);
    else audit.require(`chores f${digest}`, (due) => due <= latest.expiry);
  }
  for (const name of audit.named("g:")) {
    const signal = audit.record(`g:${name}`);
    if (signal && checkSignal(audit, name.slice(0, -10), signal)) audit.allow(`g:${name}`);
  }
}

function checkChores(audit, queue) {
  for (const kind of ["t", "l"]) {
    for (const name of audit.named(`${kind}:`)) {
      if (!audit.stored.has(`s:${name}`)) audit.allow(`${kind}:${name}`);
      audit.require(`chores ${kind}${name}`);
    }
  }
  // A removal that used up its script comes back at once, even if it had reached its last wait.
  for (const rest of audit.named("chores r")) {
    if (audit.stored.get(`chores r${rest}`) <= queue.clock) audit.allow(`chores r${rest}`);
  }
  for (const set of ["waiting ", "running ", "chores "]) {
    for (const member of audit.named(set)) {
      audit.assert(
        audit.stored.get(set + member) >= (queue.upkeepAt ?? 0),
        `upkeep comes too late for ${set}${member}`,
      );
    }
  }
}

/** `redis` is a node-redis client, and the queue holds only records of format 2. */
export async function inconsistencies(redis, { key }) {
  const audit = await Audit.read(redis, key);
  if (audit.stored.size === 0) return [];
  audit.require("format", (format) => /^2( plain| sealed)?$/.test(format));
  audit.require("queue");
  const queue = audit.record("queue") ?? {};
  for (const id of audit.named("s:")) checkWait(audit, id, queue);
  checkSignals(audit);
  checkChores(audit, queue);
  return [...audit.findings, ...[...audit.stray].map((name) => `stray ${name}`)];
}

/** All that a queue holds besides its format and its own record. Once every retention has passed, that is nothing. */
export async function leftovers(redis, { key }) {
  const { stored } = await Audit.read(redis, key);
  return [...stored.keys()].filter((name) => name !== "format" && name !== "queue");
}
