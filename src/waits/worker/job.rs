//! One claimed wait, from its claim to the report of its outcome.

use serde_json::value::RawValue;

use super::events::{Action, Ending};
use super::exchange::Report;
use super::settings::WorkSettings;
use crate::canonical::Text;
use crate::host::{Code, Level, Verbatim};
use crate::waits::condition::Condition;
use crate::waits::limits::{self, Number};
use crate::waits::queue::Settings;
use crate::waits::row::Row;
use crate::waits::rules::{Backoff, Outcome};

const MAX_ERROR_CHARS: usize = 2000;
/// An outcome up to this size is unlikely to be why an exchange failed.
const SMALL_BYTES: usize = 2 << 10;
const UNSENDABLE: &str = "could not be sent: Redis, the link or the client refuses a request of its size";

pub enum Stage {
    /// Its handler has not started, and will once the lease is known to hold. This is the wait's JSON.
    Claimed(Verbatim<Text>),
    Running,
    /// Its outcome is known, and Redis has yet to accept it.
    Ended(Report),
}

impl Stage {
    pub fn hand_back(delay_ms: u64) -> Self {
        Self::Ended(Report::Rule(Outcome::HandBack { delay_ms }))
    }
}

pub struct Job {
    /// Names this run of a handler within the worker.
    pub run: u64,
    pub row: Row,
    pub stage: Stage,
    /// When the worker sent the last exchange that granted or renewed the lease. Redis began counting no sooner.
    pub confirmed_at: f64,
    /// Its lease is renewed at once: it may have been interrupted, or Redis takes it to have run out.
    pub is_in_doubt: bool,
    /// Redis has said that the wait is no longer this worker's.
    pub is_lost: bool,
    /// The worker is closing, and `graceMs` has passed while it held this job.
    pub was_stopped: bool,
    /// How many exchanges have failed with its outcome in them. After one, Redis may have the outcome already.
    pub failures: u32,
    is_aborted: bool,
}

fn clipped(message: &str) -> Text {
    message.chars().take(MAX_ERROR_CHARS).collect::<String>().into()
}

impl Job {
    pub fn new(run: u64, row: Row, stage: Stage, confirmed_at: f64) -> Self {
        let (is_in_doubt, is_lost, was_stopped, is_aborted) = (false, false, false, false);
        Self { run, row, stage, confirmed_at, is_in_doubt, is_lost, was_stopped, failures: 0, is_aborted }
    }

    pub fn id(&self) -> &str {
        &self.row.wait.id
    }

    /// 0, 1 or 2, as `take` in `lua/working.lua` defines it.
    pub fn risk(&self, settings: &WorkSettings) -> u8 {
        u8::from(self.row.wait.is_suspect) * (1 + u8::from(self.row.wait.attempt >= settings.max_attempts))
    }

