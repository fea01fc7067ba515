// A model of one wait with an approval. It is written from the docs, and shares nothing with the rules in Rust.
const fold = (name) => name?.trim().toLowerCase();

export class ApprovalModel {
  status = "waiting";
  revision = 0;
  cents = 900;

  constructor(clock, groupsOf, policy, timeoutMs) {
    Object.assign(this, { clock, groupsOf });
    this.ask(policy, timeoutMs);
  }

  /** A park, or a `defer`. */
  ask({ requestedBy = this.requestedBy, steps }, timeoutMs) {
    const [since, first] = [this.clock.now, ++this.revision];
    Object.assign(this, { requestedBy, since, first, status: "waiting", cause: undefined, rejectedBy: undefined });
    this.steps = structuredClone(steps).map((step) => ({ people: [], groups: [], ...step, approvedBy: [] }));
    this.deadline = since + timeoutMs;
  }

  get isOpen() {
    return this.status === "waiting" && this.clock.now < this.deadline;
  }

  get step() {
    return this.steps.find(({ approvedBy, need }) => approvedBy.length < need);
  }

  answerOf(by) {
    return this.steps.flatMap(({ approvedBy }) => approvedBy).find((answer) => fold(answer.by) === fold(by));
  }

  mayApprove(by) {
    if (!this.isOpen || fold(by) === fold(this.requestedBy) || this.answerOf(by)) return false;
    const { people, groups, escalate } = this.step;
    const added = escalate && this.clock.now >= this.since + escalate.afterMs ? escalate.people : [];
    return [...people, ...added].includes(by) || groups.some((group) => this.groupsOf(by).includes(group));
  }

  #refusal(by) {
    if (this.status === "cancelled" || (this.cause && this.cause !== "timeout")) return "decided";
    if (!this.isOpen) return "expired";
    return fold(by) === fold(this.requestedBy) ? "requester" : undefined;
  }

  approve({ by, revision, edit }) {
    const earlier = this.answerOf(by);
    const isSame = earlier?.by === by && this.rejectedBy !== by && (edit?.cents ?? earlier.before) === earlier.after;
    if (isSame && revision >= this.first) return "duplicate";
    const refusal = this.#refusal(by);
    if (refusal) return refusal;
    if (earlier) return isSame ? "changed" : "already_answered";
    if (!this.mayApprove(by)) return "not_an_approver";
    if (revision !== this.revision) return "changed";
    const [{ step }, before, after] = [this, this.cents, edit?.cents ?? this.cents];
    if (after > before) return "edit_refused";
    step.approvedBy.push({ by, before, after });
    Object.assign(this, { cents: after, revision: this.revision + Number(after < before) });
    if (this.step !== step) this.since = this.clock.now;
    if (!this.step) Object.assign(this, { status: "ready", cause: "approval" });
    return "accepted";
  }

  reject({ by }) {
    if (this.rejectedBy === by) return "duplicate";
    const refusal = this.#refusal(by) ?? (this.answerOf(by)?.by === by || this.mayApprove(by) ? "" : "not_an_approver");
    if (!refusal) Object.assign(this, { status: "ready", cause: "rejection", rejectedBy: by });
    return refusal || "accepted";
  }

  /** `to` is someone whom the policy does not name yet, so the result can always be met. */
  reassign({ from, to }) {
    if (!this.isOpen) return false;
    const open = this.steps.filter(({ approvedBy }) => !approvedBy.some(({ by }) => fold(by) === fold(from)));
    const lists = open
      .flatMap(({ people, escalate }) => [people, escalate?.people ?? []])
      .filter((it) => it.includes(from));
    for (const list of lists) list[list.indexOf(from)] = to;
    return lists.length > 0;
  }

  veto() {
    if (this.isOpen) Object.assign(this, { status: "ready", cause: "veto" });
  }

  cancel() {
    return ["waiting", "ready"].includes(this.status) && Boolean((this.status = "cancelled"));
  }

  /** Gives the cause with which a worker now runs, if one does. */
  claim() {
    if (this.status === "waiting" && !this.isOpen) Object.assign(this, { status: "ready", cause: "timeout" });
    if (this.status === "ready") return ((this.status = "done"), this.cause);
  }
}
