// Random commands, on the store and on Redis: the replies, the errors and the stored data are the same.
import { readFileSync } from "node:fs";
import { createMemoryRedis } from "@adjudicate/runtime";
import { expect, test, vi } from "vitest";
import { seeded } from "../support/random.mjs";
import { scaled } from "../support/scale.mjs";
import { dump, pairs } from "./dump.mjs";
import { useOwnServer } from "./own-server.mjs";

const server = useOwnServer();

const TEXTS = ["", "a", "ab", "b", "é", "😀", "\0", "a b", "7", "07", "-1", "+1", "1.5", "-9223372036854775808"];
const SCORES = ["0", "1", "-1", "2.5", "1e3", "1893456000000", "9007199254740991", "inf", "-inf", "+inf"];

/** Each gives its command's arguments. Ranges by member need equal scores, which the set `lex` has. */
function generators({ pick, below, upTo, chance }, size) {
  const key = (usual) => (chance(0.9) ? usual : pick(["string", "hash", "scored", "absent"]));
  const text = () => (size > 0 ? `m${below(size)}` : pick(TEXTS));
  const some = (make) => [make(), ...upTo(size > 0 ? 12 : 2, make)].flat();
  const orJunk = (value) => (chance(0.03) ? pick(["junk", "nan", "1x"]) : value);
  const score = () => (size > 0 && chance(0.9) ? `${below(size / 4)}` : pick(SCORES));
  const rank = () => orJunk(`${below(2 * size + 12) - size - 6}`);
  const scoreBound = () => pick(["", "("]) + orJunk(score());
  const memberBound = () => orJunk(pick(["-", "+", `[${text()}`, `(${text()}`, `[${text()}`, `(${text()}`]));
  const option = (word) => (chance(0.2) ? word.toLowerCase() : word);
  const maybe = (word, ...values) => (chance(0.5) ? [option(word), ...values] : []);
  const limit = () => maybe("LIMIT", `${below(size / 8 + 4)}`, `${below(8) - 1}`);
  const seconds = () => pick(["9000", "9000", "0", "-1", "1.5", "9223372036854775807"]);
  const set = () => key(pick(["scored", "lex"]));
  const lex = () => pick(["lex", "lex", "lex", "hash", "none"]);
  return {
    GET: () => [key("string")],
    SET: () => [
      pick(["string", "absent"]),
      text(),
      ...maybe("NX"),
      ...maybe(pick(["EX", "PX"]), seconds().replace("9000", "9000000")),
    ],
    PTTL: () => ["none"],
    DEL: () => (size > 0 ? ["none"] : some(() => pick(["string", "absent", "none", key("none"), set()]))),
    INCR: () => [key("string")],
    DECR: () => [key("string")],
    EXPIRE: () => [size > 0 ? "string" : key("string"), seconds(), ...maybe("NX")],
    PUBLISH: () => [text(), text()],
    KEYS: () => ["*"],
    TYPE: () => [key("lex")],
    HGET: () => [key("hash"), text()],
    HMGET: () => [key("hash"), ...some(text)],
    HGETALL: () => [key("hash")],
    HSTRLEN: () => [key("hash"), text()],
    HSET: () => [key("hash"), ...some(() => [text(), text()])],
    HDEL: () => [key("hash"), ...some(text)],
    ZADD: () =>
      chance(0.5) ? ["lex", ...some(() => ["0", text()])] : [key("scored"), ...some(() => [orJunk(score()), text()])],
    ZREM: () => [set(), ...some(text)],
    ZCARD: () => [set()],
    ZSCORE: () => [set(), text()],
    ZMSCORE: () => [set(), ...some(text)],
    ZCOUNT: () => [set(), scoreBound(), scoreBound()],
    ZLEXCOUNT: () => [lex(), memberBound(), memberBound()],
    ZRANGE: () => [set(), rank(), rank(), ...maybe("WITHSCORES")],
    ZRANGEBYSCORE: () => [set(), scoreBound(), scoreBound(), ...maybe("WITHSCORES"), ...limit()],
    ZRANGEBYLEX: () => [lex(), memberBound(), memberBound(), ...limit()],
  };
}

const UNORDERED = {
  KEYS: (keys) => keys.sort(),
  HGETALL: (items) => pairs(items).sort(),
};

/** Sends the commands to both, and gives the store's replies. */
async function expectSameReplies(store, commands) {
  // A command with two faults may be refused for either, and then both need only refuse it.
  const reply = (redis, words) =>
    redis.sendCommand(words).then(UNORDERED[words[0]], ({ message }) => ({ error: message }));
  const [ours, theirs] = await Promise.all(
    [store, server.client].map((redis) => Promise.all(commands.map((words) => reply(redis, words)))),
  );
  for (const [at, words] of commands.entries()) {
    const hasTwoFaults = [ours, theirs].filter((replies) => replies[at]?.error?.startsWith("WRONGTYPE")).length === 1;
    if (hasTwoFaults) expect([ours[at]?.error, theirs[at]?.error], words.join(" ")).not.toContain(undefined);
    else if (JSON.stringify(ours[at]) !== JSON.stringify(theirs[at])) expect(ours[at], `${words}`).toEqual(theirs[at]);
  }
  expect(await dump(store)).toEqual(await dump(server.client));
}

function randomCommands(random, size, count) {
  const choices = Object.entries(generators(random, size));
  return Array.from({ length: count }, () => random.pick(choices)).map(([name, make]) => [name, ...make()]);
}

test("every command that the store knows is compared", () => {
  const source = readFileSync(new URL("../../src/store/commands.rs", import.meta.url), "utf8");
  const known = [...source.matchAll(/^ +\(b"(\w+)", /gm)].map(([, name]) => name);
  expect(known.sort()).toEqual([...Object.keys(generators(seeded(0), 0)), "TIME"].sort());
});

test("small values of every type agree", async () => {
  const [store, random] = [createMemoryRedis(), seeded(1)];
  for (let round = 0; round < scaled(40, 2000); round++) await expectSameReplies(store, randomCommands(random, 0, 500));
});

test("sorted sets of thousands agree as they grow, churn and empty", async () => {
  const [store, random, size] = [createMemoryRedis(), seeded(2), 4000];
  const members = Array.from({ length: size }, (_, at) => `m${at}`);
  const add = (member) => [
    ["ZADD", "lex", "0", member],
    ["ZADD", "scored", `${random.below(size / 4)}`, member],
  ];
  const remove = (member) => ["lex", "scored"].map((key) => ["ZREM", key, member]);
  // Removing runs of neighbours empties whole nodes of the store's tree.
  const sorted = members.toSorted();
  const phases = [
    members.flatMap(add),
    sorted.slice(0, 1000).flatMap(remove),
    sorted.slice(2000, 3000).flatMap(remove),
    sorted.toReversed().flatMap(add),
    sorted.toReversed().flatMap(remove),
  ];
  for (const phase of phases) await expectSameReplies(store, [...phase, ...randomCommands(random, size, 1000)]);
});

test("TIME is Date.now(), in Redis's shape", async () => {
  const now = vi.spyOn(Date, "now").mockReturnValue(1_893_456_000_042);
  const reply = createMemoryRedis().sendCommand(["TIME"]);
  now.mockRestore();
  expect(await reply).toEqual(["1893456000", "42000"]);
});
