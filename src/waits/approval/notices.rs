//! The rules for notices. They follow from comparing where a wait is with what each recipient has been told, so nothing
//! that changes a wait need think of them, and the script only has to say when to compare again.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use super::Recipient;
use crate::canonical::Text;
use crate::waits::model::{Entry, Event, Status, Wait, is_default};
use crate::waits::rules::Backoff;

/// A step of one approval: its first revision, and the step's index.
type Question = (u32, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Asked,
    Reminder,
    Closed,
    Ended,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Notices {
    /// The number of the latest notice.
    count: u32,
    /// The status that `ended` has been made for.
    ended: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unsent: Vec<Notice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    asked: Vec<Asked>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Notice {
    pub number: u32,
    pub kind: Kind,
    pub to: Recipient,
    question: Option<Question>,
    /// When a worker may take it. While one has, this is the end of its lease.
    due: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    taken: bool,
    /// The JSON that `onNotice` returned when this recipient was last asked.
    pub sent: Option<String>,
}

/// A recipient whom a worker has begun to ask.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize)]
struct Asked {
    to: Recipient,
    /// Absent once `closed` has been made for it.
    question: Option<Question>,
    /// When they were last asked or reminded.
    at: u64,
    sent: Option<String>,
}

/// How an attempt at a notice ended. `error` is the JSON of what `onNotice` threw.
#[derive(Clone, Debug, Deserialize)]
pub struct Delivery {
    number: u32,
    attempt: u32,
    sent: Option<String>,
    pub error: Option<String>,
}

impl Delivery {
    pub fn without_contents(&self) -> Self {
        Self { sent: None, error: self.error.as_ref().map(|_| r#"{"message":"not stored"}"#.into()), ..*self }
    }
}

impl Notices {
    /// The JSON that `onNotice` has returned.
    pub fn sent(&mut self) -> impl Iterator<Item = &mut String> {
        self.unsent.iter_mut().map(|it| &mut it.sent).chain(self.asked.iter_mut().map(|it| &mut it.sent)).flatten()
    }

    fn add(&mut self, kind: Kind, to: &Recipient, question: Option<Question>, due: u64) {
        let sent = self.asked.iter().find(|it| it.to == *to && kind != Kind::Asked).and_then(|it| it.sent.clone());
        self.count = self.count.wrapping_add(1);
        self.unsent.push(Notice {
            number: self.count,
            kind,
            to: to.clone(),
            question,
            due,
            attempt: 0,
            taken: false,
            sent,
        });
    }

    /// Whether an ask or a reminder for this recipient has yet to be delivered.
    fn is_asking(&self, to: &Recipient) -> bool {
        self.unsent.iter().any(|notice| notice.question.is_some() && notice.to == *to)
    }
}

/// How many of the wait's notices have been due since `time`.
pub fn count_due(wait: &Wait, time: u64, now: u64) -> usize {
    let mut wait = wait.clone();
    update(&mut wait, now);
    wait.record.notices.iter().flat_map(|notices| &notices.unsent).filter(|notice| notice.due <= time).count()
}

/// Makes the notices that the wait now calls for, and drops those that are stale. Gives when one is next due.
pub fn update(wait: &mut Wait, now: u64) -> Option<u64> {
    let mut notices = wait.record.notices.take().unwrap_or_default();
    let approval = wait.record.approval.as_deref().filter(|_| !wait.is_erased)?;
    let since = wait.record.history.last().map_or(now, |entry| entry.at.min(now));
    let step = wait.open_step(now).map(|(_, step)| step);
    let question = step.map(|step| (approval.first_revision, step));
    let recipients = step.map(|step| approval.recipients(step, wait.began_at(), now)).unwrap_or_default();

    let ended = Some(wait.status).filter(|status| status.is_closed() || *status == Status::Dead);
    notices.unsent.retain(|notice| {
        let is_wanted = match notice.kind {
            Kind::Asked | Kind::Reminder => notice.question == question && recipients.contains(&notice.to),
            Kind::Closed => true,
            Kind::Ended => ended.is_some(),
        };
        is_wanted || notice.taken && notice.due > now
    });
    // `closed` waits for an ask that is on its way, so that it comes second and has what that returned.
    for at in 0..notices.asked.len() {
        let to = notices.asked[at].to.clone();
        if notices.asked[at].question.is_some_and(|it| Some(it) != question) && !notices.is_asking(&to) {
            notices.asked[at].question = None;
            notices.add(Kind::Closed, &to, None, since);
        }
    }
    let escalates_at = step.and_then(|step| approval.step_times(step, wait.began_at()).1);
    let asked_at = escalates_at.filter(|&at| at <= now).map_or(since, |at| at.max(since));
    let mut later: Vec<u64> = escalates_at.into_iter().filter(|&at| at > now).collect();
    for to in &recipients {
        let asked = notices.asked.iter().find(|it| it.to == *to && it.question == question);
        let remind_at = asked.zip(approval.policy.remind_every_ms).map(|(asked, ms)| asked.at.saturating_add(ms));
        match remind_at {
            _ if notices.is_asking(to) => {}
            _ if asked.is_none() => notices.add(Kind::Asked, to, question, asked_at),
            Some(at) if at <= now => notices.add(Kind::Reminder, to, question, at),
            at => later.extend(at),
        }
    }

    if std::mem::replace(&mut notices.ended, ended) != ended && ended.is_some() {
        let approvers = approval.approvals.iter().map(|answer| &answer.by).filter(|_| wait.status == Status::Dead);
        for to in approval.policy.requested_by.iter().chain(approvers).cloned().map(Recipient::Person) {
            if !notices.unsent.iter().any(|it| it.kind == Kind::Ended && it.to == to && it.attempt == 0) {
                notices.add(Kind::Ended, &to, None, since);
            }
        }
    }
    let next = notices.unsent.iter().map(|notice| notice.due).chain(later).min();
    wait.record.notices = Some(notices);
    next
}

fn give_up(wait: &mut Wait, notice: Notice, error: Option<&String>, now: u64) {
    let error = error.and_then(|json| RawValue::from_string(json.clone()).ok());
    let (Recipient::Person(to) | Recipient::Group(to)) = notice.to;
    let (attempt, notice) = (Some(notice.attempt), Some(notice.kind));
    wait.note(Entry { attempt, notice, to: Some(to), error, ..Entry::new(Event::NoticeFailed, now) });
}

/// Gives a worker up to `most` of the notices that are due, until `lease_end`.
pub fn take(wait: &mut Wait, most: usize, max_attempts: u32, lease_end: u64, now: u64) -> Vec<Notice> {
    update(wait, now);
    let Some(Notices { unsent, asked, .. }) = wait.record.notices.as_deref_mut() else { return Vec::new() };
    let spent: Vec<_> = unsent.extract_if(.., |it| it.due <= now && it.taken && it.attempt >= max_attempts).collect();
    let mut taken = Vec::new();
    for notice in unsent.iter_mut().filter(|notice| notice.due <= now).take(most) {
        (notice.due, notice.attempt, notice.taken) = (lease_end, notice.attempt + 1, true);
        if notice.question.is_some() {
            asked.retain(|it| it.to != notice.to);
            asked.push(Asked { to: notice.to.clone(), question: notice.question, at: now, sent: notice.sent.clone() });
        }
        taken.push(notice.clone());
    }
    spent.into_iter().for_each(|notice| give_up(wait, notice, None, now));
    taken
}

/// Records how attempts ended. Gives whether any notice has now failed for good.
pub fn settle(wait: &mut Wait, deliveries: &[Delivery], max_attempts: u32, backoff: Backoff, now: u64) -> bool {
    let mut has_given_up = false;
    for delivery in deliveries {
        let Some(Notices { unsent, asked, .. }) = wait.record.notices.as_deref_mut() else { break };
        let Some(at) = unsent.iter().position(|notice| notice.number == delivery.number) else { continue };
        let notice = &mut unsent[at];
        match &delivery.error {
            None => {
                let notice = unsent.remove(at);
                let asked = asked.iter_mut().find(|it| it.to == notice.to).filter(|_| notice.kind == Kind::Asked);
                asked.into_iter().for_each(|asked| asked.sent.clone_from(&delivery.sent));
            }
            // A later attempt has begun.
            Some(_) if !notice.taken || notice.attempt != delivery.attempt => {}
            Some(_) if notice.attempt < max_attempts => {
                (notice.due, notice.taken) = (now + backoff.after(notice.attempt), false);
            }
            Some(error) => {
                let notice = unsent.remove(at);
                give_up(wait, notice, Some(error), now);
                has_given_up = true;
            }
        }
    }
    has_given_up
}

/// Has this person asked anew, as when a step is reassigned to them.
pub fn forget_asking(wait: &mut Wait, person: &Text) {
    let asked = wait.record.notices.iter_mut().flat_map(|notices| &mut notices.asked);
    asked.filter(|it| matches!(&it.to, Recipient::Person(name) if name == person)).for_each(|it| it.question = None);
}

/// Leaves the due notices for a second, with no attempt used, to a worker that can decrypt the wait.
pub fn postpone(wait: &mut Wait, now: u64) {
    update(wait, now);
    let unsent = wait.record.notices.iter_mut().flat_map(|it| &mut it.unsent);
    unsent.filter(|notice| notice.due <= now).for_each(|notice| notice.due = now + 1000);
}
