// The contract of waits, as plainly as it can be written. It knows nothing of fan-outs, indexes or receipts: a signal
// reaches every wait at once.
export const keyOf = ({ signal, correlationId }) => JSON.stringify([signal, correlationId]);
export const addressOf = ({ signal, correlationId }) => ({ signal, correlationId });
export const includes = (list, address) => list.some((other) => keyOf(other) === keyOf(address));
export const isClosed = ({ status }) => status === "done" || status === "cancelled";
export const listensOn = (wait, address) => includes([...wait.on, ...wait.unless], address);

export const inOrderReceived = (signals) => signals.toSorted((a, b) => a.number - b.number);

const SIGNALS_KEPT = 32;

export class Model {
  /** By a name for the intent, and for the address if it was parked on one alone. */
  waits = new Map();
  /** By the same name, the removed waits whose ids are still duplicates. */
  removed = new Map();
  /** By address, the last signal that was to be remembered. */
  signals = new Map();
  received = 0;

  constructor(clock, options) {
    Object.assign(this, options, { clock });
  }

  find(id) {
    return [...this.waits.values()].find((wait) => wait.id === id);
  }

  having(...statuses) {
    return [...this.waits.values()].filter(({ status }) => statuses.includes(status));
  }

  remembered(address) {
    const signal = this.signals.get(keyOf(address));
    return signal?.expiry > this.clock.now ? signal : undefined;
  }

  isUndecided(wait) {
    return wait.status === "waiting" && wait.deadline > this.clock.now;
  }

  deadlineOf({ timeoutMs, deadline }) {
    return timeoutMs === undefined ? new Date(deadline).getTime() : this.clock.now + timeoutMs;
  }

  note(wait, event, details) {
    wait.history.push({ at: this.clock.now, event, ...details });
  }

  close(wait, status, details) {
    Object.assign(wait, { status, endedAt: this.clock.now });
    this.note(wait, status, details);
  }

