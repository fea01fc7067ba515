//! When a worker sends an exchange, and what it puts in it.

use super::Worker;
use super::exchange::{Arguments, Exchange, ReportArgument};
use super::job::Job;
use super::report::Report;
use crate::waits::request::Sleep;

/// How often a worker with a handler running asks whether a wait has been interrupted.
const INTERRUPT_CHECK_MS: f64 = 400.0;
/// An exchange may claim for this long after it is sent, and two round trips more.
const CLAIM_WINDOW_MS: f64 = 1000.0;
/// Once a `ReplyTimer` is due, it allows at least this long for a reply that has arrived to be read.
const READING_MS: f64 = 10.0;

/// Why an exchange is sent, which decides what it carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The ordinary exchange. It carries reports, does upkeep and claims waits.
    Work,
    /// An empty exchange, sent while a handler runs, to learn whether a running wait has been cancelled.
    Check,
    /// The small exchange after a failure. If it gets through, Redis is up, and the failed one may have been too large.
    /// It carries only renewals, which are writes, so it also fails on a Redis that takes no writes.
    Probe,
    /// One outcome that may have made an exchange fail, and nothing else, so that it cannot fail other reports again.
    Lone,
}

/// A timer for a reply. If the event loop was blocked when it fell due, the reply may be waiting unread. So the first
/// time that it is found due, it is extended by as long as it is overdue, up to a limit.
pub(super) struct ReplyTimer {
    at: f64,
    is_extended: bool,
}

impl ReplyTimer {
    fn until(at: f64) -> Self {
        Self { at, is_extended: false }
    }

    pub fn has_run_out(&mut self, now: f64, most_extra_ms: f64) -> bool {
        if now >= self.at && !std::mem::replace(&mut self.is_extended, true) {
            self.at = now + (now - self.at).min(most_extra_ms) + READING_MS;
        }
        now >= self.at
    }
}

pub(super) struct InFlight {
    pub purpose: Purpose,
    /// For each report, the job's `run`, and `true` if the report is its outcome or `false` if it is a renewal.
    pub reported: Vec<(u64, bool)>,
    pub capacity: usize,
    pub risk_allowed: u8,
    /// Another worker of the process held the reservation for risky waits, so this exchange could claim none.
    pub lacked_reservation: bool,
    /// When the worker warns that Redis is slow. It is `None` once the worker has.
    pub stall: Option<ReplyTimer>,
    pub timeout: ReplyTimer,
}

impl InFlight {
    pub fn next_check(&self) -> f64 {
        self.stall.as_ref().map_or(self.timeout.at, |stall| stall.at.min(self.timeout.at))
    }

    pub fn hurry(&mut self, deadline: f64) {
        self.timeout.at = self.timeout.at.min(deadline);
    }
}

impl Worker {
    /// When `transmit` will have an exchange to give.
    pub fn transmit_at(&self) -> Option<f64> {
        if self.isolation.is_none() || self.link.in_flight.is_some() {
            return None;
        }
        let check_at = self.jobs.iter().any(|job| job.is_running() && !job.is_lost);
        let check_at = check_at.then_some(self.link.sent_at + INTERRUPT_CHECK_MS);
        let lone_at = self.jobs.iter().any(|job| job.reports_alone).then_some(self.link.sent_at);
        self.link.paused_until.or_else(|| [self.work_at(), check_at, lone_at].into_iter().flatten().reduce(f64::min))
    }

    /// When there is an outcome to report, a lease to renew, or room for a wait that may be due.
    fn work_at(&self) -> Option<f64> {
        let has_room = self.closing.is_none() && self.jobs.len() < self.settings.concurrency;
        let due = |job: &Job| match job.outcome() {
            Some(_) if !job.reports_alone => Some(self.link.sent_at),
            _ => job.renewal_at(&self.settings),
        };
        self.jobs.iter().filter_map(due).chain(self.poll_at.filter(|_| has_room)).reduce(f64::min)
    }

    fn purpose(&self, now: f64) -> Purpose {
        let has_work = self.work_at().is_some_and(|at| at <= now);
        // A lone outcome may take a whole timeout to fail, and a lease may last only two timeouts. So after a failure,
        // the renewals that are due go before the next lone outcome.
        let is_renewal_urgent = || {
            let is_due = |job: &Job| job.renewal_at(&self.settings).is_some_and(|at| at <= now);
            self.jobs.iter().any(|job| job.confirmed_at < self.link.failed_at && is_due(job))
        };
        if self.link.failures > 0 {
            Purpose::Probe
        } else if self.jobs.iter().any(|job| job.reports_alone)
            && !(has_work && self.link.was_lone)
            && !is_renewal_urgent()
        {
            Purpose::Lone
        } else if has_work {
            Purpose::Work
        } else {
            Purpose::Check
        }
    }

