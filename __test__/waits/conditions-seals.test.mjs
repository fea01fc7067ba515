// Someone who can write to Redis, but has no seal key, changes a quorum.
import { expect, test } from "vitest";
import { envelopeFor, sha256 } from "../support/envelopes.mjs";
import { ANA, BO, CY, HOUR, QUORUM, REJECTED, voteOf } from "../support/queue.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

const sealKeys = ["k".repeat(32)];
const PAST = { past: true, earlier: true };
const TAMPERED = { status: "dead", error: "park_blob_tampered" };

function addressOf({ signal, correlationId }) {
  const name = JSON.stringify([signal, correlationId]);
  return { name, digest: sha256(name).slice(0, 32) };
}

/** Every client can send a script. The in-memory store runs only the package's, but takes commands. */
function send({ redis, key }, command, suffix, ...args) {
  if (redis.sendCommand && !redis.connect) return redis.sendCommand([command, key(suffix), ...args]);
  const script = `return redis.call('${command}', KEYS[1], unpack(ARGV))`;
  return redis.eval(script, { keys: [key(suffix)], arguments: args });
}

const fieldOf = async (q, field) => (await send(q, "HMGET", "records", field))[0];
const recordOf = async (q, id) => JSON.parse(await fieldOf(q, `s:${id}`));

/** Changes a wait's record, and makes the wait look as if votes had decided it. */
async function forge(q, id, change) {
  const record = { ...(await recordOf(q, id)), status: "ready", cause: "signal" };
  change(record, record.addresses);
  await send(q, "HSET", "records", `s:${id}`, JSON.stringify(record));
  await send(q, "ZREM", "waiting", id);
  await send(q, "ZADD", "ready", "0", id);
}

const signalIn = ({ round, seq, at, by, seal }) => ({ round, seq, at, by, seal });
const unhear = (address) => ["seq", "at", "by", "seal"].forEach((field) => delete address[field]);

/** Each has the signals that were truly sent, and the change. The addresses are Ana's, Bo's, Cy's and the veto. */
const FORGERIES = [
  ["one vote called a decision", [ANA], () => {}],
  ["a vote copied to another address", [ANA], (_, [ana, bo]) => Object.assign(bo, signalIn(ana), { seq: 9 })],
  ["a vote copied with its address", [ANA], (_, list) => (list[1] = { ...list[0], seq: 9 })],
  ["a vote listed twice", [ANA], (_, list) => list.push({ ...list[0], seq: 9 })],
  ["a vote repeated as one of an earlier cycle", [ANA, BO], (_, list) => list.push({ ...list[0], seq: 0, ...PAST })],
  ["a vote moved to another address", [ANA, BO], (_, [, bo, cy]) => (Object.assign(cy, signalIn(bo)), unhear(bo))],
  ["an invented vote", [ANA], (_, [, bo]) => Object.assign(bo, { seq: 9, at: 1 })],
  [
    "an invented vote that claims to be erased",
    [ANA],
    (_, [, bo]) => Object.assign(bo, { seq: 9, at: 1, erased: true }),
  ],
  ["a lowered need", [ANA], (record) => (record.need = 1)],
  ["a removed need", [ANA], (record) => delete record.need],
  ["a removed unless", [ANA, BO], (_, list) => list.pop()],
  ["an unless put in an earlier cycle", [ANA, BO], (_, list) => (list[3].past = true)],
  ["a removed approver", [ANA, BO], (_, list) => list.splice(2, 1)],
  ["a veto turned into a vote", [ANA, REJECTED], (record, list) => (delete record.vetoed, delete list[3].veto)],
  ["a veto called a go-ahead", [ANA, REJECTED], (record) => delete record.vetoed],
  ["a veto called a timeout", [REJECTED], (record) => (delete record.vetoed, (record.cause = "timeout"))],
  ["a quorum called a veto", [ANA, BO], (record) => (record.vetoed = true)],
  ["a changed by", [ANA, BO], (_, [ana]) => (ana.by = '"the director"')],
  ["a removed by", [ANA, BO], (_, [ana]) => delete ana.by],
  [
    "an invented signal of an earlier cycle",
    [ANA, BO],
    (_, list) => list.push({ ...addressOf(voteOf("director")), round: 1, seq: 0, at: 1, ...PAST }),
  ],
  [
    "an invented signal of an earlier cycle that claims to be an erased veto",
    [ANA, BO],
    (_, list) => {
      const signal = { round: 1, seq: 0, at: 1, ...PAST, veto: true, erased: true };
      list.push({ ...addressOf(voteOf("director")), ...signal });
    },
  ],
];