  #canHear(wait, address) {
    return this.isUndecided(wait) && listensOn(wait, address) && !includes(wait.votes, address);
  }

  #hear(wait, signal) {
    if (!wait.signals.includes(signal)) wait.signals.push(signal);
    if (wait.signals.length > SIGNALS_KEPT) {
      // A signal that counts in this cycle stays, however long ago Redis received it.
      const oldest = inOrderReceived(wait.signals).find((other) => !wait.early.includes(other));
      wait.dropped.push(...wait.signals.splice(wait.signals.indexOf(oldest), 1));
    }
    wait.duplicateUntil = Math.max(wait.duplicateUntil, signal.expiry);
    this.note(wait, "heard", { ...addressOf(signal), by: signal.by });
    if (includes(wait.unless, signal)) wait.vetoed = true;
    else wait.votes.push(signal);
    if (!wait.vetoed && wait.votes.length < wait.need) return;
    Object.assign(wait, { status: "ready", cause: "signal", decider: signal });
  }

  /** Begins a cycle, and records `event`. */
  #listen(wait, event, args) {
    const { on = [addressOf(args)], unless = [], need = 1 } = args;
    const [addresses, deadline] = [[...on, ...unless], this.deadlineOf(args)];
    if (wait.vetoed) wait.formerVetoes.push(wait.decider);
    const kept = wait.cause === "timeout" ? wait.votes : [];
    Object.assign(wait, { on, unless, need: { any: 1, all: on.length }[need] ?? need, deadline, dueAt: deadline });
    Object.assign(wait, { status: "waiting", votes: [], attempt: 0 });
    Object.assign(wait, { cause: undefined, vetoed: undefined, decider: undefined, error: undefined });
    this.note(wait, event, { deadline, ...(addresses.length === 1 && on[0]) });

    const early = addresses.flatMap((address) => {
      const signal = this.remembered(address);
      const isHeard = signal?.at < deadline && (!signal.isErased || includes(unless, address));
      return kept.find((vote) => keyOf(vote) === keyOf(address)) ?? (isHeard ? signal : []);
    });
    wait.early = early;
    wait.formerVetoes = wait.formerVetoes.filter((signal) => !early.includes(signal) || includes(unless, signal));
    for (const signal of inOrderReceived(early)) if (wait.status === "waiting") this.#hear(wait, signal);
  }

  #kill(wait, details) {
    Object.assign(wait, { status: "dead", endedAt: this.clock.now });
    this.note(wait, "dead", { attempt: wait.attempt, ...details });
  }

  #fail(wait, event, error) {
    const { attempt } = wait;
    this.note(wait, event, { attempt, error: event === "failed" && !wait.erased ? error : undefined });
    wait.error = error;
    if (wait.interrupted) this.close(wait, "cancelled");
    else if (attempt >= wait.maxAttempts) this.#kill(wait);
    else wait.status = "ready";
  }

  /** `id` is what the queue called it, if it took it. */
  park({ envelope, ...args }, id) {
    const name = envelope.intentHash + (args.on || args.unless ? "" : keyOf(args));
    const existing = this.waits.get(name) ?? this.removed.get(name);
    if (existing) return { parked: true, id: existing.id, status: existing.status, duplicate: true };
    const { sessionId } = envelope.actor;
    const key = JSON.stringify([sessionId, envelope.kind, envelope.nonce]);
    const holder = [...this.waits.values()].find((wait) => wait.key === key);
    if (holder) return { code: "ERR_KEY_CONFLICT", id: holder.id, status: holder.status };
    const counts = (wait) => wait.sessionId === sessionId && !isClosed(wait) && wait.deadline > this.clock.now;
    const [observed, limit] = [[...this.waits.values()].filter(counts).length + 1, this.quotaPerSession];
    if (observed > limit) return { parked: false, reason: "quota_exceeded", observed, limit };
    const wait = { id, name, key, args, envelope, sessionId, parkedAt: this.clock.now, cycle: 1, duplicateUntil: 0 };
    this.#listen(Object.assign(wait, { signals: [], dropped: [], formerVetoes: [], history: [] }), "parked", args);
    this.waits.set(name, wait);
    return { parked: true, id, status: wait.status, duplicate: false };
  }

  signal({ data, by, waitId, retainMs = waitId ? 0 : this.retentionMs, ...address }) {
    const { now } = this.clock;
    const signal = { ...address, data, by, at: now, expiry: now + retainMs, number: ++this.received };
    const waits = [...this.waits.values()].filter(({ id }) => id === (waitId ?? id));
    const hearers = waits.filter((wait) => this.#canHear(wait, address));
    if (waitId && hearers.length === 0) {
      return { released: 0, duplicate: waits.some(({ signals }) => includes(signals, address)) };
    }
    if (!waitId) {
      // Only an erased veto, which is no vote, can be remembered while a wait listens on its address.
      if (this.remembered(address) && hearers.length === 0) return { released: 0, duplicate: retainMs > 0 };
      this.signals.set(keyOf(address), signal);
    }
    for (const wait of hearers) this.#hear(wait, signal);
    return { released: hearers.length, duplicate: false };
  }

  cancel(id, details) {
    const wait = this.having("waiting", "ready", "dead").find((wait) => wait.id === id);
    if (wait) this.close(wait, "cancelled", details);
    return wait !== undefined;
  }

  retry(id, details) {
    const wait = this.find(id);
    if (wait?.status !== "dead") return false;
    Object.assign(wait, { status: "ready", cycle: 1, attempt: 0, error: undefined });
    this.note(wait, "retried", details);
    return true;
  }

  /** The waits, kept or removed, whose time is up. Any script that writes may forget some of them. */
  expired() {
    const { now } = this.clock;
    const kept = this.having("done", "cancelled").filter(({ endedAt }) => endedAt + this.retentionMs <= now);
    return [...kept, ...[...this.removed.values()].filter(({ duplicateUntil }) => duplicateUntil <= now)];
  }

  remove(wait) {
    this.waits.delete(wait.name);
    if (wait.duplicateUntil > this.clock.now) this.removed.set(wait.name, wait);
    else this.removed.delete(wait.name);
  }

  lapsed() {
    return this.having("running").filter(({ dueAt }) => dueAt <= this.clock.now);
  }

  /** What any worker does when it looks. */
  upkeep() {
    for (const wait of this.lapsed()) this.#fail(wait, "lease_lost", "lease_lost");
    for (const wait of this.having("waiting").filter((wait) => !this.isUndecided(wait))) {
      Object.assign(wait, { status: "ready", cause: "timeout" });
      this.note(wait, "timed_out", { at: Math.max(wait.deadline, wait.history.at(-1).at) });
    }
    for (const wait of this.expired()) this.remove(wait);
  }

  /** The waits that a worker may claim. */
  claimable() {
    return this.having("ready");
  }

  /** Gives the name of the function that the worker runs, if it has one for this wait. */
  claim(wait, holder, { leaseMs, maxAttempts, onVeto }) {
    if (wait.vetoed && !onVeto) return void this.close(wait, "cancelled");
    Object.assign(wait, { status: "running", holder, maxAttempts, dueAt: this.clock.now + leaseMs });
    this.note(wait, "started", { attempt: ++wait.attempt });
    return wait.vetoed ? "onVeto" : wait.cause === "timeout" ? "onTimeout" : "handler";
  }

  finish(wait, holder, { error, defer, result }) {
    if (wait.status !== "running" || wait.holder !== holder) return;
    if (error) {
      this.#fail(wait, "failed", error);
    } else if (!defer) {
      this.close(Object.assign(wait, { result, error: undefined }), "done", { attempt: wait.attempt });
    } else if (wait.interrupted) {
      this.close(wait, "cancelled");
    } else if (wait.cycle >= this.maxCycles) {
      this.#kill(Object.assign(wait, { error: "cycle_cap_exceeded" }), { reason: "cycle_cap_exceeded" });
    } else {
      this.#listen(Object.assign(wait, { cycle: wait.cycle + 1 }), "deferred", defer);
    }
  }
}
