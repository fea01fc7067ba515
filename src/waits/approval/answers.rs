//! The rules for approving, rejecting and reassigning. Like those of `rules.rs`, they are pure.

use serde::{Deserialize, Serialize};

use super::policy::{same_person, without_repeats};
use super::{Answer, Approval, Edit, Ending, Recipient, edits, notices};
use crate::canonical::{Document, Text};
use crate::host::{Code, Failure};
use crate::waits::cipher::Content;
use crate::waits::model::{Cause, Entry, Event, Status, Wait};
use crate::waits::row::envelope_in;
use crate::waits::rules::Change;
use crate::waits::view::summary;

/// Someone who answers or looks at their inbox, with what `groupsOf` has just said of them.
#[derive(Clone, Debug, Deserialize)]
pub struct Person {
    pub name: Text,
    pub groups: Vec<Text>,
}

#[derive(Debug, Deserialize)]
pub struct AnswerArgs {
    pub approves: bool,
    pub by: Person,
    pub comment: Option<Text>,
    pub revision: Option<u32>,
    pub edit: Edit,
}

#[derive(Debug, Deserialize)]
pub struct ReassignArgs {
    pub from: Text,
    pub to: Text,
    pub by: Text,
    pub reason: Option<Text>,
}

/// In the order in which they are tried.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "reason", content = "message", rename_all = "snake_case")]
pub enum Refusal {
    NotFound,
    Decided,
    Expired,
    Requester,
    AlreadyAnswered,
    NotAnApprover,
    Changed,
    EditRefused(String),
}

impl Person {
    pub fn inboxes(&self) -> impl Iterator<Item = Recipient> {
        [Recipient::Person(self.name.clone())].into_iter().chain(self.groups.iter().cloned().map(Recipient::Group))
    }

    pub fn may_approve(&self, wait: &Wait, now: u64) -> bool {
        wait.open_step(now).is_some_and(|(approval, step)| {
            let recipients = approval.recipients(step, wait.began_at(), now);
            !approval.policy.is_requester(&self.name)
                && approval.approval_of(&self.name).is_none()
                && self.inboxes().any(|inbox| recipients.contains(&inbox))
        })
    }
}

fn approval_of(change: &mut Change) -> &mut Approval {
    change.wait.record.approval.get_or_insert_default()
}

/// `Ok(None)` means that this very answer already stands.
pub fn answer(wait: &Wait, body: &Text, args: &AnswerArgs, now: u64) -> Result<Option<Change>, Refusal> {
    let (approval, name) = (wait.record.approval.as_deref().ok_or(Refusal::NotFound)?, &args.by.name);
    let has_rejected = approval.rejection.as_ref().is_some_and(|answer| answer.by == *name);
    let earlier = approval.approval_of(name);
    let has_approved = earlier.is_some_and(|at| approval.approvals[at].by == *name);
    let is_same_edit =
        |at: usize| edits::is_same(&approval.approvals[at].edit, &edits::changes(approval, at, body, &args.edit));
    let is_same_approval =
        args.approves && has_approved && !has_rejected && (wait.is_erased || earlier.is_some_and(is_same_edit));
    // A rejection holds across edits, but an old button cannot reject a later approval.
    let seen = args.revision.unwrap_or(if args.approves { 1 } else { u32::MAX });
    if is_same_approval && (seen >= approval.first_revision || wait.is_erased) || !args.approves && has_rejected {
        return Ok(None);
    }

    let has_expired =
        approval.ending.map_or(matches!(wait.cause, None | Some(Cause::Timeout)), |it| it == Ending::Expired);
    let Some((_, step)) = wait.open_step(now) else {
        return Err(if has_expired && wait.status != Status::Cancelled { Refusal::Expired } else { Refusal::Decided });
    };
    if approval.policy.is_requester(name) {
        return Err(Refusal::Requester);
    }
    if args.approves && earlier.is_some() {
        // The same approval with an earlier approval's revision is an old button.
        return Err(if is_same_approval { Refusal::Changed } else { Refusal::AlreadyAnswered });
    }
    if !has_approved && !args.by.may_approve(wait, now) {
        return Err(Refusal::NotAnApprover);
    }
    let revision = approval.revision();
    if args.approves && seen != revision || seen < approval.first_revision {
        return Err(Refusal::Changed);
    }

    let mut change = Change::of(wait, now);
    let edit = edits::changes(approval, usize::MAX, body, &args.edit);
    if !edit.is_empty() {
        let body = edits::apply(approval, body, &edit).map_err(Refusal::EditRefused)?;
        let edited = || summary(&envelope_in(&Document::parse(&body).ok()?)?);
        change.wait.record.summary = wait.record.summary.as_ref().and_then(|_| edited());
    }
    let (by, comment) = (name.clone(), args.comment.clone().map(Content::Plain));
    let event = Entry::new(if args.approves { Event::Approved } else { Event::Rejected }, now);
    change.wait.note(Entry {
        by: Some(by.clone()),
        comment: comment.clone(),
        step: Some(step),
        revision: Some(revision),
        ..event
    });
    let answer = Answer { by, at: now, revision, comment, edit };
    let approval = approval_of(&mut change);
    if args.approves {
        approval.approvals.push(answer);
    } else {
        approval.rejection = Some(answer);
    }
    if !args.approves || approval.current_step().is_none() {
        change.wait.cause = Some(if args.approves { Cause::Approval } else { Cause::Rejection });
        change.move_to(Status::Ready, now, None);
    }
    Ok(Some(change))
}

/// Puts `to` in the place of `from`, in each step that `from` has not approved. `Ok(None)` if there is no such place.
pub fn reassign(wait: &Wait, args: &ReassignArgs, now: u64) -> Result<Option<Change>, Failure> {
    let ReassignArgs { from, to, by, reason } = args;
    if same_person(by, to) || wait.record.approval.as_ref().is_some_and(|it| it.policy.is_requester(by)) {
        return Err(
            Code::InvalidArgValue.with("by must be neither the requester nor the person to whom it is reassigned")
        );
    }
    let Some((approval, step)) = wait.open_step(now).filter(|_| from != to) else { return Ok(None) };
    let (mut change, mut is_changed) = (Change::of(wait, now), false);
    let policy = &mut approval_of(&mut change).policy;
    for (step, (_, approvals)) in policy.steps.iter_mut().zip(approval.steps()) {
        let lists = [&mut step.people].into_iter().chain(step.escalate.as_mut().map(|it| &mut it.people));
        for people in
            lists.filter(|people| people.contains(from) && !approvals.iter().any(|it| same_person(&it.by, from)))
        {
            *people = without_repeats(people.iter().map(|it| if it == from { to } else { it }))
                .into_iter()
                .cloned()
                .collect();
            is_changed = true;
        }
    }
    policy.check()?;
    if is_changed && approval.approval_of(to).is_some() {
        return Err(Code::InvalidArgValue.with("to has approved already, and a person counts once"));
    }
    if !approval.recipients(step, wait.began_at(), now).contains(&Recipient::Person(to.clone())) {
        notices::forget_asking(&mut change.wait, to);
    }
    let (by, from, to) = (Some(by.clone()), Some(from.clone()), Some(to.clone()));
    change.wait.note(Entry {
        by,
        reason: reason.clone().map(Content::Plain),
        from,
        to,
        ..Entry::new(Event::Reassigned, now)
    });
    Ok(is_changed.then_some(change))
}
