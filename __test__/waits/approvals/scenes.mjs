// What the tests of approvals share.
import { envelopeFor } from "../../support/envelopes.mjs";
import { HOUR } from "../../support/queue.mjs";

export const PAYLOAD = { cents: 900, rate: 1.5, items: [{ note: "a" }] };
export const TWO_STEPS = {
  requestedBy: "dan",
  steps: [
    { people: ["ana", "bo", "cy", "dan"], need: 2, escalate: { afterMs: HOUR, people: ["dee"] } },
    { groups: ["finance"] },
  ],
  editable: { cents: "lower", rate: "lower", "items.0.note": "any" },
};

/** A queue whose `finance` can be changed, with one wait that needs this approval within a day. */
export async function asking(open, approval = TWO_STEPS, { options, ...args } = {}) {
  const finance = new Set(["fay", "ana"]);
  const q = open({ groupsOf: async (person) => (finance.has(person) ? ["finance"] : []), ...options });
  const park = (other) =>
    q.waits.park({ envelope: envelopeFor({ payload: PAYLOAD }), approval, timeoutMs: 24 * HOUR, ...args, ...other });
  const { id } = await park();
  const outcome = ({ accepted, duplicate, reason }) => (accepted ? (duplicate ? "duplicate" : "accepted") : reason);
  return {
    ...q,
    id,
    finance,
    park,
    get: () => q.waits.get(id),
    approve: (by, more) => q.waits.approve(id, { by, ...more }).then(outcome),
    reject: (by, more) => q.waits.reject(id, { by, ...more }).then(outcome),
    inbox: async (approver) => (await q.waits.page({ approver })).waits.map((wait) => wait.id),
    /** Drains, and gives the notices as "type recipient". */
    async notices({ handler, onNotice, ...more } = {}) {
      const told = [];
      const note = (notice) => (told.push(`${notice.type} ${notice.to.person ?? notice.to.group}`), onNotice?.(notice));
      await q.drain(handler, { ...more, onNotice: note });
      return told.sort();
    },
  };
}
