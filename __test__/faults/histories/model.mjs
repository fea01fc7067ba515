// The contract of waits, as plainly as it can be written. It knows nothing of rounds, indexes or receipts.
const addressOf = ({ signal, correlationId }) => JSON.stringify([signal, correlationId]);
const isClosed = ({ status }) => status === "done" || status === "cancelled";

export class Model {
  /** By a name for the intent and the address that it was parked on. */
  waits = new Map();
  signals = new Map();

  constructor(clock, options) {
    Object.assign(this, options, { clock });
  }

  #remembered(address) {
    const signal = this.signals.get(addressOf(address));
    return signal?.expiry > this.clock.now ? signal : undefined;
  }

  #listen(wait, { signal, correlationId, timeoutMs }) {
    const early = this.#remembered({ signal, correlationId });
    Object.assign(wait, { signal, correlationId, deadline: this.clock.now + timeoutMs, attempt: 0, error: undefined });
    Object.assign(wait, { status: early ? "ready" : "waiting", cause: early && "signal", data: early?.data });
  }

  #close(wait, status) {
    Object.assign(wait, { status, removeAt: this.clock.now + this.retentionMs });
  }

  #fail(wait, error) {
    Object.assign(wait, { error, status: wait.attempt >= this.maxAttempts ? "dead" : "ready" });
  }

  /** `id` is what the queue called it, if it took it. */
  park({ envelope, ...listen }, id) {
    const name = envelope.intentHash + addressOf(listen);
    const existing = this.waits.get(name);
    if (existing) return { parked: true, id: existing.id, status: existing.status, duplicate: true };
    const counts = (wait) =>
      wait.envelope.actor.sessionId === envelope.actor.sessionId && !isClosed(wait) && wait.deadline > this.clock.now;
    const [observed, limit] = [[...this.waits.values()].filter(counts).length + 1, this.quotaPerSession];
    if (observed > limit) return { parked: false, reason: "quota_exceeded", observed, limit };
    const wait = { id, envelope, parkedAt: this.clock.now, cycle: 1 };
    this.#listen(wait, listen);
    this.waits.set(name, wait);
    return { parked: true, id, status: wait.status, duplicate: false };
  }

  signal({ data, retainMs = this.retentionMs, ...address }) {
    if (this.#remembered(address)) return { released: 0, duplicate: retainMs > 0 };
    if (retainMs > 0) this.signals.set(addressOf(address), { data, expiry: this.clock.now + retainMs });
    const released = this.having("waiting").filter(
      (wait) => addressOf(wait) === addressOf(address) && wait.deadline > this.clock.now,
    );
    for (const wait of released) Object.assign(wait, { status: "ready", cause: "signal", data });
    return { released: released.length, duplicate: false };
  }

  cancel(id) {
    const wait = this.having("waiting", "ready", "dead").find((wait) => wait.id === id);
    if (wait) this.#close(wait, "cancelled");
    return wait !== undefined;
  }

  retry(id) {
    const wait = this.having("dead").find((wait) => wait.id === id);
    if (wait) Object.assign(wait, { status: "ready", cycle: 1, attempt: 0, error: undefined });
    return wait !== undefined;
  }

  having(...statuses) {
    return [...this.waits.values()].filter(({ status }) => statuses.includes(status));
  }

  /** What any worker does when it looks. */
  upkeep() {
    const { now } = this.clock;
    for (const [name, wait] of this.waits) {
      if (wait.status === "running" && wait.leaseEnd <= now) this.#fail(wait, "lease_lost");
      if (wait.status === "waiting" && wait.deadline <= now) Object.assign(wait, { status: "ready", cause: "timeout" });
      if (isClosed(wait) && wait.removeAt <= now) this.waits.delete(name);
    }
  }

  claim(wait, holder) {
    Object.assign(wait, {
      status: "running",
      attempt: wait.attempt + 1,
      holder,
      leaseEnd: this.clock.now + this.leaseMs,
    });
  }

  finish(wait, holder, { error, defer, result }) {
    if (wait.status !== "running" || wait.holder !== holder) return;
    if (error) this.#fail(wait, error);
    else if (!defer) this.#close(Object.assign(wait, { result, error: undefined }), "done");
    else if (wait.cycle >= this.maxCycles) Object.assign(wait, { status: "dead", error: "cycle_cap_exceeded" });
    else this.#listen(Object.assign(wait, { cycle: wait.cycle + 1 }), defer);
  }

  /** A wait as the queue gives it. */
  static view(stored) {
    const { removeAt: _removeAt, leaseEnd: _leaseEnd, holder: _holder, parkedAt, deadline, ...wait } = stored;
    return { ...wait, parkedAt: new Date(parkedAt).toISOString(), deadline: new Date(deadline).toISOString() };
  }
}
