//! What a worker does when an exchange is answered, fails or times out.
//!
//! An exchange may fail because Redis is down, or because it is too large for the network or the client, and the error
//! does not say which. So the worker next sends a small probe. It also lowers its `Throttle`, and from then on sends
//! each large outcome of the failed exchange alone. An outcome that keeps failing alone is shrunk, and at last dropped.

use super::events::{Action, Trouble};
use super::exchange::Exchanged;
use super::job::{Job, Stage};
use super::report::Report;
use super::sending::{InFlight, Purpose};
use super::settings::POLL_MS;
use super::{CLOSING_MS, Worker};
use crate::host::{Code, Level};
use crate::waits::view::TAMPERED;

/// A drain stops claiming after this many failed exchanges in a row.
const DRAIN_TRIES: u32 = 3;
/// After this many failed `Purpose::Work` exchanges in a row, even a small outcome in them is sent alone. If they
/// carried no outcome, a drain gives up.
const UNEXPLAINED_TRIES: u32 = 20;
/// An outcome is shrunk once it has failed alone this often, although a probe got through before each try. If it fails
/// as often again, the worker drops the job, and the wait runs again once its lease has expired.
const LONE_TRIES: u32 = 5;
/// After this many answers in a row that each took longer than a lease, the worker stops claiming.
const SLOW_ANSWERS: u32 = 3;
/// How long a wait is left to other workers, if it may be sealed under a key that this one lacks.
const UNKNOWN_KEY_DELAY_MS: u64 = 5000;
/// How soon a worker asks again for risky waits, if another worker of its process held the reservation.
const RESERVATION_RETRY_MS: f64 = 5.0;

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
        if answer.is_withheld {
            let message = "Replies from Redis keep being cut off".into();
            return self.take_failure(number, "", Trouble::Coded { code: Code::RedisTimeout, message }, false, now);
        }
        let Some(exchange) = self.take_in_flight(number) else { return };
        let link = &mut self.link;
        (link.answered, link.answered_at, link.round_trip_ms) = (number, now, now - link.sent_at);
        (link.clock_offset, link.failures, link.may_claim_until) = (answer.redis_now - now, 0, None);
        self.trouble.take_if(|_| self.closing.is_none());
        if exchange.purpose == Purpose::Work {
            link.unexplained_failures = 0;
        }
        if matches!(exchange.purpose, Purpose::Work | Purpose::Lone) {
            self.throttle.note_success(!answer.claimed.is_empty());
            link.last_warning.take_if(|_| link.round_trip_ms < self.settings.stall_ms());
        }
        if answer.undone && self.throttle.note_undone_claim() {
            self.actions
                .push_back(Action::about_queue(STUCK, "replies with a claim keep failing: a wait may be too large"));
        }
        if std::mem::replace(&mut self.interrupts, answer.interrupts) != answer.interrupts {
            self.jobs.iter_mut().for_each(|job| job.may_be_interrupted = true);
        }

        self.take_verdicts(&exchange, &answer);
        let claimed = answer.claimed.len();
        self.take_claims(&mut answer);
        self.check_speed(now);
        self.share_risk();
        self.plan_next_poll(&exchange, &answer, claimed, now);
    }

    /// Acts on whether Redis accepted or refused each report of the exchange.
    fn take_verdicts(&mut self, exchange: &InFlight, answer: &Exchanged) {
        for (report_index, &(run, is_outcome)) in exchange.reported.iter().enumerate() {
            let Some(index) = self.jobs.iter().position(|job| job.run == run) else { continue };
            let (job, is_interrupted) = (&mut self.jobs[index], answer.interrupted.contains(&report_index));
            let is_stale = answer.stale.contains(&report_index);
            // Redis refuses a report as stale once the attempt is over. If this job's outcome was in an exchange that
            // failed, then that copy must have arrived and ended the attempt.
            let is_recorded = if is_stale { job.was_sent } else { is_outcome && !answer.lost.contains(&report_index) };
            if is_recorded {
                let has_line = !is_interrupted && !answer.died.contains(&job.id);
                self.actions.extend(self.jobs.remove(index).outcome_line().filter(|_| has_line));
            } else if is_stale || answer.lost.contains(&report_index) {
                self.take_refusal(index, is_outcome);
            } else {
                (job.confirmed_at, job.may_be_interrupted) = (self.link.sent_at, false);
                if is_interrupted && job.is_unstarted() {
                    job.stage = Stage::Ended(Report::HandBack { delay_ms: 0 });
                } else if is_interrupted {
                    self.actions.extend(job.abort(Code::WaitCancelled, "The wait has been cancelled"));
                }
            }
        }
        self.actions.extend(answer.died.iter().map(|id| Action::about_wait(Level::Warn, "[waits] wait is dead", id)));
    }

    /// Redis has refused a report on this job, so the worker no longer holds its lease. A job whose handler still runs
    /// is kept, and counts against `concurrency`, until the handler ends.
    fn take_refusal(&mut self, index: usize, was_outcome: bool) {
        let job = &mut self.jobs[index];
        let is_unseen = job.is_unstarted() || matches!(job.stage, Stage::Ended(Report::HandBack { .. }));
        if is_unseen && !was_outcome {
            // No handler has seen the wait. Handing it back returns the attempt that the lost lease cost it.
            job.stage = Stage::Ended(Report::HandBack { delay_ms: 0 });
            return;
        }
        self.actions.push_back(Action::about_wait(Level::Warn, "[waits] lease lost", &job.id));
        self.actions.extend(job.abort_for_lease());
        job.is_lost = true;
        if !job.is_running() {
            self.jobs.remove(index);
        }
    }

    /// Makes a job of each claimed wait. A wait that fails verification never reaches a handler: it is killed, or is
    /// handed back if this process may merely lack its seal key.
    fn take_claims(&mut self, answer: &mut Exchanged) {
        let lease = format!("{}-{}", self.id, self.link.answered);
        for claimed in answer.claimed.drain(..) {
            if claimed.wait.is_none() && answer.lacks_newest_key {
                let message = "[waits] wait may be sealed under a key that this process lacks";
                self.actions.push_back(Action::about_wait(Level::Warn, message, &claimed.id));
            }
            let stage = |wait| match wait {
                _ if self.closing.is_some() => Stage::Ended(Report::HandBack { delay_ms: 0 }),
                Some(wait) => Stage::Claimed(wait),
                None if answer.lacks_newest_key => Stage::Ended(Report::HandBack { delay_ms: UNKNOWN_KEY_DELAY_MS }),
                None => Stage::Ended(Report::kill(TAMPERED)),
            };
            self.last_run += 1;
            self.jobs.push(Job::new(self.last_run, claimed, lease.clone(), self.link.sent_at, &self.settings, stage));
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
            job.stage = Stage::Ended(Report::HandBack { delay_ms: 0 });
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
        if exchange.capacity > 0 && !answer.is_late {
            self.is_risky_wait_due = answer.has_risky;
        }
        let own_risk = self.highest_risk();
        let could_allow_more = self.isolation.as_ref().is_some_and(|it| it.allowed(own_risk) > exchange.risk_allowed);
        if claimed > 0 {
            self.claimed_at = now;
        }
        // A drain stays for a risky wait that it cannot run while another worker of the process runs one. But that
        // worker's handler may itself be awaiting this drain, so the drain stays for one lease at most.
        let awaits_turn = answer.has_risky
            && now < self.claimed_at + self.settings.lease_ms
            && self.isolation.as_ref().is_some_and(|it| it.has_busy_neighbour());

        let delay = if self.is_link_too_slow() {
            poll_ms
        } else if answer.has_more || answer.is_late || claimed == exchange.capacity {
            0.0
        } else if answer.has_risky && could_allow_more {
            if exchange.lacked_reservation { RESERVATION_RETRY_MS } else { 0.0 }
        } else if self.settings.is_drain && self.jobs.is_empty() && !awaits_turn {
            return;
        } else if answer.has_risky {
            poll_ms.min(POLL_MS)
        } else {
            answer.sleep_ms.map_or(poll_ms, |ms| if answer.is_publish_refused { ms.min(poll_ms) } else { ms }.max(1.0))
        };
        self.poll_by(now + delay);
    }

    pub(super) fn take_failure(&mut self, number: u64, message: &str, trouble: Trouble, is_hopeless: bool, now: f64) {
        let Some(exchange) = self.take_in_flight(number) else { return };
        self.link.failures += 1;
        // A closing worker may have only `CLOSING_MS` in which to undo a claim.
        let longest_pause = if self.closing.is_some() { CLOSING_MS / 4.0 } else { f64::INFINITY };
        self.link.paused_until = Some(now + self.settings.pause(self.link.failures).min(longest_pause));
        self.link.failed_at = now;
        self.poll_by(now);
        if exchange.purpose == Purpose::Work {
            self.throttle.lower(exchange.reported.len(), exchange.capacity);
        }
        let is_futile = self.blame_outcomes(&exchange);
        self.share_risk();

        // A drain does not warn, because it rejects with the error. The timeouts of node-redis 6 have no message.
        if trouble == Trouble::Failed && !self.settings.is_drain {
            self.warn(if message.is_empty() { "no answer" } else { message });
        }
        // A timeout does not make a drain reject if the drain was told to stop and has nothing left to report.
        if trouble == Trouble::Failed || self.closing.is_none() || !self.jobs.is_empty() {
            self.trouble = Some(trouble);
        }
        if self.settings.is_drain && (is_hopeless || is_futile || self.link.failures >= DRAIN_TRIES) {
            self.close(now);
        }
        // Redis refused the only unanswered exchange, so there is no claim to undo, and the worker can end at once.
        if is_hopeless && self.closing.is_some() && self.jobs.is_empty() && self.link.answered + 1 == number {
            (self.link.answered, self.link.may_claim_until) = (number, None);
        }
    }

    /// Records a failed exchange on the jobs whose outcomes it carried, and sends alone, shrinks or drops those that
    /// may have caused the failure. Gives whether `UNEXPLAINED_TRIES` has been reached with no outcome to blame.
    fn blame_outcomes(&mut self, exchange: &InFlight) -> bool {
        let is_carried = |job: &Job| exchange.reported.contains(&(job.run, true));
        let is_large = |job: &Job| job.outcome().is_some_and(Report::is_large);
        let is_unexplained =
            exchange.purpose == Purpose::Work && !self.jobs.iter().any(|job| is_carried(job) && is_large(job));
        self.link.unexplained_failures += u32::from(is_unexplained);
        let blames_any = is_unexplained && self.link.unexplained_failures >= UNEXPLAINED_TRIES;
        let is_futile = blames_any && !self.jobs.iter().any(is_carried);

        for job in self.jobs.iter_mut().filter(|job| is_carried(job)) {
            job.was_sent = true;
            job.reports_alone |= blames_any || is_large(job);
            job.lone_failures += u32::from(exchange.purpose == Purpose::Lone);
            if let (Purpose::Lone, Stage::Ended(report), LONE_TRIES) =
                (exchange.purpose, &mut job.stage, job.lone_failures)
            {
                report.shrink();
                job.reports_alone = false;
            }
        }
        for job in self.jobs.extract_if(.., |job| job.lone_failures >= 2 * LONE_TRIES) {
            let message = "[waits] outcome could not be sent, so the wait is left to its lease";
            self.actions.push_back(Action::about_wait(Level::Warn, message, &job.id));
        }
        is_futile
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
