//! What must hold of a seeded run's history.

use std::rc::Rc;

use serde_json::Value;

use super::history::{History, Run};
use super::plan::{CONCURRENCY, Listening, MAX_REQUEST_BYTES, MOST_ATTEMPTS, TIMEOUT_MS, VETO};
use crate::host::Code;
use crate::simulation::waits_api::{self as api, Call, MAX_CYCLES, Wait};
use crate::simulation::worker_host::Ending;
use crate::simulation::world::World;

/// The correlation id of a call of `signal`.
fn signalled(call: &Call) -> Option<&str> {
    call.request["signal"]["address"]["correlationId"].as_str()
}

impl History {
    /// An erasure forgets signals, and then less can be said of them.
    fn remembers_signals(&self) -> bool {
        !self.has_sent("erase", None)
    }

    /// When a caller was first told that Redis has a signal on this address.
    fn signalled_at(&self, correlation_id: &str) -> Option<u64> {
        self.answers_to("signal", None).iter().find(|it| signalled(&it.call) == Some(correlation_id)).map(|it| it.at)
    }

    pub fn check_duplicates(&self) {
        let answers = self.answers_to("signal", None);
        for answered in answers.iter().filter(|_| self.remembers_signals()) {
            let is_alike = |call: &Call| signalled(call) == signalled(&answered.call);
            let firsts = answers.iter().filter(|it| is_alike(&it.call) && it.answer["duplicate"] == false).count();
            assert!(firsts <= 1, "a repeated signal was taken as new");
            let sent = self.sent.borrow().iter().filter(|(_, call)| is_alike(call)).count();
            assert!(answered.answer["duplicate"] == false || sent > 1, "a signal was its own duplicate");
        }
    }

    fn check_signal(&self, correlation_id: &str, data: &Value) {
        let is_it = |call: &Call| signalled(call) == Some(correlation_id) && call.texts == [data.to_string()];
        assert!(self.sent.borrow().iter().any(|(_, call)| is_it(call)), "a wait got another's signal");
        let is_duplicate =
            self.answers_to("signal", None).iter().any(|it| is_it(&it.call) && it.answer["duplicate"] == true);
        assert!(!is_duplicate, "a wait heard a duplicate signal");
    }

    pub fn check_cause(&self, world: &World, wait: &Wait) {
        for signal in wait.signals.iter().filter(|it| it["correlationId"] != VETO || self.remembers_signals()) {
            self.check_signal(signal["correlationId"].as_str().unwrap(), &signal["data"]);
        }
        let payload = wait.envelope["payload"].as_u64().unwrap() as usize;
        let Listening { on, need, has_veto } = &self.plan.listenings[payload];
        let (on, need, has_veto) =
            if wait.cycle == 1 { (&on[..], *need, *has_veto) } else { (&[wait.correlation_id.as_str()][..], 1, false) };
        let came_before =
            |id: &str, time| self.remembers_signals() && self.signalled_at(id).is_some_and(|at| at < time);

        if wait.cause.as_deref() == Some("timeout") {
            assert!(wait.deadline <= world.now() && !wait.vetoed, "a wait woke early");
            let votes = on.iter().filter(|id| came_before(id, wait.deadline)).count();
            assert!(votes < need && !(has_veto && came_before(VETO, wait.deadline)), "a signal in time was lost");
        } else if wait.vetoed {
            assert!(has_veto && wait.correlation_id == VETO, "a wait was vetoed by no veto");
        } else {
            self.check_signal(&wait.correlation_id, wait.data.as_ref().expect("a signal's data was lost"));
            let votes = on.iter().filter(|id| wait.signals.iter().any(|it| it["correlationId"] == **id)).count();
            assert!(votes == need && on.contains(&wait.correlation_id.as_str()), "a wait ran without its votes");
            let sent = self.sent.borrow();
            let (decided_from, _) = sent.iter().find(|(_, it)| signalled(it) == Some(&wait.correlation_id)).unwrap();
            assert!(!(has_veto && came_before(VETO, *decided_from)), "a wait ran despite an earlier veto");
        }
    }

