// Random calls that change a queue. Each is sent at once, and gives a function that makes the same call of the model
// and compares the answers. So several can be sent in one turn, and share a script.
import { expect } from "vitest";
import { MANY } from "./choices.mjs";

export function calls({ waits, model, random: { pick, chance }, choose, someId, profile, met }) {
  /** The call has the same name and arguments in the model. */
  async function mirror(name, ...args) {
    const answer = await waits[name](...args);
    return () => expect(answer, `${name} ${JSON.stringify(args)}`).toEqual(model[name](...args));
  }

  async function signal(args) {
    const answer = await waits.signal(args);
    return () => {
      const expected = model.signal(args);
      // A sender whose fan-out was cut off has counted only the waits that it reached.
      if (profile.isCut && expected.released > 1) expected.released = Math.min(expected.released, answer.released);
      expect(answer, `signal ${JSON.stringify(args)}`).toEqual(expected);
    };
  }

  return {
    async park(isAlone) {
      const args = choose.park();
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
      return () => comparisons.forEach((compare) => compare());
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