    pub fn outcome(&self) -> Option<&Report> {
        if let Stage::Ended(report) = &self.stage { Some(report) } else { None }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running)
    }

    pub fn is_unstarted(&self) -> bool {
        matches!(self.stage, Stage::Claimed(_))
    }

    pub fn lease_end(&self, settings: &WorkSettings) -> f64 {
        self.confirmed_at + settings.lease_ms
    }

    /// When to renew the lease: after a third of it, which leaves time to try again if the renewal fails.
    pub fn renewal_at(&self, settings: &WorkSettings) -> Option<f64> {
        let share = if self.is_in_doubt { 0.0 } else { settings.lease_ms / 3.0 };
        (!self.is_lost).then_some(self.confirmed_at + share)
    }

    /// When its handler must be told that the lease may be lost.
    pub fn abort_at(&self, settings: &WorkSettings) -> Option<f64> {
        (self.is_running() && !self.is_aborted).then(|| self.lease_end(settings))
    }

    pub fn start(&mut self) -> Option<Action> {
        match std::mem::replace(&mut self.stage, Stage::Running) {
            Stage::Claimed(wait) => Some(Action::Start { run: self.run, wait }),
            other => {
                self.stage = other;
                None
            }
        }
    }

    /// Gives the action that fires the handler's abort signal, unless it has fired or the handler is not running.
    pub fn abort(&mut self, code: Code, message: &'static str) -> Option<Action> {
        let is_first = self.is_running() && !std::mem::replace(&mut self.is_aborted, true);
        is_first.then_some(Action::Abort { run: self.run, code, message })
    }

    pub fn abort_for_lease(&mut self) -> Option<Action> {
        self.abort(Code::LeaseLost, "Another worker may have taken this wait")
    }

    /// Makes an outcome of how its handler ended.
    pub fn end(&mut self, ending: Ending, queue: &Settings, backoff: Backoff) {
        self.stage = Stage::Ended(Report::Rule(match ending {
            Ending::Returned { result } => {
                let stored = |result: Text| {
                    limits::json("result", &result)?;
                    let result = queue.cipher.encrypt(self.id(), "result", result);
                    limits::request("result", result.len(), queue.max_request_bytes).map(|()| result)
                };
                match result.map(stored).transpose() {
                    Ok(result) => return self.stage = Stage::Ended(Report::Done(result.unwrap_or_default())),
                    Err(refusal) => Outcome::Unstored(refusal.message().into()),
                }
            }
            Ending::Unstorable { message } => Outcome::Unstored(clipped(&message.to_utf8())),
            Ending::Threw { message, details, is_fatal, retry_after_ms } => {
                let was_stopped = self.was_stopped && !is_fatal;
                let asked = retry_after_ms.and_then(|Number(ms)| limits::span("ms", ms).ok());
                let delay_ms = if was_stopped { 0 } else { asked.unwrap_or(backoff.after(self.row.wait.attempt)) };
                let (error, details) = (clipped(&message.to_utf8()), RawValue::from_string(details).ok());
                Outcome::Fail { error, details, delay_ms: (!is_fatal).then_some(delay_ms), was_stopped }
            }
            Ending::Deferred(_) if self.row.wait.cycle() >= queue.max_cycles => {
                Outcome::Kill("cycle_cap_exceeded".into())
            }
            Ending::Deferred(args) => {
                match Condition::new(&args).and_then(|next| Ok((self.row.reseal(&next, &queue.seals)?, next))) {
                    Ok((resealed, next)) => Outcome::Defer(Box::new((next, resealed))),
                    Err(refusal) => Outcome::Kill(refusal.message().into()),
                }
            }
        }));
    }

    /// About how much its outcome adds to a request.
    pub fn outcome_bytes(&self) -> usize {
        match self.outcome() {
            Some(Report::Done(result)) => result.len(),
            Some(Report::Rule(Outcome::Fail { error, details, .. })) => {
                error.len() + details.as_ref().map_or(0, |details| details.get().len())
            }
            Some(Report::Rule(Outcome::Defer(deferral))) => deferral.0.bytes(),
            _ => 0,
        }
    }

    /// Replaces a large outcome with a small one. A result or an error's details are dropped. A deferral cannot do
    /// without its condition, so its wait is killed.
    pub fn shrink_outcome(&mut self) {
        let unsendable = |what: &str| format!("{what} {UNSENDABLE}").into();
        self.stage = Stage::Ended(Report::Rule(match self.outcome().filter(|_| self.outcome_bytes() > SMALL_BYTES) {
            Some(Report::Done(_)) => Outcome::Unstored(unsendable("result")),
            Some(&Report::Rule(Outcome::Fail { delay_ms, was_stopped, .. })) => {
                Outcome::Fail { error: unsendable("error"), details: None, delay_ms, was_stopped }
            }
            Some(_) => Outcome::Kill(unsendable("defer")),
            None => return,
        }));
    }

    /// The log line for an outcome that Redis has taken, and that left the wait neither dead nor cancelled.
    /// A handler's error may quote a payload, so it is stored and not logged.
    pub fn outcome_line(&self) -> Option<Action> {
        match self.outcome()? {
            Report::Rule(Outcome::Fail { .. }) => {
                Some(Action::about_wait(Level::Info, "[waits] attempt failed", self.id()))
            }
            Report::Rule(Outcome::Unstored(_)) => {
                Some(Action::about_wait(Level::Warn, "[waits] result could not be stored", self.id()))
            }
            _ => None,
        }
    }
}
