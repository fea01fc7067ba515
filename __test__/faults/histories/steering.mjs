// The model's calls for operators: reschedule, interrupt, pause and erase.
import { Model, includes, isClosed, keyOf } from "./model.mjs";

const addressesOf = ({ on, unless, signals }) => [...on, ...unless, ...signals];
const vetoesOf = ({ unless, formerVetoes }) => [...unless, ...formerVetoes];

export class SteeredModel extends Model {
  isPaused = false;

  reschedule(id, when, details) {
    const wait = this.find(id);
    if (!wait || !this.isUndecided(wait)) return false;
    const deadline = this.deadlineOf(when);
    Object.assign(wait, { deadline, dueAt: Math.max(deadline, this.clock.now) });
    this.note(wait, "rescheduled", { deadline, ...details });
    return true;
  }

  cancel(id, { interrupt, ...details } = {}) {
    const wait = this.find(id);
    if (!interrupt || wait?.status !== "running" || wait.interrupted) return super.cancel(id, details);
    wait.interrupted = true;
    this.note(wait, "interrupted", details);
    return true;
  }

  setPaused(isPaused) {
    const isChange = isPaused !== this.isPaused;
    this.isPaused = isPaused;
    return isChange;
  }

  claimable() {
    return this.isPaused ? [] : super.claimable();
  }

  /** The waits that a filter of `list`, `page` or `erase` selects. */
  select({ id, idPrefix = "", sessionId, status, endedBefore, key, signal, correlationId }) {
    return [...this.waits.values()].filter(
      (wait) =>
        (id ?? wait.id) === wait.id &&
        wait.id.startsWith(idPrefix) &&
        (sessionId ?? wait.sessionId) === wait.sessionId &&
        (status ?? wait.status) === wait.status &&
        (!endedBefore || wait.endedAt < endedBefore.getTime()) &&
        (!key || (key === wait.envelope.nonce && !wait.erased)) &&
        (!correlationId ||
          [...wait.on, ...wait.unless].some(
            (address) => address.correlationId === correlationId && address.signal === (signal ?? address.signal),
          )),
    );
  }

  /**
   * The contract does not say what becomes of a signal that is a vote to one erased wait, and an unheard veto to
   * another.
   */
  isErasureUnspecified(filter) {
    const waits = this.select(filter).filter(({ erased }) => !erased);
    const hasAsVote = (wait, signal) => includes(addressesOf(wait), signal) && !includes(vetoesOf(wait), signal);
    const hasAsUnheardVeto = (wait, signal) => includes(vetoesOf(wait), signal) && !wait.signals.includes(signal);
    const isDisputed = (signal) => [hasAsVote, hasAsUnheardVeto].every((has) => waits.some((it) => has(it, signal)));
    return !filter.status && [...this.signals.values()].filter((it) => this.remembered(it)).some(isDisputed);
  }

  erase(filter, details) {
    for (const wait of this.expired()) this.remove(wait);
    const waits = this.select(filter).filter(({ erased }) => !erased);
    const [addresses, vetoes] = [waits.flatMap(addressesOf), waits.flatMap(vetoesOf)];
    for (const wait of waits) this.#eraseWait(wait, details);
    if (filter.status) return { erased: waits.length };

    for (const address of addresses) this.#forget(address, includes(vetoes, address));
    const named = filter.signal && this.remembered(filter);
    if (named && !this.#isHeard(named)) this.signals.delete(keyOf(filter));
    return { erased: waits.length };
  }

  #eraseWait(wait, details) {
    const history = wait.history.map(({ at, event, attempt }) => ({ at, event, attempt }));
    Object.assign(wait, { erased: true, history, on: [], unless: [], votes: [], signals: [], sessionId: undefined });
    if (!isClosed(wait)) this.cancel(wait.id, { interrupt: true });
    this.note(wait, "erased", details);
  }

  #isHeard(signal) {
    return [...this.waits.values()].some(({ signals }) => signals.includes(signal));
  }

  #forget(address, isVeto) {
    const signal = this.remembered(address);
    if (!signal) return;
    signal.isVeto ||= isVeto;
    if (this.#isHeard(signal)) return;
    if (signal.isVeto) Object.assign(signal, { data: undefined, by: undefined, isErased: true });
    else this.signals.delete(keyOf(address));
  }
}
