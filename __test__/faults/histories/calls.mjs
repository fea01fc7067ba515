// Random calls that change a queue. Each is sent at once, and gives a function that makes the same call of the model
// and compares the answers. So several can be sent in one turn, and share a script.
import { expect } from "vitest";
import { MANY } from "./choices.mjs";
import { includes } from "./model.mjs";

export function calls({ waits, model, random: { pick, chance }, choose, someId, cuts, met }) {
  /** The call has the same name and arguments in the model. */
  async function mirror(name, ...args) {
    const answer = await waits[name](...args);
    return () => expect(answer, `${name} ${JSON.stringify(args)}`).toEqual(model[name](...args));
  }

  /** Its comparison has a second part, for when the model has had all the calls of the turn. */
  async function signal(args) {
    const [cutsBefore, answer] = [cuts(), await waits.signal(args)];
    return () => {
      const expected = model.signal(args);
      // A wait may still know of a signal that it has heard, and no longer lists.
      const mayKnow = expected.released === 0 && includes(model.find(args.waitId)?.dropped ?? [], args);
      const [released, duplicate] = [expected.released, expected.duplicate || (mayKnow && answer.duplicate)];
      const number = model.received;
      return () => {
        // A fan-out counts the waits that have heard its signal when it ends, or is cut off.
        const hearers = [...model.waits.values()].filter(({ signals }) => signals.some((it) => it.number === number));
        const [least, most] = [cuts() > cutsBefore && !args.waitId ? 0 : released, Math.max(released, hearers.length)];
        const allowed = Math.min(Math.max(answer.released, least), most);
        expect(answer, `signal ${JSON.stringify(args)}`).toEqual({ released: allowed, duplicate });
      };
    };
  }

  return {
    async park(isAlone) {
      // A park that is repeated after its wait was removed is the one that could run twice.
      const removed = model.removed.size > 0 && chance(0.3) && pick([...model.removed.values()]);
      const args = removed ? { envelope: removed.envelope, ...removed.args } : choose.park();
      const answer = await waits
        .park(args)
        .catch(({ code, id, status, message }) => (id ? { code, id, status } : message));
      return () => {
        const expected = model.park(args, answer.id);
        // A conflict's status is read by the next script, so it may show the later calls of this turn.
        if (expected.code && !isAlone) expected.status = expect.toBeOneOf([expected.status, "ready", "cancelled"]);
        expect(answer, `park ${JSON.stringify(args)}`).toEqual(expected);
        if (answer.duplicate && !model.find(answer.id)) met.add("duplicate of a removed wait");
        if (answer.code) met.add(model.find(answer.id).erased ? "key of an erased wait" : "key conflict");
      };
    },
    signal: () => signal(choose.signal()),
    signalOne: () => signal({ ...choose.address(), ...choose.contents(), waitId: someId("waiting") }),
    async signalMany() {
      const retainMs = pick([0, 0, 1000]);
      const sent = MANY.filter(() => chance(0.97)).map((it) => signal({ ...it, ...choose.contents(), retainMs }));
      const comparisons = await Promise.all(sent);
      return () => comparisons.forEach((compare) => compare()());
    },
    cancel: () => mirror("cancel", someId(), choose.note()),
    retry: () => mirror("retry", someId("dead"), choose.note()),
    reschedule: () => mirror("reschedule", someId("waiting"), choose.expiry(), choose.note()),
    interrupt: () => mirror("cancel", someId("running"), { interrupt: true, ...choose.note() }),
    erase() {
      const id = someId("running");
      const filter = choose.eraseFilter(id);
      return mirror("erase", model.isErasureUnspecified(filter) ? { id } : filter, choose.note());
    },
    async pause() {
      const isPaused = chance(0.4);
      const answer = await (isPaused ? waits.pause() : waits.unpause());
      return () => expect(answer, "pause").toBe(model.setPaused(isPaused));
    },
  };
}
