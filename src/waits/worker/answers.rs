//! What a worker does when an exchange is answered, fails or times out.
//!
//! An exchange may fail because Redis is down, or because it is too large for the network or the client, and the error
//! does not say which. So the worker next sends a small probe, and then each outcome of the failed exchange alone. An
//! outcome that keeps failing is shrunk, and at last dropped.

use super::events::{Action, Trouble};
use super::exchange::{Claimed, Exchanged, Report, Verdict};
use super::job::{Job, Stage};
use super::sending::{InFlight, Purpose};
use super::settings::POLL_MS;
use super::{CLOSING_MS, Worker};
use crate::host::{Code, Level};
use crate::waits::cipher::Secrecy;
use crate::waits::rules::Outcome;
use crate::waits::view::TAMPERED;

/// A drain stops claiming after this many failed exchanges in a row.
const DRAIN_TRIES: u32 = 3;
/// A large outcome is shrunk once it has failed this often, although a probe got through before each try.
const SHRINK_AFTER: u32 = 6;
/// After this many failures the worker drops an outcome, and the wait runs again once its lease has run out. A drain
/// also gives up if this many ordinary exchanges fail in a row, with probes getting through between them.
const DROP_AFTER: u32 = 25;
/// After this many answers in a row that each took longer than a lease, the worker stops claiming.
const SLOW_ANSWERS: u32 = 3;
/// How long a wait is left to other workers, if this one may lack its seal key or cannot receive it.
const LEAVE_MS: u64 = 5000;

const STUCK: &str = "[waits] cannot work the queue, and will keep trying";

impl Worker {
    pub(super) fn is_link_too_slow(&self) -> bool {
        self.link.slow_answers >= SLOW_ANSWERS
    }

    /// Takes the exchange in flight, if it has this number. So an answer that comes after its exchange timed out is
    /// ignored.
    fn take_in_flight(&mut self, number: u64) -> Option<InFlight> {
        self.link.in_flight.take_if(|_| number == self.link.sent)
    }

    pub(super) fn take_answer(&mut self, number: u64, mut answer: Exchanged, now: f64) {
        let Some(exchange) = self.take_in_flight(number) else { return };
        let link = &mut self.link;
        (link.answered, link.answered_at, link.round_trip_ms) = (number, now, now - link.sent_at);
        link.clock_offset = answer.redis_now.map_or(link.clock_offset, |redis_now| redis_now - now);
        (link.failures, link.may_claim_until) = (0, None);
        link.seen_claim = link.seen_claim.max(answer.claim_number);
        self.trouble.take_if(|_| self.closing.is_none());
        if exchange.purpose == Purpose::Work {
            link.work_failures = 0;
        }
        if matches!(exchange.purpose, Purpose::Work | Purpose::Lone) {
            link.last_warning.take_if(|_| link.round_trip_ms < self.settings.stall_ms());
        }
        self.take_verdicts(&exchange, &answer);
        if std::mem::replace(&mut self.interrupts, answer.interrupts) != answer.interrupts {
            self.jobs.iter_mut().for_each(|job| job.is_in_doubt = true);
        }
        // A lease of this worker's own that has run out, as after an outage, is renewed rather than lost.
        for (id, version) in answer.lapsed.drain(..) {
            match self.jobs.iter_mut().find(|job| job.id() == id && !job.is_lost) {
                Some(job) => job.is_in_doubt = true,
                None => self.lapsed.push((id, version)),
            }
        }
        if answer.has_notices && self.closing.is_none() {
            self.actions.push_back(Action::Notices { courier: self.settings.courier() });
        }
        let claimed = answer.claimed.len();
        self.take_claims(&mut answer);
        self.check_speed(now);
        self.plan_next_poll(&exchange, &answer, claimed, now);
    }

