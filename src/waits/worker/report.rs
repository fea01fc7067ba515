//! What a worker tells Redis of a wait that it holds. `lua/reports.lua` has a function for each kind.

use serde::Serialize;
use serde_with::skip_serializing_none;

use super::events::Ending;
use super::job::Job;
use super::settings::WorkSettings;
use crate::canonical::Text;
use crate::host::to_json;
use crate::waits::address::quoted;
use crate::waits::condition::{Condition, EncodedCondition};
use crate::waits::limits::{self, Number};
use crate::waits::queue::Settings;
use crate::waits::reseal::SignalSeal;

const MAX_ERROR_CHARS: usize = 2000;
/// A report up to this size is unlikely to be why an exchange failed. It is blamed only after many failures.
const SMALL_BYTES: usize = 2 << 10;
const UNSENDABLE: &str = "could not be sent: Redis, the link or the client refuses a request of its size";

/// Every kind but `Renew` is an outcome, and ends the attempt. Each `error` is a message as a JSON string.
#[skip_serializing_none]
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Report {
    Renew,
    /// The handler returned. `error` says why its result cannot be stored.
    Done {
        #[serde(skip)]
        result: Option<Text>,
        error: Option<String>,
    },
    /// The handler threw. The wait runs again after `delay_ms`, and without one is dead at once. `was_stopped` means
    /// that the closing worker had told the handler to stop.
    Fail {
        error: String,
        details: Option<String>,
        delay_ms: Option<u64>,
        was_stopped: bool,
    },
    /// The wait is dead although no handler threw: it failed verification, or it cannot be deferred.
    Kill {
        error: String,
    },
    Defer {
        condition: EncodedCondition,
        seals: Vec<SignalSeal>,
    },
    /// No handler saw the wait, so the attempt does not count. It is ready again after `delay_ms`.
    HandBack {
        delay_ms: u64,
    },
}

fn stored_error(message: &str) -> String {
    quoted(&message.chars().take(MAX_ERROR_CHARS).collect::<String>().into())
}

impl Report {
    pub(super) fn kill(error: &str) -> Self {
        Self::Kill { error: stored_error(error) }
    }

    fn without_result(error: &str) -> Self {
        Self::Done { result: None, error: Some(stored_error(error)) }
    }

    /// The outcome to report for a handler's ending. `jitter`, from 0 to 1, spreads the backoff.
    pub(super) fn of(ending: Ending, job: &Job, queue: &Settings, settings: &WorkSettings, jitter: f64) -> Self {
        let backoff = settings.backoff(job.attempt, jitter);
        match ending {
            Ending::Returned { result } => match result.as_ref().map(|result| limits::json("result", result).err()) {
                Some(Some(refusal)) => Self::without_result(refusal.message()),
                _ => Self::Done { result, error: None },
            },
            Ending::Unstorable { message } => Self::without_result(&message.to_utf8()),
            Ending::Threw { message, details, is_fatal, retry_after_ms } => {
                let was_stopped = job.was_stopped && !is_fatal;
                let asked = retry_after_ms.and_then(|Number(ms)| limits::span("ms", ms).ok());
                let delay_ms = (!is_fatal).then(|| if was_stopped { 0 } else { asked.unwrap_or(backoff) });
                Self::Fail { error: stored_error(&message.to_utf8()), details: Some(details), delay_ms, was_stopped }
            }
            Ending::Deferred(_) if job.cycle >= queue.max_cycles => Self::kill("cycle_cap_exceeded"),
            Ending::Deferred(args) => match Condition::new(&args) {
                Ok(condition) => {
                    let (condition, seals) = job.sealed_parts.reseal(&job.id, condition, &queue.seals);
                    Self::Defer { condition, seals }
                }
                Err(refusal) => Self::kill(refusal.message()),
            },
        }
    }

    /// About how much it adds to a request.
    pub(super) fn bytes(&self) -> usize {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        match self {
            Self::Done { result, error } => result.as_ref().map_or(0, Text::len) + length(error),
            Self::Fail { error, details, .. } => error.len() + length(details),
            Self::Defer { .. } => to_json(self).len(),
            Self::Renew | Self::Kill { .. } | Self::HandBack { .. } => 0,
        }
    }

    pub(super) fn is_large(&self) -> bool {
        self.bytes() > SMALL_BYTES
    }

    /// Replaces an outcome that has proved too large to send with a small one. A result or an error's details are
    /// dropped. A deferral cannot do without its condition, so its wait is killed.
    pub(super) fn shrink(&mut self) {
        *self = match *self {
            Self::Renew | Self::Kill { .. } | Self::HandBack { .. } | Self::Done { result: None, error: None } => {
                return;
            }
            Self::Fail { delay_ms, was_stopped, .. } => {
                Self::Fail { error: stored_error(&format!("error {UNSENDABLE}")), details: None, delay_ms, was_stopped }
            }
            Self::Defer { .. } => Self::kill(&format!("defer {UNSENDABLE}")),
            Self::Done { .. } => Self::without_result(&format!("result {UNSENDABLE}")),
        };
    }
}