describeSetups(({ open }) => {
  async function voted(signals) {
    const q = open({ sealKeys });
    const { id } = await q.park(QUORUM);
    for (const address of signals) await q.signal({ ...address, by: address.correlationId });
    return { ...q, id };
  }

  async function expectUnseen(q, id) {
    const vetoed = [];
    expect([await q.drain(undefined, { onVeto: (wait) => void vetoed.push(wait) }), vetoed]).toEqual([[], []]);
    expect(await q.waits.get(id)).toMatchObject(TAMPERED);
  }

  test("a true quorum that is stored again unchanged still runs", async () => {
    const q = await voted([ANA, BO]);
    await forge(q, q.id, (_, [ana]) => expect(ana).toMatchObject(addressOf(ANA)));
    expect(await q.drain()).toMatchObject([{ id: q.id }]);
  });

  test.each(FORGERIES)("%s reaches no handler", async (_, signals, change) => {
    const q = await voted(signals);
    await forge(q, q.id, change);
    await expectUnseen(q, q.id);
  });

  test.each([
    ["as it is", {}],
    ["as if it had been for every wait", { round: 1 }],
  ])("a signal for one wait, moved to another %s, reaches no handler", async (_, disguise) => {
    const q = await voted([ANA]);
    const { id: small } = await q.park({ ...QUORUM, need: 3, envelope: envelopeFor({ nonce: "small" }) });
    await q.signal({ ...BO, waitId: small });
    const stolen = (await recordOf(q, small)).addresses[1];
    await forge(q, q.id, (_, [, bo]) => Object.assign(bo, signalIn(stolen), disguise));
    await expectUnseen(q, q.id);
  });

  test("a remembered vote, copied to another address, reaches no handler", async () => {
    const q = open({ sealKeys });
    await q.signal(ANA);
    const [from, to] = [ANA, CY].map((address) => `a:${addressOf(address).digest}`);
    await send(q, "HSET", "records", to, await fieldOf(q, from));
    const { id, status } = await q.park(QUORUM);
    expect(status).toBe("ready");
    await expectUnseen(q, id);
  });

  test("another wait's vote, put among the signals of an earlier cycle, reaches no handler", async () => {
    const q = await voted([ANA, BO]);
    const director = voteOf("director");
    const { id: another } = await q.park({
      on: [director, CY],
      need: "all",
      envelope: envelopeFor({ nonce: "another" }),
    });
    await q.signal(director);
    const [stolen] = (await recordOf(q, another)).addresses;
    await forge(q, q.id, (_, list) => list.push({ ...stolen, ...PAST }));
    await expectUnseen(q, q.id);
  });

  test.each([
    ["with a changed by", (_, [, ana]) => (ana.by = '"the director"')],
    ["that is listed twice", (_, list) => list.push(list[1])],
    ["that is copied under another number", (_, list) => list.push({ ...list[1], seq: 0 })],
  ])("a signal of an earlier cycle %s reaches no handler", async (_, change) => {
    const q = await voted([ANA, BO]);
    await q.drain((_, { defer }) => defer({ ...CY, timeoutMs: HOUR }));
    await q.signal(CY);
    await forge(q, q.id, change);
    await expectUnseen(q, q.id);
  });

  test("an erased veto, which has no seal, still stops a wait, and stays among its signals after an appeal", async () => {
    const q = await voted([REJECTED]);
    await q.waits.erase({ id: q.id });
    const { id } = await q.park({ ...QUORUM, envelope: envelopeFor({ nonce: "later" }) });
    expect(await q.drain(undefined, { onVeto: (_, { defer }) => defer({ ...CY, timeoutMs: HOUR }) })).toEqual([]);
    await q.signal(CY);
    const seen = await q.drain(({ cycle }, { defer }) => cycle === 2 && defer({ ...CY, timeoutMs: HOUR }));
    expect(seen).toMatchObject([2, 3].map((cycle) => ({ id, cycle, signals: [REJECTED, CY] })));
  });
});