    /// Acts on whether Redis accepted or refused each report of the exchange.
    fn take_verdicts(&mut self, exchange: &InFlight, answer: &Exchanged) {
        let dead = |id: &str| Action::about_wait(Level::Warn, "[waits] wait is dead", id);
        for (&(run, is_outcome), verdict) in exchange.reported.iter().zip(&answer.verdicts) {
            let Some(index) = self.jobs.iter().position(|job| job.run == run) else { continue };
            let job = &mut self.jobs[index];
            match verdict {
                // If this job's outcome was in an exchange that failed, that copy must have arrived and ended the attempt.
                Verdict::Stale if job.failures > 0 => self.actions.extend(self.jobs.remove(index).outcome_line()),
                Verdict::Stale | Verdict::Lost => {
                    self.actions.push_back(Action::about_wait(Level::Warn, "[waits] lease lost", job.id()));
                    self.actions.extend(job.abort_for_lease());
                    // A job whose handler still runs is kept, and counts against `concurrency`, until the handler ends.
                    job.is_lost = true;
                    if !job.is_running() {
                        self.jobs.remove(index);
                    }
                }
                Verdict::Died => self.actions.push_back(dead(self.jobs.remove(index).id())),
                Verdict::Taken if is_outcome => self.actions.extend(self.jobs.remove(index).outcome_line()),
                Verdict::Interrupted if is_outcome => drop(self.jobs.remove(index)),
                Verdict::Taken | Verdict::Interrupted => {
                    (job.confirmed_at, job.is_in_doubt) = (self.link.sent_at, false);
                    if *verdict == Verdict::Interrupted {
                        self.actions.extend(job.abort(Code::WaitCancelled, "The wait has been cancelled"));
                        if job.is_unstarted() {
                            job.stage = Stage::hand_back(0);
                        }
                    }
                }
            }
        }
        self.actions.extend(answer.died.iter().map(|id| dead(id)));
    }

    /// Makes a job of each claimed wait. A wait that fails verification never reaches a handler: it is killed, or is
    /// handed back if this process may merely lack its seal key.
    fn take_claims(&mut self, answer: &mut Exchanged) {
        let count = answer.claimed.len();
        self.single_claims = self.single_claims.saturating_sub(count) + if answer.is_withheld { count } else { 0 };
        if answer.is_withheld && count == 1 {
            self.warn("replies with a claim keep failing: a wait may be too large");
        }
        for Claimed { row, json } in answer.claimed.drain(..) {
            let stage = match json {
                // Waits that were withheld together are claimed again one at a time, to find which is too large.
                _ if answer.is_withheld => Stage::hand_back(if count == 1 { LEAVE_MS } else { 0 }),
                _ if self.closing.is_some() || row.wait.is_interrupted => Stage::hand_back(0),
                Some(json) => Stage::Claimed(json),
                None if answer.lacks_newest_key || row.secrecy == Secrecy::Locked => {
                    let message = if row.secrecy == Secrecy::Locked {
                        "[waits] wait is encrypted under a key that this process lacks"
                    } else {
                        "[waits] wait may be sealed under a key that this process lacks"
                    };
                    self.actions.push_back(Action::about_wait(Level::Warn, message, &row.wait.id));
                    Stage::hand_back(LEAVE_MS)
                }
                None => Stage::Ended(Report::Rule(Outcome::Kill(TAMPERED.into()))),
            };
            self.last_run += 1;
            self.jobs.push(Job::new(self.last_run, row, stage, self.link.sent_at));
        }
    }

    /// Stops the claiming if round trips keep taking longer than a lease. Each lease would run out before the answer
    /// that grants it came, so no handler could start.
    fn check_speed(&mut self, now: f64) {
        let lease_ms = self.settings.lease_ms;
        self.link.slow_answers = if self.link.round_trip_ms >= lease_ms { self.link.slow_answers + 1 } else { 0 };
        if !self.is_link_too_slow() {
            return;
        }
        for job in self.jobs.iter_mut().filter(|job| job.is_unstarted()) {
            job.stage = Stage::hand_back(0);
        }
        let message = format!("leaseMs is {lease_ms}, which is shorter than the round trip to Redis: raise it");
        self.warn(&message);
        if self.settings.is_drain {
            self.trouble = Some(Trouble::Coded { code: Code::OutOfRange, message });
            self.close(now);
        }
    }

