// What can happen to a wait. Each life is given the wait's calls and its own seeded randomness, and leaves it to end.
import { setTimeout } from "node:timers/promises";

const MANAGERS = ["ana", "bo", "cy"];
const QUORUM = { on: MANAGERS, need: 2, unless: ["rejected"] };

/** Starts each call within `ms`, in no fixed order. */
const race = ({ below }, ms, ...calls) => Promise.all(calls.map((call) => setTimeout(below(ms)).then(() => call())));
const vote = (wait, { chance }, name) => (chance(0.5) ? wait.signal(name) : wait.signalById(name));
const votes = (wait, random, names) => names.map((name) => () => vote(wait, random, name));

export const LIVES = {
  async "on time"(wait, { pick }) {
    await wait.park({ conduct: pick(["plain", "plain", "fails once", "defers"]) });
    await wait.signal();
  },
  async early(wait) {
    await wait.signal();
    await wait.park({ timeoutMs: 50 });
  },
  async "signalled and parked twice"(wait) {
    await wait.park();
    await wait.signal();
    await Promise.all([wait.signal(), wait.parkAgain()]);
  },
  async "across its deadline"(wait, random) {
    await wait.park({ timeoutMs: 80 });
    await race(random, 160, wait.signal);
  },
  "never signalled": (wait, { pick }) => wait.park({ timeoutMs: 100, conduct: pick(["plain", "defers"]) }),

  async "a quorum, with a vote sent twice and one for another wait"(wait, random) {
    await wait.park({ ...QUORUM, conduct: random.pick(["plain", "defers"]) });
    await Promise.all([vote(wait, random, "ana"), wait.signalAnother("rejected")]);
    await vote(wait, random, "ana");
    await race(random, 5, ...votes(wait, random, ["bo", "cy"]));
  },
  async "a veto among the votes"(wait, random) {
    await wait.park(QUORUM);
    await race(random, 20, ...votes(wait, random, [...MANAGERS, "rejected"]));
  },
  async "a park among the votes and a veto"(wait, random) {
    const signals = ["ana", "bo", "rejected"].map((name) => () => wait.signal(name));
    await race(random, 20, () => wait.park(QUORUM), ...signals);
  },
  async "a veto before the payment"(wait, random) {
    const isEarly = random.chance(0.5);
    if (isEarly) await wait.signal("rejected");
    await wait.park({ unless: ["rejected"] });
    if (!isEarly) await vote(wait, random, "rejected");
    await wait.signal();
  },
  async "votes across the deadline"(wait, random) {
    await wait.park({ on: MANAGERS, need: random.pick(["any", 2, "all"]), timeoutMs: 100 });
    await race(random, 130, ...votes(wait, random, MANAGERS));
  },

  async cancelled(wait, random) {
    await wait.park({ conduct: "steered", ...(random.chance(0.5) && { timeoutMs: 20 }) });
    await race(random, 20, wait.cancel, wait.signal);
  },
  async interrupted(wait, { pick }) {
    await wait.park({ conduct: pick(["slow", "slow and deaf"]) });
    await wait.signal();
    await wait.untilClaimed();
    await wait.cancel(true);
  },
  async "given more time"(wait, random) {
    await wait.park({ timeoutMs: 100 });
    await race(random, 150, () => wait.reschedule(300), wait.signal);
  },
  async "given less time"(wait, random) {
    await wait.park(QUORUM);
    await race(random, 40, () => wait.reschedule(10), ...votes(wait, random, ["ana", "bo"]));
  },
  async "dead and retried"(wait) {
    await wait.park({ conduct: "fatal until retried" });
    await wait.signal();
    await wait.outcome();
    await wait.retry();
  },
  async erased(wait, random) {
    await wait.park({ conduct: random.pick(["steered", "slow", "slow and deaf"]) });
    const erase = () => wait.erase(random.pick(["id", "session", "address"]));
    if (random.chance(0.5)) await race(random, 20, erase, wait.signal);
    else
      await wait
        .signal()
        .then(random.pick([wait.untilClaimed, wait.outcome]))
        .then(erase);
    await wait.parkAgain();
  },
};

/** For a wait of format 1, by the state in which the old release left it. The other states need no call. */
export const FORMAT1_LIVES = {
  waiting: (wait, random) =>
    random.pick([
      () => wait.signal(),
      () => wait.signalById("paid"),
      () => race(random, 20, wait.cancel, wait.signal),
      () => race(random, 40, () => wait.reschedule(10), wait.signal),
      () => race(random, 20, () => wait.erase("session"), wait.signal),
    ])(),
  dead: (wait) => wait.retry(),
};
