// Random calls that change a queue. Each is sent at once, and gives a function that makes the same call of the model
// and compares the answers. So several can be sent in one turn, and share a script.
import { expect } from "vitest";
import { MANY } from "./choices.mjs";
import { includes, listensOn } from "./model.mjs";

export function calls({ waits, model, random: { pick, chance }, choose, someId, met }) {
  /** The call has the same name and arguments in the model. */
  async function mirror(name, ...args) {
    const answer = await waits[name](...args);
    return () => expect(answer, `${name} ${JSON.stringify(args)}`).toEqual(model[name](...args));
  }

  async function signal(args) {
    const answer = await waits.signal(args);
    return () => {
      // A fan-out that takes several scripts may also count the waits that an earlier signal had decided.
      const isDecided = (wait) => wait.cause === "signal" && listensOn(wait, args) && !includes(wait.votes, args);
      const decided = args.waitId ? 0 : model.having("ready").filter(isDecided).length;
      const { released, duplicate } = model.signal(args);
      const most = released + decided > 1 && !duplicate ? released + decided : released;
      const allowed = Math.min(Math.max(answer.released, released), most);
      expect(answer, `signal ${JSON.stringify(args)}`).toEqual({ released: allowed, duplicate });
    };
  }

  return {
    async park() {
      const args = choose.park();
      const answer = await waits.park(args);
      return () => {
        expect(answer, `park ${JSON.stringify(args)}`).toEqual(model.park(args, answer.id));
        if (answer.duplicate && !model.find(answer.id)) met.add("duplicate of a removed wait");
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