    /// Decides when to look for work again. A drain that has nothing left to wait for plans no poll, and so ends.
    fn plan_next_poll(&mut self, exchange: &InFlight, answer: &Exchanged, claimed: usize, now: f64) {
        if exchange.purpose != Purpose::Work {
            return;
        }
        // A subscriber makes `poll_ms` long. This shorter interval is for when its messages cannot be counted on.
        let poll_ms = match self.settings.channel {
            Some(_) => self.settings.poll_ms.min(POLL_MS),
            None => self.settings.poll_ms,
        };
        if answer.sleep_ms.is_some()
            && !std::mem::replace(&mut self.is_publish_refused, answer.is_publish_refused)
            && answer.is_publish_refused
        {
            let err = "Redis refused to publish: give every user of the queue its channel";
            self.actions.push_back(Action::about_queue("[waits] no messages come, so the worker polls", err));
        }
        let delay = if self.is_link_too_slow() {
            poll_ms
        } else if answer.has_more || claimed == exchange.capacity {
            0.0
        } else if self.settings.is_drain && self.jobs.is_empty() && !answer.has_suspect {
            return;
        } else if answer.has_suspect {
            poll_ms.min(POLL_MS)
        } else {
            answer.sleep_ms.map_or(poll_ms, |ms| if answer.is_publish_refused { ms.min(poll_ms) } else { ms }.max(1.0))
        };
        self.poll_by(now + delay);
    }

    pub(super) fn take_failure(&mut self, number: u64, message: &str, trouble: Trouble, is_hopeless: bool, now: f64) {
        let Some(exchange) = self.take_in_flight(number) else { return };
        self.link.failures += 1;
        // A closing worker may have only `CLOSING_MS` in which to hand back a claim.
        let longest_pause = if self.closing.is_some() { CLOSING_MS / 4.0 } else { f64::INFINITY };
        self.link.paused_until = Some(now + self.settings.pause(self.link.failures).min(longest_pause));
        self.poll_by(now);
        self.link.work_failures += u32::from(exchange.purpose == Purpose::Work);
        for job in self.jobs.iter_mut().filter(|job| exchange.reported.contains(&(job.run, true))) {
            job.failures += 1;
            if job.failures == SHRINK_AFTER {
                job.shrink_outcome();
            }
        }
        for job in self.jobs.extract_if(.., |job| job.failures >= DROP_AFTER) {
            let message = "[waits] outcome could not be sent, so the wait is left to its lease";
            self.actions.push_back(Action::about_wait(Level::Warn, message, job.id()));
        }

        // A drain does not warn, because it rejects with the error. The timeouts of node-redis 6 have no message.
        if trouble == Trouble::Failed && !self.settings.is_drain {
            self.warn(if message.is_empty() { "no answer" } else { message });
        }
        // A timeout does not make a drain reject if the drain was told to stop and has nothing left to report.
        if trouble == Trouble::Failed || self.closing.is_none() || !self.jobs.is_empty() {
            self.trouble = Some(trouble);
        }
        if self.settings.is_drain
            && (is_hopeless || self.link.work_failures >= DROP_AFTER || self.link.failures >= DRAIN_TRIES)
        {
            self.close(now);
        }
        // Redis refused the only unanswered exchange, so there is no claim to hand back, and the worker can end at once.
        if is_hopeless && self.closing.is_some() && self.jobs.is_empty() && self.link.answered + 1 == number {
            (self.link.answered, self.link.may_claim_until) = (number, None);
        }
    }

    /// Warns of an exchange that is slow to be answered, and gives up on one that is too slow.
    pub(super) fn check_request(&mut self, now: f64) {
        let (stall_ms, timeout_ms) = (self.settings.stall_ms(), self.settings.request_timeout_ms());
        let Some(exchange) = &mut self.link.in_flight else { return };
        let is_stalled = exchange.stall.take_if(|stall| stall.has_run_out(now, stall_ms)).is_some();
        let is_timed_out = exchange.timeout.has_run_out(now, timeout_ms);
        if is_stalled && !self.is_link_too_slow() {
            let lease_ms = self.settings.lease_ms;
            self.warn(&format!("Redis has not answered in {stall_ms:.0} ms, and leaseMs is {lease_ms}"));
        }
        if is_timed_out {
            let message = format!("Redis did not answer in {timeout_ms:.0} ms");
            self.take_failure(self.link.sent, "", Trouble::Coded { code: Code::RedisTimeout, message }, false, now);
        }
    }

    fn warn(&mut self, err: &str) {
        if self.link.last_warning.as_deref() != Some(err) {
            self.link.last_warning = Some(err.into());
            self.actions.push_back(Action::about_queue(STUCK, err));
        }
    }
}
