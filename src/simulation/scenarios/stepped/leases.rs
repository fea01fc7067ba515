//! A handler runs only while its lease may hold.

use super::*;

/// Another process takes over the waits whose leases have run out.
fn take_over(stage: &Stage) -> Stepper<'_> {
    let mut rival = stage.stepper_in(1, QueueSetup::default(), lease(30_000));
    (0..2).for_each(|_| rival.exchange());
    rival
}

#[test]
fn a_lease_is_renewed_every_third_of_its_length() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(at_most(1, lease(900)));
    for _ in 0..5 {
        it.exchange();
        assert_eq!(it.delay(), 300);
    }
    assert_eq!((take_over(&stage).running.len(), it.aborts.len()), (0, 0));
    stage.assert_all(&ids, "running", 1);
}

#[test]
fn a_handler_is_told_once_when_its_lease_passes_unrenewed_and_its_result_still_counts() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(at_most(1, lease(600)));
    it.exchange();
    let renewal = it.send();
    it.pass(it.delay());
    assert_eq!((stage.now(), &it.aborts[..]), (600, &[Code::LeaseLost][..]));
    it.answer(renewal);
    it.pass(600);
    it.end(returned(1));
    it.exchange();
    assert_eq!(it.aborts.len(), 1);
    stage.assert_all(&ids, "done", 1);
}

#[test]
fn a_handler_whose_wait_was_taken_over_keeps_its_place_and_reports_nothing() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(at_most(1, lease(900)));
    it.exchange();
    stage.world.skip(900);
    take_over(&stage);
    it.exchange();
    assert!(it.aborts == [Code::LeaseLost] && it.logs == ["[waits] lease lost"]);
    assert_eq!(it.worker.next_deadline(), None);

    stage.park(2);
    it.end(returned(1));
    it.exchange();
    assert_eq!((it.running.len(), it.logs.len(), stage.get(&ids[0]).status.as_str()), (1, 1, "running"));
}

#[test]
fn an_outcome_that_comes_after_a_takeover_is_logged_as_lost() {
    let (stage, _) = stage_with(1);
    let mut it = stage.stepper(draining(lease(900)));
    it.exchange();
    it.end(threw(false));
    stage.world.skip(900);
    take_over(&stage);
    it.exchange();
    assert!(it.logs == ["[waits] lease lost"] && it.finish == Some((1, 1, None)));
}

#[test]
fn a_claim_whose_answer_takes_a_whole_lease_starts_only_after_a_renewal() {
    for (answer_ms, started) in [(599, 1), (600, 0)] {
        let (stage, ids) = stage_with(1);
        let mut it = stage.stepper(lease(600));
        it.exchange_in(answer_ms);
        assert_eq!(it.running.len(), started);
        it.exchange();
        assert_eq!(it.running.len(), 1);
        stage.assert_all(&ids, "running", 1);
    }
}

#[test]
fn a_process_that_blocks_after_an_answer_starts_no_handler_whose_renewal_is_due() {
    for (answer_ms, blocked_ms, started) in [(0, 299, 1), (0, 300, 0), (400, 149, 1), (400, 150, 0)] {
        let (stage, _) = stage_with(1);
        let mut it = stage.stepper(lease(900));
        let exchange = it.send();
        let answer = it.execute(exchange);
        it.pass(answer_ms);
        it.worker.handle(answer, it.clock());
        it.pass(blocked_ms);
        assert_eq!(it.running.len(), started, "{answer_ms} {blocked_ms}");
    }
}

#[test]
fn a_claim_that_no_handler_saw_gets_its_attempt_back_though_its_lease_was_found_lost() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(at_most(1, one_attempt(lease(600))));
    it.exchange_in(600);
    take_over(&stage);
    assert_eq!(stage.get(&ids[0]).status, "dead");
    (0..2).for_each(|_| it.exchange());
    assert_eq!((it.running.len(), it.logs.iter().any(|line| line.contains("lease lost"))), (1, false));
    stage.assert_all(&ids, "running", 1);
}

#[test]
fn a_wait_that_is_interrupted_before_its_handler_starts_never_runs() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(lease(600));
    it.exchange_in(600);
    stage.call(Call::cancel(&ids[0], true));
    (0..2).for_each(|_| it.exchange());
    assert_eq!((it.running.len(), it.aborts.len()), (0, 0));
    stage.assert_all(&ids, "cancelled", 0);
}

#[test]
fn a_full_worker_asks_about_interruptions_every_400_ms_and_at_once_which_wait_it_is() {
    let (stage, ids) = stage_with(2);
    let mut it = stage.stepper(at_most(2, lease(30_000)));
    (0..2).for_each(|_| it.exchange());
    assert_eq!(it.delay(), 400);
    stage.call(Call::cancel(&ids[0], true));
    (0..2).for_each(|_| it.exchange());
    assert_eq!((stage.now(), it.delay(), it.aborts), (800, 400, vec![Code::WaitCancelled]));
}

#[test]
fn the_answer_to_an_exchange_that_was_given_up_starts_no_handler() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(lease(3000));
    let first = it.send();
    let (answer, probe) = (it.execute(first), it.send());
    it.tell(answer);
    it.answer(probe);
    assert_eq!(it.running.len(), 0);
    stage.assert_all(&ids, "ready", 0);
}

#[test]
fn a_claim_that_the_client_keeps_resending_is_undone() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(lease(3000));
    let Exchange { number, operation, goes_alone } = it.send();
    let copies = [(); 3].map(|()| it.execute(Exchange { number, operation: operation.clone(), goes_alone }));
    let [.., last] = copies;
    it.tell(last);
    it.exchange();
    stage.assert_all(&ids, "ready", 0);
}
