//! A worker's options, and the delays that follow from them.

use crate::host::Failure;
use crate::waits::approval::calls::Courier;
use crate::waits::limits;

const MAX_CONCURRENCY: u32 = 1000;
/// How often an idle worker looks when no message would wake it.
pub const POLL_MS: f64 = 100.0;
/// How often it looks when a message would wake it. These polls only make up for a lost message.
const SUBSCRIBED_POLL_MS: f64 = 10_000.0;

#[derive(Clone, Default)]
pub struct WorkOptions {
    pub concurrency: Option<f64>,
    pub lease_ms: Option<f64>,
    pub max_attempts: Option<f64>,
    pub backoff_ms: Option<f64>,
    pub poll_ms: Option<f64>,
    pub handler_timeout_ms: Option<f64>,
    pub grace_ms: Option<f64>,
    /// It stops once nothing is due.
    pub is_drain: bool,
    /// It has an `onVeto`.
    pub takes_vetoes: bool,
    /// It has an `onNotice`.
    pub takes_notices: bool,
    /// Where its subscriber listens, if it has one.
    pub channel: Option<String>,
}

#[derive(Clone)]
pub struct WorkSettings {
    pub(super) concurrency: usize,
    pub(super) lease_ms: f64,
    pub(super) max_attempts: u32,
    pub(super) backoff_ms: f64,
    pub(super) poll_ms: f64,
    pub(super) grace_ms: Option<f64>,
    pub(super) is_drain: bool,
    pub(super) takes_vetoes: bool,
    pub(super) takes_notices: bool,
    pub(super) channel: Option<String>,
}

impl WorkSettings {
    pub fn new(options: WorkOptions) -> Result<Self, Failure> {
        let span = |field, ms| limits::span(field, ms).map(|ms| ms as f64);
        let positive_span = |field, ms| limits::positive_span(field, ms).map(|ms| ms as f64);
        let finite = |ms: Option<f64>| ms.filter(|&ms| ms != f64::INFINITY);
        let default_poll_ms = if options.channel.is_some() { SUBSCRIBED_POLL_MS } else { POLL_MS };
        let concurrency = options.concurrency.unwrap_or(16.0);
        // This limit is only checked here. The worker's host enforces it, since only it knows when a handler starts.
        finite(options.handler_timeout_ms).map(|ms| positive_span("handlerTimeoutMs", ms)).transpose()?;
        Ok(Self {
            concurrency: limits::count_up_to("concurrency", concurrency, MAX_CONCURRENCY)? as usize,
            lease_ms: positive_span("leaseMs", options.lease_ms.unwrap_or(30_000.0))?,
            max_attempts: limits::count("maxAttempts", options.max_attempts.unwrap_or(12.0), 1)?,
            backoff_ms: span("backoffMs", options.backoff_ms.unwrap_or(1000.0))?,
            poll_ms: positive_span("pollMs", options.poll_ms.unwrap_or(default_poll_ms))?,
            grace_ms: finite(options.grace_ms).map(|ms| span("graceMs", ms)).transpose()?,
            is_drain: options.is_drain,
            takes_vetoes: options.takes_vetoes,
            takes_notices: options.takes_notices,
            channel: options.channel,
        })
    }

    pub(super) fn courier(&self) -> Courier {
        let Self { concurrency, lease_ms, max_attempts, backoff_ms, .. } = *self;
        Courier { concurrency, lease_ms, max_attempts, backoff_ms }
    }

    /// The pause after this many failed exchanges in a row. It stays short enough to renew a lease in time.
    pub(super) fn pause(&self, failures: u32) -> f64 {
        (25.0 * 2f64.powi(failures.min(16) as i32)).min(self.lease_ms / 4.0).clamp(10.0, 5000.0)
    }

    /// How long an exchange may go unanswered before it has failed.
    pub(super) fn request_timeout_ms(&self) -> f64 {
        (self.lease_ms / 2.0).clamp(1000.0, 30_000.0)
    }

    /// How long an exchange may go unanswered before the worker logs a warning.
    pub(super) fn stall_ms(&self) -> f64 {
        (self.lease_ms * 0.75).min(self.request_timeout_ms())
    }
}
