//! A worker's options, and the delays that follow from them.

use crate::host::{Code, Failure};
use crate::waits::limits;

const MAX_CONCURRENCY: f64 = 1000.0;
const MAX_BACKOFF_MS: f64 = 3_600_000.0;

#[derive(Default)]
pub struct WorkOptions {
    pub concurrency: Option<f64>,
    pub lease_ms: Option<f64>,
    pub max_attempts: Option<f64>,
    pub backoff_ms: Option<f64>,
    pub poll_ms: Option<f64>,
    pub handler_timeout_ms: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct WorkSettings {
    pub(super) concurrency: usize,
    pub(super) lease_ms: f64,
    pub(super) max_attempts: f64,
    backoff_ms: f64,
    pub(super) poll_ms: f64,
    /// Infinite if there is none.
    pub(super) handler_timeout_ms: f64,
}

impl WorkSettings {
    pub fn new(options: WorkOptions) -> Result<Self, Failure> {
        let concurrency = options.concurrency.unwrap_or(16.0);
        if limits::count("concurrency", concurrency, 1)? > MAX_CONCURRENCY {
            return Err(Code::OutOfRange.for_number("concurrency", &format!("at most {MAX_CONCURRENCY}"), concurrency));
        }
        let timeout = options.handler_timeout_ms.filter(|&ms| ms != f64::INFINITY);
        Ok(Self {
            concurrency: concurrency as usize,
            lease_ms: limits::positive_span("leaseMs", options.lease_ms.unwrap_or(30_000.0))?,
            max_attempts: limits::count("maxAttempts", options.max_attempts.unwrap_or(5.0), 1)?,
            backoff_ms: limits::span("backoffMs", options.backoff_ms.unwrap_or(1000.0))?,
            poll_ms: limits::positive_span("pollMs", options.poll_ms.unwrap_or(100.0))?,
            handler_timeout_ms: timeout
                .map_or(Ok(f64::INFINITY), |ms| limits::positive_span("handlerTimeoutMs", ms))?,
        })
    }

    pub(super) fn is_final(&self, attempt: u64) -> bool {
        attempt as f64 >= self.max_attempts
    }

    /// The delay after a failed attempt. `chance`, from 0 to 1, adds up to a quarter.
    pub(super) fn backoff(&self, attempt: u64, chance: f64) -> f64 {
        let doubled = self.backoff_ms * 2f64.powi(attempt.clamp(1, 64) as i32 - 1);
        (doubled * (1.0 + chance / 4.0)).min(MAX_BACKOFF_MS).ceil()
    }

    /// The pause after this many failed exchanges in a row. It stays short enough to renew a lease in time.
    pub(super) fn pause(&self, failures: u32) -> f64 {
        (25.0 * 2f64.powi(failures.min(16) as i32)).min(self.lease_ms / 4.0).clamp(10.0, 5000.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_doubles_with_jitter_up_to_an_hour() {
        let settings = WorkSettings::new(WorkOptions::default()).unwrap();
        assert_eq!(
            [1, 2, 3, 13, u64::MAX].map(|attempt| settings.backoff(attempt, 0.0)),
            [1e3, 2e3, 4e3, 3.6e6, 3.6e6]
        );
        assert_eq!(settings.backoff(2, 1.0), 2500.0);
    }
}