    /// The wait follows from its park, or from the runs before this one.
    pub fn check_origin(&self, wait: &Wait) {
        assert!(wait.attempt <= MOST_ATTEMPTS && wait.cycle <= MAX_CYCLES, "a wait was tried too often");
        let runs = self.runs.borrow();
        let own = || runs.iter().filter(|run| run.wait.id == wait.id);
        for run in own().filter(|run| (run.wait.cycle, run.wait.attempt) >= (wait.cycle, wait.attempt)) {
            let may_be_refunded = run.abort.get().is_some() && *run.ending.borrow() == Ending::Threw;
            let is_same = (run.wait.cycle, run.wait.attempt) == (wait.cycle, wait.attempt);
            assert!(may_be_refunded && is_same, "an attempt ran twice, or out of order");
        }
        let in_cycle = own().filter(|run| run.wait.cycle == wait.cycle).count() as u64;
        assert!(in_cycle <= wait.attempt, "more than one attempt of a cycle was given back");
        if let Some(former) = self.last_run(&wait.id, wait.cycle) {
            assert_eq!((&former.wait.cause, &former.wait.data), (&wait.cause, &wait.data), "a wait's cause changed");
            let is_owed = *former.ending.borrow() == Ending::Threw && wait.attempt <= former.wait.attempt + 1;
            assert!(!self.plan.is_calm || is_owed, "a wait ran again, or lost an attempt, though nothing failed");
            let has_attempts = former.wait.attempt < former.max_attempts || wait.attempt == former.wait.attempt;
            assert!(has_attempts, "a wait outlived the maxAttempts of the worker that claimed it");
        } else {
            assert!(!self.plan.is_calm || wait.attempt == 1, "a claim that no handler saw cost an attempt");
        }
        if wait.cycle > 1 {
            let former = self.last_run(&wait.id, wait.cycle - 1).unwrap();
            let deferral = Ending::Deferred(api::on(&wait.correlation_id, TIMEOUT_MS));
            assert_eq!(*former.ending.borrow(), deferral, "a cycle began that the last run did not ask for");
        } else if !self.has_sent("reschedule", Some(&wait.id)) {
            assert_eq!(wait.deadline, wait.parked_at + TIMEOUT_MS);
        }
    }

    pub fn check_company(&self, world: &World, run: &Run) {
        let runs = self.runs.borrow();
        let is_beside = |it: &&Rc<Run>| it.worker == run.worker && it.ends_at.get() > world.now();
        let running = || runs.iter().filter(is_beside);
        assert!(running().count() < CONCURRENCY, "too many handlers run at once");
        let is_last = |run: &Run| run.wait.attempt >= run.max_attempts;
        for other in running() {
            let is_too_risky = run.is_risky && other.is_risky && (is_last(run) || is_last(other));
            assert!(!is_too_risky, "after a lost lease, a last attempt ran beside another wait that lost one");
        }
    }

    pub fn check_calm(&self, world: &World) {
        let warnings = self.warnings.borrow();
        assert!(warnings.iter().all(|line| line.contains("is dead")), "nothing failed, and yet {warnings:?}");
        assert_eq!(self.plan.queue.stats(world)["running"], 0, "a closed worker kept a wait");
    }

    pub fn check_end(&self, wait: &Wait) {
        let answer_to = |op| self.answers_to(op, Some(&wait.id)).pop().map(|it| it.answer);
        if answer_to("erase").is_some_and(|answer| answer["erased"] == 1) {
            assert!(wait.erased, "an erasure was undone");
        }
        if wait.erased {
            return assert!(["done", "cancelled"].contains(&wait.status.as_str()), "an erased wait stayed open");
        }
        let was_cancelled = answer_to("cancel").map(|answer| answer == true);
        let last = self.last_run(&wait.id, wait.cycle).filter(|run| run.wait.attempt == wait.attempt);
        let ending = last.as_ref().map(|run| run.ending.borrow().clone());
        match (wait.status.as_str(), wait.error.as_deref()) {
            ("done", None) => {
                let result = Ending::Returned(wait.result.as_ref().unwrap().to_string());
                assert_eq!(ending, Some(result), "a result is not the last run's");
            }
            ("done", Some(_)) => {
                let is_too_large = matches!(ending, Some(Ending::Returned(json)) if json.len() > MAX_REQUEST_BYTES);
                assert!(is_too_large, "a result that fits was given up");
            }
            ("dead", Some("cycle_cap_exceeded")) => {
                assert!(wait.cycle == MAX_CYCLES && matches!(ending, Some(Ending::Deferred(_))), "a cap came early");
            }
            ("dead", error) => {
                // A closing worker gives its attempt back. Another worker, with its own limit, may then claim that
                // attempt and die before a handler sees it.
                let was_handed_back =
                    |run: &Run| run.abort.get() == Some(Code::WorkerClosing) && ending == Some(Ending::Threw);
                let last = last.filter(|run| !(error == Some("lease_lost") && was_handed_back(run)));
                let least = last.map_or(MOST_ATTEMPTS - 1, |run| run.max_attempts);
                assert!(wait.attempt >= least, "a wait died with attempts left");
            }
            (status, _) => {
                assert_eq!(status, "cancelled", "a wait was stranded");
                let may_be_cancelled = self.has_sent("cancel", Some(&wait.id)) && was_cancelled != Some(false);
                assert!(may_be_cancelled || wait.vetoed, "a wait was cancelled by nobody");
            }
        }
        if was_cancelled == Some(true) {
            assert!(wait.status == "cancelled" || wait.status == "done" && wait.interrupted, "a cancel was undone");
        }
    }
}
