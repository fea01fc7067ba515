//! When a worker sends an exchange, and what it puts in it.

use super::Worker;
use super::exchange::{Claim, Exchange, Report};
use super::job::Job;
use crate::waits::rules::Command;

/// The most outcomes in one exchange, and the most waits that it claims.
const MAX_OUTCOMES: usize = 128;
const MAX_CLAIMS: usize = 64;
/// How often a worker with a handler running asks whether a wait has been interrupted.
const INTERRUPT_CHECK_MS: f64 = 400.0;
/// An exchange may claim for this long after it is sent, and two round trips more.
const CLAIM_WINDOW_MS: f64 = 1000.0;
/// Once a `ReplyTimer` is due, it allows at least this long for a reply that has arrived to be read.
const READING_MS: f64 = 10.0;

/// Why an exchange is sent, which decides what it carries besides the renewals that are due.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The ordinary exchange. It carries outcomes, does upkeep and claims waits.
    Work,
    /// It is sent while a handler runs, to learn whether a running wait has been cancelled.
    Check,
    /// The small exchange after a failure. If it gets through, Redis is up, and the failed one may have been too large.
    /// It renews every lease, so it also fails on a Redis that takes no writes.
    Probe,
    /// One outcome that was in an exchange that failed, so that it cannot fail other outcomes again.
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
        if self.has_ended || self.link.in_flight.is_some() {
            return None;
        }
        let check_at = self.jobs.iter().any(|job| job.is_running() && !job.is_lost);
        let check_at = check_at.then_some(self.link.sent_at + INTERRUPT_CHECK_MS);
        let lone_at = self.jobs.iter().any(|job| job.failures > 0).then_some(self.link.sent_at);
        self.link.paused_until.or_else(|| [self.work_at(), check_at, lone_at].into_iter().flatten().reduce(f64::min))
    }

    /// When there is an outcome to report, a lease to renew, or room for a wait that may be due.
    fn work_at(&self) -> Option<f64> {
        let has_room = self.closing.is_none() && self.jobs.len() < self.settings.concurrency;
        let due = |job: &Job| match job.outcome() {
            Some(_) if job.failures == 0 => Some(self.link.sent_at),
            _ => job.renewal_at(&self.settings),
        };
        self.jobs.iter().filter_map(due).chain(self.poll_at.filter(|_| has_room)).reduce(f64::min)
    }

    fn purpose(&self, now: f64) -> Purpose {
        let has_work = self.work_at().is_some_and(|at| at <= now);
        if self.link.failures > 0 {
            Purpose::Probe
        } else if self.jobs.iter().any(|job| job.failures > 0) && !(has_work && self.link.was_lone) {
            Purpose::Lone
        } else if has_work {
            Purpose::Work
        } else {
            Purpose::Check
        }
    }

    /// The jobs to report on, each with `true` to report its outcome or `false` to renew its lease.
    fn choose_reports(&self, purpose: Purpose, now: f64) -> Vec<(&Job, bool)> {
        let lone = self.jobs.iter().filter(|job| job.failures > 0).min_by_key(|job| job.failures).map(|job| job.run);
        let mut outcomes = 0;
        let choose = |job: &'_ Job| {
            let is_outcome = match purpose {
                Purpose::Work => job.outcome().is_some() && job.failures == 0 && outcomes < MAX_OUTCOMES,
                Purpose::Lone => lone == Some(job.run),
                Purpose::Check | Purpose::Probe => false,
            };
            outcomes += usize::from(is_outcome);
            let renews = job.renewal_at(&self.settings).is_some_and(|at| at <= now || purpose == Purpose::Probe);
            (is_outcome || renews).then_some(is_outcome)
        };
        self.jobs.iter().zip(self.jobs.iter().map(choose)).filter_map(|(job, chosen)| Some((job, chosen?))).collect()
    }

    /// The next exchange, if one is due. The host asks as late as it can, so that the exchange carries the most.
    pub fn transmit(&mut self, now: f64) -> Option<Exchange> {
        self.transmit_at().filter(|&at| at <= now)?;
        let (purpose, number, settings) = (self.purpose(now), self.link.sent + 1, &self.settings);
        let lapsed = if purpose == Purpose::Work { std::mem::take(&mut self.lapsed) } else { Vec::new() };
        let chosen = self.choose_reports(purpose, now);

        // A job whose outcome is in this exchange frees its place, and its risk, for the claim in the same exchange.
        let leaving = || chosen.iter().filter(|(_, is_outcome)| *is_outcome).map(|(job, _)| *job);
        let suspects = self.jobs.iter().filter(|job| job.row.wait.is_suspect && !leaving().any(|it| it.run == job.run));
        let may_claim = purpose == Purpose::Work && self.closing.is_none() && !self.is_link_too_slow();
        let room = settings.concurrency.saturating_sub(self.jobs.len() - leaving().count());
        let capacity = if may_claim { room.min(if self.single_claims > 0 { 1 } else { MAX_CLAIMS }) } else { 0 };
        let claim_until = now + CLAIM_WINDOW_MS + 2.0 * self.link.round_trip_ms;

        let report = |&(job, is_outcome): &(&Job, bool)| {
            let report = job.outcome().filter(|_| is_outcome).cloned().unwrap_or(Report::Renew);
            (job.id().into(), job.row.wait.lease.clone().unwrap_or_default(), report)
        };
        let lose = |(id, version): (String, u64)| {
            let backoff = self.backoff(&id, version);
            (id, Command::LoseLease { version, max_attempts: settings.max_attempts, backoff })
        };
        let exchange = Exchange {
            number,
            bytes: leaving().map(Job::outcome_bytes).sum(),
            goes_alone: purpose != Purpose::Work || self.single_claims > 0,
            reports: chosen.iter().map(report).collect(),
            lapsed: lapsed.into_iter().map(lose).collect(),
            claim: Claim {
                id: self.id.clone(),
                number,
                seen: self.link.seen_claim,
                claim_by: (claim_until + self.link.clock_offset) as u64,
                capacity,
                risk_allowed: 2 - suspects.map(|job| job.risk(settings)).max().unwrap_or_default(),
                does_upkeep: purpose == Purpose::Work,
                is_probe: purpose == Purpose::Probe,
                takes_vetoes: settings.takes_vetoes,
                takes_notices: settings.takes_notices,
                lease_ms: settings.lease_ms as u64,
                max_attempts: settings.max_attempts,
                channel: settings.channel.clone().filter(|_| self.is_subscribed),
                sleep_ms: settings.poll_ms as u64,
            },
        };
        self.link.in_flight = Some(InFlight {
            purpose,
            reported: chosen.iter().map(|(job, is_outcome)| (job.run, *is_outcome)).collect(),
            capacity,
            stall: Some(ReplyTimer::until(now + settings.stall_ms())),
            timeout: ReplyTimer::until(now + settings.request_timeout_ms()),
        });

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
        Some(exchange)
    }
}
