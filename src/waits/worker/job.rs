//! One claimed wait, from its claim to the report of its outcome.

use super::events::Action;
use super::exchange::Claimed;
use super::report::Report;
use super::settings::WorkSettings;
use crate::canonical::Text;
use crate::host::{Code, Level, Verbatim};
use crate::waits::reseal::SealedParts;

pub enum Stage {
    /// Its handler has not started, and will once the lease is known to hold. This is the wait's JSON.
    Claimed(Verbatim<Text>),
    Running,
    /// Its outcome is known, and Redis has yet to accept it.
    Ended(Report),
}

pub struct Job {
    /// Names this run of a handler within the worker.
    pub run: u64,
    pub id: String,
    pub lease: String,
    pub cycle: u32,
    pub attempt: u32,
    /// What must be sealed again if the handler defers the wait.
    pub sealed_parts: SealedParts,
    /// 0, 1 or 2, as `isolation.rs` defines it.
    pub risk: u8,
    pub stage: Stage,
    /// When the worker sent the last exchange that granted or renewed the lease. Redis began counting no sooner.
    pub confirmed_at: f64,
    /// Some wait of the queue has been cancelled while it ran. This job's lease is renewed at once, since the answer to
    /// a renewal says whether it was this one.
    pub may_be_interrupted: bool,
    /// Redis has said that the wait is no longer this worker's.
    pub is_lost: bool,
    /// The worker is closing, and `graceMs` has passed while it held this job.
    pub was_stopped: bool,
    /// Its outcome was in an exchange that failed, so Redis may have it already.
    pub was_sent: bool,
    /// Its outcome may have made an exchange fail by its size, so it is sent in a `Purpose::Lone` exchange.
    pub reports_alone: bool,
    /// How many exchanges have failed with only its outcome in them.
    pub lone_failures: u32,
    is_aborted: bool,
}

impl Job {
    /// `stage` chooses the job's first stage. It is given the wait's JSON, or `None` if the wait failed verification.
    pub fn new(
        run: u64,
        claimed: Claimed,
        lease: String,
        confirmed_at: f64,
        settings: &WorkSettings,
        stage: impl FnOnce(Option<Verbatim<Text>>) -> Stage,
    ) -> Self {
        let Claimed { id, cycle, attempt, has_lost_lease, wait, sealed_parts } = claimed;
        let risk = u8::from(has_lost_lease) * (1 + u8::from(attempt >= settings.max_attempts));
        Self {
            run,
            id,
            lease,
            cycle,
            attempt,
            sealed_parts,
            risk,
            stage: stage(wait),
            confirmed_at,
            may_be_interrupted: false,
            is_lost: false,
            was_stopped: false,
            was_sent: false,
            reports_alone: false,
            lone_failures: 0,
            is_aborted: false,
        }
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
        let share = if self.may_be_interrupted { 0.0 } else { settings.lease_ms / 3.0 };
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
        (self.is_running() && !std::mem::replace(&mut self.is_aborted, true)).then_some(Action::Abort {
            run: self.run,
            code,
            message,
        })
    }

    pub fn abort_for_lease(&mut self) -> Option<Action> {
        self.abort(Code::LeaseLost, "Another worker may have taken this wait")
    }

    /// The log line for an outcome that Redis has taken, and that left the wait neither dead nor cancelled.
    /// A handler's error may quote a payload, so it is stored and not logged.
    pub fn outcome_line(&self) -> Option<Action> {
        match self.outcome()? {
            Report::Fail { .. } => Some(Action::about_wait(Level::Info, "[waits] attempt failed", &self.id)),
            Report::Done { error: Some(_), .. } => {
                Some(Action::about_wait(Level::Warn, "[waits] result could not be stored", &self.id))
            }
            _ => None,
        }
    }
}