    /// The indices of the jobs to report on, each with `true` to report its outcome or `false` to renew its lease. The
    /// oldest leases go first, so that the throttle's limits cannot leave a job out for ever.
    fn choose_reports(&self, purpose: Purpose, now: f64) -> Vec<(usize, bool)> {
        let mut indices: Vec<usize> = (0..self.jobs.len()).filter(|&index| !self.jobs[index].is_lost).collect();
        indices.sort_by(|&a, &b| self.jobs[a].confirmed_at.total_cmp(&self.jobs[b].confirmed_at));
        let (limit, mut bytes) = (self.throttle.reports, 0);
        let indices = indices.into_iter();
        match purpose {
            Purpose::Check => Vec::new(),
            Purpose::Lone => {
                indices.filter(|&index| self.jobs[index].reports_alone).take(1).map(|it| (it, true)).collect()
            }
            Purpose::Probe => {
                // Each further failure halves the probe, in case the probe itself is too large.
                indices.take((limit >> (self.link.failures - 1).min(8)).max(1)).map(|it| (it, false)).collect()
            }
            Purpose::Work => {
                let choose = |index: usize| {
                    let job = &self.jobs[index];
                    let size = job.outcome().filter(|_| !job.reports_alone).map(Report::bytes);
                    let fits = size.filter(|size| bytes == 0 || bytes + size <= self.throttle.bytes);
                    bytes += fits.unwrap_or_default();
                    let is_renewal_due = job.renewal_at(&self.settings).is_some_and(|at| at <= now);
                    (fits.is_some() || is_renewal_due).then_some((index, fits.is_some()))
                };
                indices.filter_map(choose).take(limit).collect()
            }
        }
    }

    /// The next exchange, if one is due. The host asks as late as it can, so that the exchange carries the most.
    pub fn transmit(&mut self, now: f64) -> Option<Exchange> {
        self.transmit_at().filter(|&at| at <= now)?;
        let purpose = self.purpose(now);
        let chosen = self.choose_reports(purpose, now);

        // A job whose outcome is in this exchange frees its slot, and its risk, for the claim in the same exchange.
        let mut stays = vec![true; self.jobs.len()];
        chosen.iter().for_each(|&(index, is_outcome)| stays[index] = !is_outcome);
        let staying = || self.jobs.iter().zip(&stays).filter(|(_, stays)| **stays).map(|(job, _)| job.risk);
        let may_claim = purpose == Purpose::Work && self.closing.is_none() && !self.is_link_too_slow();
        let room = self.settings.concurrency.saturating_sub(staying().count());
        let capacity = if may_claim { room.min(self.throttle.claims) } else { 0 };
        let reservation = (self.isolation.as_ref().filter(|_| self.is_risky_wait_due && capacity > 0))
            .map(|isolation| isolation.reserve(staying().max().unwrap_or_default()));
        let risk_allowed = reservation.flatten().unwrap_or_default();

        let (number, claim_until) = (self.link.sent + 1, now + CLAIM_WINDOW_MS + 2.0 * self.link.round_trip_ms);
        let reports = chosen.iter().map(|&(index, is_outcome)| {
            let job = &self.jobs[index];
            let report = job.outcome().filter(|_| is_outcome).unwrap_or(&Report::Renew);
            ReportArgument { id: &job.id, lease: &job.lease, report, result: None }
        });
        let channel = self.settings.channel.as_ref().filter(|_| self.is_subscribed);
        let operation = Arguments {
            id: &self.id,
            number,
            answered: self.link.answered,
            undo_delay_ms: self.throttle.undo_delay_ms(),
            claim_by: (claim_until + self.link.clock_offset) as u64,
            capacity,
            reply_bytes: self.throttle.bytes,
            risk_allowed,
            does_upkeep: purpose == Purpose::Work,
            takes_vetoes: self.settings.takes_vetoes,
            lease_ms: self.settings.lease_ms as u64,
            max_attempts: self.settings.max_attempts,
            retention_ms: self.queue.retention_ms,
            sleep: channel.map(|channel| Sleep { channel: channel.clone(), ms: self.settings.poll_ms as u64 }),
            reports: reports.collect(),
        }
        .into_operation();

        if capacity > 0 {
            self.link.may_claim_until = Some(claim_until);
        }
        if purpose == Purpose::Work {
            self.poll_at = None;
        }
        if purpose != Purpose::Probe {
            self.link.was_lone = purpose == Purpose::Lone;
        }
        (self.link.sent, self.link.sent_at, self.link.paused_until) = (number, now, None);
        self.link.in_flight = Some(InFlight {
            purpose,
            reported: chosen.iter().map(|&(index, is_outcome)| (self.jobs[index].run, is_outcome)).collect(),
            capacity,
            risk_allowed,
            lacked_reservation: reservation == Some(None),
            stall: Some(ReplyTimer::until(now + self.settings.stall_ms())),
            timeout: ReplyTimer::until(now + self.settings.request_timeout_ms()),
        });
        Some(Exchange { number, operation, goes_alone: self.throttle.is_lowered() || purpose == Purpose::Lone })
    }
}
