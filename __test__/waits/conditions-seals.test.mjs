// Someone who can write to Redis, but has no seal key, changes a quorum.
import { expect, test } from "vitest";
import { envelopeFor, sha256 } from "../support/envelopes.mjs";
import { ANA, BO, CY, HOUR, QUORUM, REJECTED, voteOf } from "../support/queue.mjs";
import { describeSetups } from "../support/waits-setups.mjs";

const sealKeys = ["k".repeat(32)];
const TAMPERED = { status: "dead", error: "park_blob_tampered" };

const digest = (value, digits) => sha256(JSON.stringify(value)).slice(0, digits);
const addressOf = ({ signal, correlationId }) => ({
  address: [signal, correlationId],
  digest: digest(correlationId, 8) + digest([signal, correlationId], 32),
});

/** Every client can send a script. The in-memory store runs only the package's, but takes commands. */
function send({ redis, key }, command, suffix, ...args) {
  if (redis.sendCommand && !redis.connect) return redis.sendCommand([command, key(suffix), ...args]);
  const script = `return redis.call('${command}', KEYS[1], unpack(ARGV))`;
  return redis.eval(script, { keys: [key(suffix)], arguments: args });
}

const fieldOf = async (q, field) => (await send(q, "HMGET", "records", field))[0];

/** A stored wait, in the parts that docs/waits-format.md names. */
async function storedWait(q, id) {
  const [header, slots, log, json] = (await fieldOf(q, `w:${id}`)).split("\n");
  const record = JSON.parse(json);
  const slotOf = (text, at) => {
    const [, role, digest, seq, time, name, note] = /^(\w)(\w+)(?: (\d+) (\d+) 0 (\w+) (.*))?$/.exec(text);
    return { role, digest, address: record.on[at], signal: seq && { seq, at: time, name, ...JSON.parse(note) } };
  };
  return { header: header.split(" "), slots: slots.split("\t").slice(0, -1).map(slotOf), log, record };
}

const stampOf = ({ seq, at, name, ...note }) => ` ${seq} ${at} 0 ${name} ${JSON.stringify(note)}`;

/** Changes a wait, and makes it look decided: by what did decide it, or else by votes. */
async function forge(q, id, change) {
  const { header, slots, log, record } = await storedWait(q, id);
  const wait = { cause: header[8] || "s", record };
  change(wait, slots);
  const lines = [
    header.with(0, "ready").with(6, "0").with(8, wait.cause).join(" "),
    slots.map(({ role, digest, signal }) => `${role}${digest}${signal ? stampOf(signal) : ""}\t`).join(""),
    log,
    JSON.stringify({ ...record, on: slots.map(({ address }) => address) }),
  ];
  await send(q, "HSET", "records", `w:${id}`, lines.join("\n"));
  await send(q, "ZREM", "waiting", id);
  await send(q, "ZADD", wait.cause === "t" ? "timedOut" : "ready", "0", id);
}

const INVENTED = { seq: 99, at: 1, name: 99 };
const copyOf = (slot, changes) => ({ ...slot, signal: { ...slot.signal, ...INVENTED }, ...changes });
const DIRECTOR = addressOf(voteOf("director"));

/** Each has the signals that were truly sent, and the change. The addresses are Ana's, Bo's, Cy's and the veto. */
const FORGERIES = [
  ["one vote called a decision", [ANA], () => {}],
  ["a vote copied to another address", [ANA], (_, [ana, bo]) => (bo.signal = copyOf(ana).signal)],
  ["a vote copied with its address", [ANA], (_, list) => (list[1] = copyOf(list[0]))],
  ["a vote listed twice", [ANA], (_, list) => list.push(copyOf(list[0]))],
  ["a vote repeated as one of an earlier cycle", [ANA, BO], (_, list) => list.push(copyOf(list[0], { role: "O" }))],
  ["a vote moved to another address", [ANA, BO], (_, [, bo, cy]) => ([cy.signal, bo.signal] = [bo.signal])],
  ["an invented vote", [ANA], (_, [, bo]) => (bo.signal = INVENTED)],
  ["an invented vote that claims to be erased", [ANA], (_, [, bo]) => (bo.signal = { ...INVENTED, erased: true })],
  ["a lowered need", [ANA], ({ record }) => (record.need = 1)],
  ["a removed need", [ANA], ({ record }) => delete record.need],
  ["a removed unless", [ANA, BO], (_, list) => list.pop()],
  ["an unless put in an earlier cycle", [ANA, BO], (_, list) => (list[3].role = "U")],
  ["a removed approver", [ANA, BO], (_, list) => list.splice(2, 1)],
  ["a veto turned into a vote", [ANA, REJECTED], (wait, list) => ((wait.cause = "s"), (list[3].role = "o"))],
  ["a veto called a go-ahead", [ANA, REJECTED], (wait) => (wait.cause = "s")],
  ["a veto called a timeout", [REJECTED], (wait) => (wait.cause = "t")],
  ["a quorum called a veto", [ANA, BO], (wait) => (wait.cause = "v")],
  ["a changed by", [ANA, BO], (_, [ana]) => (ana.signal.by = "the director")],
  ["a removed by", [ANA, BO], (_, [ana]) => delete ana.signal.by],
  ["an invented signal of an earlier cycle", [ANA, BO], (_, list) => list.push(copyOf(DIRECTOR, { role: "O" }))],
  [
    "an invented signal of an earlier cycle that claims to be an erased veto",
    [ANA, BO],
    (_, list) => list.push({ ...DIRECTOR, role: "U", signal: { ...INVENTED, erased: true } }),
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
    ["as if it had been for every wait", { direct: false }],
  ])("a signal for one wait, moved to another %s, reaches no handler", async (_, disguise) => {
    const q = await voted([ANA]);
    const { id: small } = await q.park({ ...QUORUM, need: 3, envelope: envelopeFor({ nonce: "small" }) });
    await q.signal({ ...BO, waitId: small });
    const stolen = (await storedWait(q, small)).slots[1];
    await forge(q, q.id, (_, [, bo]) => (bo.signal = { ...stolen.signal, ...disguise }));
    await expectUnseen(q, q.id);
  });

  test("a remembered vote, copied to another address, reaches no handler", async () => {
    const q = open({ sealKeys });
    await q.signal(ANA);
    const [from, to] = [ANA, CY].map((address) => `a:${addressOf(address).digest.slice(8)}`);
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
    const [stolen] = (await storedWait(q, another)).slots;
    await forge(q, q.id, (_, list) => list.push({ ...stolen, role: "O" }));
    await expectUnseen(q, q.id);
  });

  test.each([
    ["with a changed by", (_, [, ana]) => (ana.signal.by = "the director")],
    ["that is listed twice", (_, list) => list.push(list[1])],
    ["that is copied under another number", (_, list) => list.push(copyOf(list[1]))],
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
