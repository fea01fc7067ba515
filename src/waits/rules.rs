//! Every change to a wait that is not on the hot path, as a pure function of the wait, a command and the time.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::cipher::Content;
use super::condition::{Condition, Expiry};
use super::model::{Cause, Entry, Event, Lease, Record, Slot, Status, Wait};
use super::seals::Resealed;
use crate::canonical::Text;

/// Who did it, and why.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Note {
    pub by: Option<Text>,
    pub reason: Option<Text>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Command {
    Cancel {
        interrupt: bool,
    },
    Retry {},
    Reschedule(Expiry),
    /// With `forgets_signals`, it also forgets the remembered signals on the wait's addresses.
    #[serde(skip)]
    Erase {
        forgets_signals: bool,
    },
    /// A worker says how its attempt ended.
    #[serde(skip)]
    Report {
        lease: Lease,
        outcome: Outcome,
    },
    /// The lease had run out at this version of the wait. The other fields are those of the worker that found it so.
    #[serde(skip)]
    LoseLease {
        version: u64,
        max_attempts: u32,
        backoff: Backoff,
    },
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// The handler returned, and its result cannot be stored for this reason.
    Unstored(Text),
    /// The handler threw. The wait runs again after `delay_ms`, and without one is dead at once. `was_stopped` means
    /// that the closing worker had told the handler to stop.
    Fail {
        error: Text,
        details: Option<Box<RawValue>>,
        delay_ms: Option<u64>,
        was_stopped: bool,
    },
    /// The wait is dead although no handler threw: it failed verification, or it cannot be deferred.
    Kill(Text),
    Defer(Box<(Condition, Resealed)>),
    /// No handler saw the wait, so the attempt does not count.
    HandBack {
        delay_ms: u64,
    },
}

impl Command {
    pub fn without_contents(&self) -> Self {
        let mut command = self.clone();
        if let Self::Report { outcome: Outcome::Fail { error, details, .. }, .. } = &mut command {
            (*error, *details) = ("the error is not stored, since this worker has no encryptionKeys".into(), None);
        }
        command
    }
}

/// The delay after a first failure, and a number from 0 to 1 that adds up to a quarter to any delay.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first_ms: f64,
    pub jitter: f64,
}

impl Backoff {
    pub fn after(self, attempt: u32) -> u64 {
        let doubled = self.first_ms * 2f64.powi(attempt.clamp(1, 64) as i32 - 1);
        (doubled * (1.0 + self.jitter / 4.0)).min(3_600_000.0).ceil() as u64
    }
}

/// What a rule makes of a wait.
#[derive(Debug)]
pub struct Change {
    pub wait: Wait,
    /// Given if it has a new status or deadline: when it next needs a worker.
    pub due: Option<u64>,
    /// Given if it begins to listen: the slots whose votes it keeps.
    pub kept: Option<Vec<Slot>>,
    /// The slots whose remembered signals are to be forgotten.
    pub forgotten: Vec<Slot>,
    now: u64,
}

/// `None` if the command does not apply to the wait as it is.
pub fn apply(wait: &Wait, command: &Command, note: &Note, now: u64) -> Option<Change> {
    let mut change = Change::of(wait, now);
    let noted = |event| Entry {
        by: note.by.clone(),
        reason: note.reason.clone().map(Content::Plain),
        ..Entry::new(event, now)
    };
    match (command, wait.status) {
        (Command::Cancel { .. }, Status::Waiting | Status::Ready | Status::Dead) => {
            change.move_to(Status::Cancelled, now, noted(Event::Cancelled));
        }
        (Command::Cancel { interrupt: true }, Status::Running) if !wait.is_interrupted => {
            change.interrupt(noted(Event::Interrupted));
        }
        (Command::Retry {}, Status::Dead) => {
            change.restart_attempts();
            change.wait.record.cycle = None;
            change.move_to(Status::Ready, now, noted(Event::Retried));
        }
        (Command::Reschedule(expiry), _) if wait.is_undecided(now) => {
            let deadline = expiry.deadline(now);
            (change.wait.deadline, change.kept) = (deadline, Some(Vec::new()));
            let entry = Entry { deadline: Some(deadline), ..noted(Event::Rescheduled) };
            change.move_to(Status::Waiting, deadline.max(now), entry);
        }
        (Command::Erase { forgets_signals }, _) if !wait.is_erased => {
            change.erase(*forgets_signals);
            change.wait.note(noted(Event::Erased));
        }
        (Command::Report { lease, outcome }, Status::Running) if wait.lease.as_ref() == Some(lease) => {
            change.end_attempt(outcome);
        }
        (Command::LoseLease { version, max_attempts, backoff }, Status::Running) if wait.version == *version => {
            // Waits that keep losing their leases together back off, which parts a crashing one from its neighbours.
            let delay_ms = if wait.is_suspect { backoff.after(wait.attempt) } else { 0 };
            change.wait.is_suspect = true;
            change.fail(change.of_attempt(Event::LeaseLost), &"lease_lost".into(), Some(delay_ms), *max_attempts);
        }
        _ => return None,
    }
    Some(change)
}

impl Change {
    pub fn of(wait: &Wait, now: u64) -> Self {
        Self { wait: wait.clone(), due: None, kept: None, forgotten: Vec::new(), now }
    }

    fn of_attempt(&self, event: Event) -> Entry {
        Entry { attempt: Some(self.wait.attempt), ..Entry::new(event, self.now) }
    }

    pub fn move_to(&mut self, status: Status, due: u64, entry: impl Into<Option<Entry>>) {
        (self.wait.status, self.wait.lease, self.wait.is_renewed, self.due) = (status, None, false, Some(due));
        entry.into().into_iter().for_each(|entry| self.wait.note(entry));
    }

