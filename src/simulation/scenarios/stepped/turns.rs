//! Waits that have lost a lease take turns, among all the workers of a process.

use super::*;

fn attempts(count: u32) -> WorkOptions {
    WorkOptions { max_attempts: Some(count.into()), poll_ms: Some(1000.0), ..lease(3000) }
}

/// A stage whose waits have each lost the lease of their first attempt.
fn after_a_crash(count: usize) -> Stage {
    let (stage, _) = stage_with(count);
    stage.stepper_in(9, QueueSetup::default(), attempts(5)).exchange();
    stage.world.skip(3000);
    stage
}

/// A worker that has seen the risky waits, and has then tried to claim them.
fn claiming(stage: &Stage, options: WorkOptions) -> Stepper<'_> {
    let mut it = stage.stepper(options);
    (0..2).for_each(|_| it.exchange());
    it
}

#[test]
fn waits_that_lost_a_lease_run_together_unless_it_is_their_last_attempt() {
    for (max_attempts, running) in [(3, 3), (2, 1)] {
        let stage = after_a_crash(3);
        let it = claiming(&stage, attempts(max_attempts));
        assert_eq!((it.running.len(), stage.now()), (running, 3000));
    }
}

#[test]
fn the_next_last_attempt_is_claimed_by_the_exchange_that_reports_the_one_before() {
    let stage = after_a_crash(2);
    let mut it = claiming(&stage, attempts(2));
    assert_eq!(it.delay(), 100);
    it.exchange();
    assert_eq!(it.running.len(), 1);
    it.end(returned(1));
    it.exchange();
    assert_eq!((it.running.len(), stage.count("done")), (1, 1));
}

#[test]
fn only_one_worker_of_a_process_claims_risky_waits_at_a_time() {
    let stage = after_a_crash(2);
    let [mut first, mut second] = [(); 2].map(|()| stage.stepper(attempts(2)));
    first.exchange();
    second.exchange();
    let claim = first.send();
    for _ in 0..2 {
        second.exchange();
        assert_eq!((second.running.len(), second.delay()), (0, 5));
    }
    first.answer(claim);
    second.exchange();
    assert_eq!((first.running.len(), second.running.len(), second.delay()), (1, 0, 100));
}

#[test]
fn a_worker_whose_claim_failed_or_that_has_gone_holds_up_no_other() {
    let stage = after_a_crash(2);
    let mut failing = stage.stepper(attempts(2));
    failing.exchange();
    failing.fail();
    assert_eq!(claiming(&stage, attempts(2)).running.len(), 1);
    assert_eq!(claiming(&stage, attempts(2)).running.len(), 1);
}

#[test]
fn a_drain_awaits_its_turn_for_a_lease_unless_the_other_worker_is_closing() {
    for (is_closing, ends_after) in [(false, 3000), (true, 0)] {
        let stage = after_a_crash(2);
        let mut holder = claiming(&stage, WorkOptions { lease_ms: Some(30_000.0), ..attempts(2) });
        // A worker that holds nothing is not waited for.
        let _idle = claiming(&stage, attempts(2));
        if is_closing {
            holder.tell(Event::Close);
        }
        let mut it = stage.stepper(draining(attempts(2)));
        let began_at = stage.now();
        while it.finish.is_none() && stage.now() < 9000 {
            it.exchange();
        }
        assert_eq!((stage.now() - began_at, it.finish), (ends_after, Some((0, 0, None))));
    }
}

#[test]
fn a_drain_awaits_its_turn_for_a_lease_from_its_last_claim() {
    let stage = after_a_crash(2);
    let _holder = claiming(&stage, WorkOptions { lease_ms: Some(30_000.0), ..attempts(2) });
    let mut it = stage.stepper(draining(attempts(2)));
    while stage.now() < 5000 {
        it.exchange();
    }
    stage.park(3);
    it.exchange();
    let claimed_at = stage.now();
    it.end(returned(1));
    while it.finish.is_none() && stage.now() < 12_000 {
        it.exchange();
    }
    assert_eq!((stage.now() - claimed_at, it.finish), (3000, Some((1, 0, None))));
}

#[test]
fn a_drain_with_nothing_due_does_not_wait_for_a_busy_neighbour() {
    let stage = after_a_crash(1);
    let _holder = claiming(&stage, attempts(2));
    let mut it = stage.stepper(draining(attempts(2)));
    it.exchange();
    assert_eq!(it.finish, Some((0, 0, None)));
}

#[test]
fn a_last_attempt_that_lost_its_lease_again_holds_up_others_until_its_handler_ends() {
    let stage = after_a_crash(2);
    let mut holder = claiming(&stage, at_most(1, attempts(2)));
    stage.world.skip(3000);
    let mut it = claiming(&stage, attempts(2));
    holder.exchange();
    it.exchange();
    assert_eq!((holder.aborts.len(), it.running.len()), (1, 0));
    holder.end(returned(1));
    it.exchange();
    assert_eq!(it.running.len(), 1);
}

#[test]
fn a_wait_that_has_lost_no_lease_holds_up_no_last_attempt() {
    let stage = after_a_crash(1);
    stage.park(2);
    assert_eq!(claiming(&stage, attempts(2)).running.len(), 2);
}

#[test]
fn a_full_worker_remembers_across_its_renewals_that_a_last_attempt_is_due() {
    let stage = after_a_crash(2);
    let mut it = claiming(&stage, WorkOptions { lease_ms: Some(900.0), ..at_most(2, attempts(2)) });
    it.pass(1);
    stage.park(3);
    (0..2).for_each(|_| it.exchange());
    it.end(returned(1));
    it.exchange();
    assert_eq!((it.running.len(), stage.count("done")), (2, 1));
}
