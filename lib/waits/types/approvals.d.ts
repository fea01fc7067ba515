// Approvals by people: the policy, the answers, and the notices.
import type { WaitAddress, WaitEnvelope } from "./conditions.js";
import type { Wait } from "./wait.js";

/** Up to 256 `people`, whose names must match exactly, and up to 32 `groups`, which need the queue's `groupsOf`. */
export interface Approvers {
  readonly people?: readonly string[];
  readonly groups?: readonly string[];
}

/** One step of an approval. */
export interface ApprovalStep extends Approvers {
  /** How many of them must approve. Default 1. */
  readonly need?: number;
  /** More approvers, once the step has been current for `afterMs`. */
  readonly escalate?: Approvers & { readonly afterMs: number };
}

/**
 * By a path in the payload, such as `"cents"` or `"items.0.note"`, how an approver may change it. `"lower"` allows a
 * number from 0 up to the current one. `"any"` allows any value of the same JSON type, while nobody else has approved.
 */
export type Editable = Readonly<Record<string, "lower" | "any">>;

/**
 * Who must approve: 1 to 8 `steps`, taken in order, or the fields of one step. The requester never counts, and a person
 * counts once over all the steps.
 *
 * @example
 * { requestedBy: "dan", steps: [{ people: ["ana", "bo", "cy"], need: 2 }, { groups: ["finance"] }] }
 */
export type ApprovalPolicy = {
  /** A later approval of the same wait inherits it. */
  readonly requestedBy?: string;
  readonly editable?: Editable;
  /** How often those who have not answered get a `reminder`. Default: never. */
  readonly remindEveryMs?: number;
} & (
  | (ApprovalStep & { readonly steps?: undefined })
  | ({ readonly steps: readonly ApprovalStep[] } & { readonly [Field in keyof ApprovalStep]?: undefined })
);

/** An approval or a rejection by one person. */
export interface Answer {
  readonly by: string;
  /** An ISO time, by Redis's clock. */
  readonly at: string;
  /** The revision that was answered. */
  readonly revision: number;
  readonly comment?: string;
  /** What it changed, by path. */
  readonly edit?: Readonly<Record<string, unknown>>;
}

/** A wait's latest approval. */
export interface Approval<Payload = unknown> {
  readonly requestedBy?: string;
  readonly steps: readonly (Required<Approvers> & {
    readonly need: number;
    readonly escalate?: Required<Approvers> & { readonly afterMs: number };
    readonly approvedBy: readonly Answer[];
  })[];
  /** The index of the current step, or `null` once the wait is decided. */
  readonly step: number | null;
  /** From 1. Each edit raises it, and so does each further approval of the wait. */
  readonly revision: number;
  readonly editable?: Editable;
  readonly unless?: readonly WaitAddress[];
  readonly rejectedBy?: Answer;
  /** The payload as it was parked, if it has been edited. */
  readonly requestedPayload?: Payload;
}

/** The options of {@link WaitQueue.reject}. */
export interface RejectOptions {
  /** The person's id in your application, from your own authentication. */
  readonly by: string;
  /** At most 1 KiB. */
  readonly comment?: string;
  /** The revision that the person saw. With it, an old button cannot reject a later approval of the wait. */
  readonly revision?: number;
}

/** The options of {@link WaitQueue.approve}. */
export interface ApproveOptions extends RejectOptions {
  /** The revision that the person saw. Default 1. */
  readonly revision?: number;
  /** New values for paths of `editable`. At most 64 KiB of JSON. */
  readonly edit?: Readonly<Record<string, unknown>>;
}

/** The options of {@link WaitQueue.reassign}. `by` may be neither `to` nor the requester. */
export interface ReassignOptions {
  readonly from: string;
  readonly to: string;
  readonly by: string;
  readonly reason?: string;
}

/** Why an answer was refused. The first of these that applies is given. */
export type AnswerRefusal =
  | "not_found"
  | "decided"
  | "expired"
  | "requester"
  | "already_answered"
  | "not_an_approver"
  | "changed"
  | "edit_refused";

/** With `duplicate`, this very answer stood already. A refusal has changed nothing. */
export type AnswerResult<Of = Wait> =
  | { readonly accepted: true; readonly duplicate: boolean; readonly wait: Of }
  | { readonly accepted: false; readonly reason: AnswerRefusal; readonly message?: string };

/**
 * What `onNotice` must tell one recipient. Missed reminders fold into one. Stale asks and reminders are dropped, as are
 * an erased wait's notices. A wait is kept up to an hour past its ending for its notices.
 */
export interface Notice<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> {
  /** It is the same if the notice is repeated. */
  readonly id: string;
  /**
   * `asked` and `reminder` go to those who can answer, and `closed` to those who were asked and no longer can. `ended`
   * goes to the requester, and if the wait is `dead` also to those who approved.
   */
  readonly type: "asked" | "reminder" | "closed" | "ended";
  readonly to:
    { readonly person: string; readonly group?: undefined } | { readonly group: string; readonly person?: undefined };
  /** As it is now. */
  readonly wait: Wait<Payload, Data, Result, Signals> & {
    readonly envelope: WaitEnvelope<Payload>;
    readonly approval: Approval<Payload>;
  };
  /** What `onNotice` returned when this recipient was asked, if that was at most 1 KiB of JSON. */
  readonly sent?: unknown;
}
