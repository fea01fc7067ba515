//! A wait, as Rust types. Times are milliseconds by Redis's clock.
//!
//! # The system in short
//!
//! A **wait** is a parked intent. It listens on **addresses**, each in a **slot**, until enough signals, a veto or its
//! deadline decide it. In place of signals it may need an **approval** by people. Then a worker claims it, and holds
//! a **lease** while a handler makes an **attempt**. A handler that defers begins a new **cycle** of listening.
//!
//! ```text
//!   waiting -> ready      signals or the deadline decide it         the script
//!   waiting -> ready      people approve or reject it               a rule
//!   ready   -> running    a worker claims it                        the script
//!   running -> done       its handler returns                       the script
//!   running -> waiting    its handler defers                        a rule
//!   running -> ready      it fails, or is handed back               a rule
//!   running -> dead       it fails, and may not be tried again      a rule
//!   dead    -> ready      someone retries it                        a rule
//!   any but done -> cancelled                                       a rule
//! ```
//!
//! The script in `lua/` does what must take one round trip. It knows a wait's header and slots, keeps the index in line
//! with them, and treats the record as text. Every other change is a pure function of `rules.rs`: `steering.rs` reads
//! the wait, applies the rule, and commits the result if the wait is unchanged. If not, it applies the rule again.
//!
//! # Invariants
//!
//! - Each change raises `version`, so a commit never overwrites what it has not seen.
//! - A wait hears the signals that are on their way before anything else touches it.
//! - A worker's report counts only under the wait's current lease.
//! - The header is the truth. The history is only ever shown.
//! - Nothing stored is trusted: a handler sees a wait only after `row.rs` has verified it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use super::address::Address;
use super::approval::Approval;
use super::approval::notices::{Kind, Notices};
use super::cipher::Content;
use crate::canonical::Text;

/// A history keeps its first entry, this many of the latest, and every answer and reassignment.
const LATEST_ENTRIES: usize = 99;
/// A history keeps the details of its latest errors up to this size, since every change rewrites it.
const ERROR_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Waiting,
    Ready,
    Running,
    Done,
    Dead,
    Cancelled,
}

impl Status {
    pub const ALL: [Self; 6] = [Self::Waiting, Self::Ready, Self::Running, Self::Done, Self::Dead, Self::Cancelled];

    pub fn name(self) -> &'static str {
        ["waiting", "ready", "running", "done", "dead", "cancelled"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }

    /// The sorted sets that hold such waits.
    pub fn sets(self) -> Vec<&'static str> {
        if self == Self::Ready { vec!["ready", "timedOut"] } else { vec![self.name()] }
    }

    /// Nothing but its removal can follow.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}

/// What decided a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Signal,
    Veto,
    Timeout,
    Approval,
    Rejection,
}

#[derive(Clone, Debug, Default)]
pub struct Wait {
    pub id: String,
    pub status: Status,
    /// 0 for a wait that is still stored in an old format.
    pub version: u64,
    /// The queue's sequence number at the park, and when the wait last began to listen.
    pub born: u64,
    pub listened: u64,
    pub parked_at: u64,
    pub deadline: u64,
    /// How many more signals it needs.
    pub missing: u32,
    pub attempt: u32,
    pub cause: Option<Cause>,
    /// It was cancelled or erased while it ran.
    pub is_interrupted: bool,
    pub is_erased: bool,
    /// It has lost a lease in this cycle, so it may be what crashed a process.
    pub is_suspect: bool,
    pub is_renewed: bool,
    /// The latest expiry of a signal that it has heard. Its id stays taken until then.
    pub taken_until: u64,
    pub lease: Option<Lease>,
    /// The digests by which the index knows its session and its key.
    pub session: String,
    pub key: String,
    /// Those of this cycle, `on` before `unless`, and then those whose signals it heard in earlier cycles.
    pub slots: Vec<Slot>,
    pub record: Record,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// The worker's id, and the number of its claim.
    pub claim: String,
    /// The limit of the worker that claimed the wait, or 0 if that is not known.
    pub max_attempts: u32,
    pub started_at: u64,
}

#[derive(Clone, Debug)]
pub struct Slot {
    /// Absent if the record is unreadable.
    pub address: Option<Address>,
    pub digest: String,
    pub is_veto: bool,
    /// The wait no longer listens here. The slot is kept for its signal.
    pub is_past: bool,
    pub signal: Option<Signal>,
}