    fn cancel(&mut self) {
        self.move_to(Status::Cancelled, self.now, Entry::new(Event::Cancelled, self.now));
    }

    fn interrupt(&mut self, entry: Entry) {
        self.wait.is_interrupted = true;
        self.wait.note(entry);
    }

    fn set_error(&mut self, error: &Text) {
        self.wait.record.error = Some(Content::Plain(error.clone())).filter(|_| !self.wait.is_erased);
    }

    fn restart_attempts(&mut self) {
        let wait = &mut self.wait;
        (wait.attempt, wait.is_suspect, wait.record.refunded, wait.record.error) = (0, false, false, None);
    }

    fn end_attempt(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Unstored(error) => {
                self.set_error(error);
                self.move_to(Status::Done, self.now, self.of_attempt(Event::Done));
            }
            // Only once in a cycle, so a handler that always outlasts its worker still runs out of attempts.
            Outcome::Fail { was_stopped: true, .. } if !self.wait.record.refunded => {
                self.wait.record.refunded = true;
                self.hand_back(0);
            }
            Outcome::Fail { error, details, delay_ms, .. } => {
                let entry =
                    Entry { error: details.clone().filter(|_| !self.wait.is_erased), ..self.of_attempt(Event::Failed) };
                self.fail(entry, error, *delay_ms, 0);
            }
            Outcome::HandBack { delay_ms } => self.hand_back(*delay_ms),
            Outcome::Kill(_) | Outcome::Defer(..) if self.wait.is_interrupted => self.cancel(),
            Outcome::Kill(error) => {
                self.set_error(error);
                self.move_to(
                    Status::Dead,
                    self.now,
                    Entry { reason: Some(Content::Plain(error.clone())), ..self.of_attempt(Event::Dead) },
                );
            }
            Outcome::Defer(deferral) => self.defer(&deferral.0, &deferral.1),
        }
    }

    /// The limit on attempts is that of the worker that claimed the wait, or if that is not known `max_attempts`.
    fn fail(&mut self, entry: Entry, error: &Text, delay_ms: Option<u64>, max_attempts: u32) {
        let limit = self.wait.lease.as_ref().map(|lease| lease.max_attempts).filter(|&limit| limit > 0);
        self.wait.note(entry);
        self.set_error(error);
        match delay_ms.filter(|_| self.wait.attempt < limit.unwrap_or(max_attempts)) {
            _ if self.wait.is_interrupted => self.cancel(),
            Some(delay_ms) => self.move_to(Status::Ready, self.now + delay_ms, None),
            None => self.move_to(Status::Dead, self.now, self.of_attempt(Event::Dead)),
        }
    }

    fn hand_back(&mut self, delay_ms: u64) {
        self.wait.note(self.of_attempt(Event::HandedBack));
        self.wait.attempt = self.wait.attempt.saturating_sub(1);
        if self.wait.is_interrupted { self.cancel() } else { self.move_to(Status::Ready, self.now + delay_ms, None) }
    }

    /// Begins a new cycle. After a timeout, the votes on addresses that it repeats count again.
    fn defer(&mut self, condition: &Condition, resealed: &Resealed) {
        self.restart_attempts();
        let wait = &mut self.wait;
        let mut heard: Vec<Slot> = wait.slots.drain(..).filter(|slot| slot.signal.is_some()).collect();
        for signal in heard.iter_mut().filter_map(|slot| slot.signal.as_mut()) {
            signal.note.seal = resealed.signals.get(&signal.name).cloned().unwrap_or_default();
        }
        let is_kept = |slot: &&Slot| !slot.is_past && wait.cause == Some(Cause::Timeout);
        self.kept = Some(heard.iter().filter(is_kept).cloned().collect());
        wait.slots = condition.slots();
        wait.slots.extend(heard.into_iter().map(|slot| Slot { is_past: true, ..slot }));
        (wait.deadline, wait.missing, wait.cause) = (condition.expiry.deadline(self.now), condition.need, None);
        (wait.record.need, wait.record.cycle) = (condition.stored_need(), Some(wait.cycle() + 1));
        (wait.record.seal, wait.record.deferred_at) = (resealed.wait.clone(), Some(self.now));
        (wait.record.approval, wait.record.approval_seal) = (resealed.approval.clone(), resealed.approval_seal.clone());
        let (deadline, entry) = (wait.deadline, wait.listening(Event::Deferred, self.now));
        self.move_to(Status::Waiting, deadline, entry);
    }

    /// Removes all that users wrote. The digest of the key stays, so that the key stays taken, and so does who answered.
    fn erase(&mut self, forgets_signals: bool) {
        let wait = &mut self.wait;
        self.forgotten = wait.slots.drain(..).filter(|_| forgets_signals).collect();
        let strip = |&Entry { event, at, attempt, step, revision, ref by, .. }: &Entry| {
            let by = by.clone().filter(|_| matches!(event, Event::Approved | Event::Rejected));
            Entry { attempt, step, revision, by, ..Entry::new(event, at) }
        };
        let approval = wait.record.approval.as_ref().map(|approval| Box::new(approval.erased()));
        let (history, cycle) = (wait.record.history.iter().map(strip).collect(), wait.record.cycle);
        wait.record = Record { history, cycle, approval, ..Default::default() };
        (wait.is_erased, wait.session) = (true, String::new());
        match wait.status {
            Status::Running if !wait.is_interrupted => self.interrupt(Entry::new(Event::Interrupted, self.now)),
            Status::Waiting | Status::Ready | Status::Dead => self.cancel(),
            _ => {}
        }
    }
}
