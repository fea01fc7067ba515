//! Approvals: the right people agree to this very action. An approval is a wait's condition in place of its addresses.
//!
//! It lives in the wait's record, and only rules change it: `answers` for approving, rejecting and reassigning, with
//! `edits`, and `notices` for telling people. `calls` runs those rules. The script knows only whose inbox a wait is in,
//! and when its next notice is due.

mod answers;
pub mod calls;
mod edits;
pub mod notices;
pub mod policy;
pub mod view;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub use answers::Person;
pub use edits::{Edit, edited_body};
use policy::{Policy, Step, same_person};

use super::address::digest;
use super::cipher::Content;
use super::model::{Cause, Status, Wait};
use super::seals::{Sealed, Seals};
use crate::canonical::Text;
use crate::host::{Failure, to_json};

/// A wait's latest approval. One seal covers all of it, and each answer verifies that before it seals it again.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Approval {
    pub policy: Policy,
    /// The revision at which it began.
    pub first_revision: u32,
    /// What the wait's earlier approvals changed in the payload.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_edit: Edit,
    /// In order, so each step's follow those of the step before.
    pub approvals: Vec<Answer>,
    pub rejection: Option<Answer>,
    /// Given once its cycle is over.
    pub ending: Option<Ending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Decided,
    Expired,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Answer {
    pub by: Text,
    pub at: u64,
    /// The revision that was answered. An edit then raises it.
    pub revision: u32,
    pub comment: Option<Content>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edit: Edit,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Recipient {
    Person(Text),
    Group(Text),
}

impl Recipient {
    /// The digest under which the index has this inbox.
    pub fn digest(&self) -> String {
        digest(to_json(self), 16)
    }
}

impl Approval {
    /// The approval that follows `former`, if there is one.
    pub fn new(policy: Policy, former: Option<&Self>) -> Self {
        let (first_revision, earlier_edit) =
            former.map_or((1, Vec::new()), |it| (it.revision() + 1, it.edit(usize::MAX)));
        Self { policy, first_revision, earlier_edit, ..Self::default() }
    }

    pub fn revision(&self) -> u32 {
        self.first_revision
            .saturating_add(self.approvals.iter().filter(|answer| !answer.edit.is_empty()).count() as u32)
    }

    /// All that has been changed in the payload, up to this many of its approvals.
    pub fn edit(&self, approvals: usize) -> Edit {
        let own = self.approvals.iter().take(approvals).flat_map(|answer| &answer.edit);
        self.earlier_edit.iter().chain(own).cloned().collect()
    }

    /// Each step with its approvals.
    pub fn steps(&self) -> impl Iterator<Item = (&Step, &[Answer])> {
        self.policy.steps.iter().scan(&self.approvals[..], |rest, step| {
            let (own, later) = rest.split_at(rest.len().min(step.need as usize));
            *rest = later;
            Some((step, own))
        })
    }

    /// The first step whose `need` is not met.
    pub fn current_step(&self) -> Option<usize> {
        self.steps().position(|(step, approvals)| approvals.len() < step.need as usize)
    }

    /// When a step became current, and when it escalates, if it does.
    pub fn step_times(&self, step: usize, began_at: u64) -> (u64, Option<u64>) {
        let last_before = step.checked_sub(1).and_then(|before| self.steps().nth(before)?.1.last());
        let since = last_before.map_or(began_at, |answer| answer.at);
        (since, self.policy.steps[step].escalate.as_ref().map(|it| since.saturating_add(it.after_ms)))
    }

    pub fn approval_of(&self, person: &Text) -> Option<usize> {
        self.approvals.iter().position(|answer| same_person(&answer.by, person))
    }

    /// Those who may approve a step at a time, by name or as a group.
    pub fn recipients(&self, step: usize, began_at: u64, now: u64) -> Vec<Recipient> {
        let is_escalated = self.step_times(step, began_at).1.is_some_and(|at| at <= now);
        let (people, groups) = self.policy.steps[step].members(is_escalated);
        let barred = self.approvals.iter().map(|answer| &answer.by).chain(&self.policy.requested_by);
        let barred: Vec<String> = barred.map(policy::folded).collect();
        let people = people.into_iter().filter(|person| !barred.contains(&policy::folded(person)));
        people.cloned().map(Recipient::Person).chain(groups.into_iter().cloned().map(Recipient::Group)).collect()
    }

    /// Works the decision out again: whether the answers bear out this cause.
    pub fn bears_out(&self, cause: Option<Cause>) -> bool {
        let is_distinct = |(at, answer): (usize, &Answer)| {
            self.approval_of(&answer.by) == Some(at) && !self.policy.is_requester(&answer.by)
        };
        let is_met = self.policy.check().is_ok() && self.current_step().is_none();
        self.approvals.iter().enumerate().all(is_distinct)
            && is_met == (cause == Some(Cause::Approval))
            && self.rejection.is_some() == (cause == Some(Cause::Rejection))
    }

    pub fn seal(&self, id: &str, seals: &Seals) -> Option<String> {
        seals.is_sealed().then(|| seals.seal(Sealed::Approval { id, json: to_json(self).as_bytes() })).flatten()
    }

    pub fn has_true_seal(&self, id: &str, seal: &str, seals: &Seals) -> bool {
        !seals.is_sealed() || seals.accepts(Sealed::Approval { id, json: to_json(self).as_bytes() }, seal)
    }

    /// Keeps only who answered, and when.
    pub fn erased(&self) -> Self {
        let strip = |answer: &Answer| Answer { comment: None, edit: Vec::new(), ..answer.clone() };
        let steps = self.policy.steps.iter().map(|step| Step { need: step.need, ..Step::default() }).collect();
        Self {
            policy: Policy { steps, ..Policy::default() },
            first_revision: self.revision(),
            approvals: self.approvals.iter().map(strip).collect(),
            rejection: self.rejection.as_ref().map(strip),
            ending: self.ending,
            ..Self::default()
        }
    }
}

impl Wait {
    /// When its cycle began.
    pub fn began_at(&self) -> u64 {
        self.record.deferred_at.unwrap_or(self.parked_at)
    }

    /// The approval that is this cycle's condition.
    pub fn current_approval(&self) -> Option<&Approval> {
        self.record.approval.as_deref().filter(|approval| approval.ending.is_none())
    }

    /// Its approval once it has deferred: one with this policy, which inherits the requester, or else the last, ended.
    pub fn next_approval(&self, policy: Option<Policy>) -> Result<Option<Box<Approval>>, Failure> {
        let former = self.record.approval.as_deref();
        let Some(mut policy) = policy else {
            let ending = if self.cause == Some(Cause::Timeout) { Ending::Expired } else { Ending::Decided };
            return Ok(former.map(|it| Box::new(Approval { ending: it.ending.or(Some(ending)), ..it.clone() })));
        };
        policy.requested_by = policy.requested_by.or_else(|| former?.policy.requested_by.clone());
        policy.check().map(|()| Some(Box::new(Approval::new(policy, former))))
    }

    /// The approval and its current step, while it can be answered.
    pub fn open_step(&self, now: u64) -> Option<(&Approval, usize)> {
        let approval = self.current_approval().filter(|_| self.is_undecided(now))?;
        Some((approval, approval.current_step()?))
    }

    /// The digests of the inboxes that it is in, or `None` if it has had no approval. Those to whom its step will
    /// escalate are among them, since no worker may be there when it does.
    pub fn inboxes(&self) -> Option<String> {
        let approval = self.record.approval.as_ref()?;
        let step = approval.current_step().filter(|_| self.status == Status::Waiting && approval.ending.is_none());
        Some(step.iter().flat_map(|&step| approval.recipients(step, 0, u64::MAX)).map(|it| it.digest()).collect())
    }
}