#[derive(Clone, Debug)]
pub struct Signal {
    /// Orders signals as Redis received them.
    pub seq: i64,
    pub at: u64,
    /// The bytes of its data, which is stored once, under `name`.
    pub size: usize,
    pub name: String,
    pub note: SignalNote,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What only Rust reads of a signal.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct SignalNote {
    #[serde(skip_serializing_if = "is_default")]
    pub by: Option<Text>,
    /// The seal, and then the digest of the data if there is any.
    #[serde(skip_serializing_if = "is_default")]
    pub seal: String,
    /// It was sent to one wait alone.
    #[serde(skip_serializing_if = "is_default")]
    pub direct: bool,
    /// It is a veto whose contents were erased.
    #[serde(skip_serializing_if = "is_default")]
    pub erased: bool,
    /// Its data is stored as "<seal> <data>", with the seal of the first release.
    #[serde(skip_serializing_if = "is_default")]
    pub prefixed: bool,
}

/// What only Rust reads of a wait.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The slots' addresses, while the record is stored.
    pub on: Vec<Address>,
    /// Each is 1 if it is absent.
    pub need: Option<u32>,
    pub cycle: Option<u32>,
    pub seal: Option<String>,
    pub error: Option<Content>,
    /// A closing worker has given it an attempt back in this cycle.
    #[serde(skip_serializing_if = "is_default")]
    pub refunded: bool,
    /// If the body is large, the part of its envelope that a brief listing shows.
    pub summary: Option<Box<RawValue>>,
    pub deferred_at: Option<u64>,
    pub approval: Option<Box<Approval>>,
    pub approval_seal: Option<String>,
    pub notices: Option<Box<Notices>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    #[default]
    Parked,
    Heard,
    TimedOut,
    Started,
    Failed,
    LeaseLost,
    HandedBack,
    Deferred,
    Rescheduled,
    Interrupted,
    Dead,
    Retried,
    Cancelled,
    Done,
    Erased,
    Approved,
    Rejected,
    Reassigned,
    NoticeFailed,
}

/// An entry of a history, as it is stored and as callers get it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub at: u64,
    pub event: Event,
    pub attempt: Option<u32>,
    pub deadline: Option<u64>,
    pub signal: Option<Text>,
    pub correlation_id: Option<Text>,
    pub by: Option<Text>,
    pub reason: Option<Content>,
    pub error: Option<Box<RawValue>>,
    pub comment: Option<Content>,
    pub step: Option<usize>,
    pub revision: Option<u32>,
    pub from: Option<Text>,
    pub to: Option<Text>,
    pub notice: Option<Kind>,
}

impl Entry {
    pub fn new(event: Event, at: u64) -> Self {
        Self { at, event, ..Self::default() }
    }

    pub fn on(self, address: Option<&Address>) -> Self {
        let (signal, correlation_id) = address.map(|Address(signal, id)| (signal.clone(), id.clone())).unzip();
        Self { signal, correlation_id, ..self }
    }
}

impl Wait {
    pub fn need(&self) -> u32 {
        self.record.need.unwrap_or(1)
    }

    pub fn cycle(&self) -> u32 {
        self.record.cycle.unwrap_or(1)
    }

    pub fn current_slots(&self) -> impl Iterator<Item = &Slot> + Clone {
        self.slots.iter().filter(|slot| !slot.is_past)
    }

    /// Whether a signal or a new deadline can still make a difference.
    pub fn is_undecided(&self, now: u64) -> bool {
        self.status == Status::Waiting && self.deadline > now
    }

    /// The signals that it has heard in any cycle, oldest first.
    pub fn heard(&self) -> Vec<(&Slot, &Signal)> {
        let mut heard: Vec<_> = self.slots.iter().filter_map(|slot| Some((slot, slot.signal.as_ref()?))).collect();
        heard.sort_by_key(|(_, signal)| signal.seq);
        heard
    }

    /// The signal that decided this cycle: the last that counts.
    pub fn decider(&self) -> Option<(&Slot, &Signal)> {
        let is_veto = self.cause.filter(|cause| matches!(cause, Cause::Signal | Cause::Veto))? == Cause::Veto;
        self.heard().into_iter().rfind(|(slot, _)| !slot.is_past && slot.is_veto == is_veto)
    }

    /// The entry that says what this cycle listens for.
    pub fn listening(&self, event: Event, at: u64) -> Entry {
        let only =
            self.slots.first().filter(|_| self.current_slots().count() == 1 && self.current_approval().is_none());
        Entry { deadline: Some(self.deadline), ..Entry::new(event, at) }.on(only.and_then(|slot| slot.address.as_ref()))
    }

    /// Adds an entry to the history, and keeps that within its limits.
    pub fn note(&mut self, entry: Entry) {
        let history = &mut self.record.history;
        history.push(entry);
        if history.len() > LATEST_ENTRIES + 1 {
            let is_lasting =
                |entry: &Entry| matches!(entry.event, Event::Approved | Event::Rejected | Event::Reassigned);
            history.extract_if(1..history.len() - LATEST_ENTRIES, |entry| !is_lasting(entry)).for_each(drop);
        }
        let mut bytes = 0;
        for entry in history.iter_mut().rev() {
            bytes += entry.error.as_ref().map_or(0, |error| error.get().len());
            entry.error.take_if(|_| bytes > ERROR_BYTES);
        }
    }
}
