//! What becomes of a wait after each way in which its handler can end, and what is logged.

use super::*;
use crate::waits::MAX_JSON_BYTES;

#[test]
fn each_ending_is_stored_counted_and_logged() {
    let unstorable = worker::Ending::Unstorable { message: "it is circular".into() };
    for (ending, status, error, failed, log) in [
        (returned(1), "done", None, 0, None),
        (returned(MAX_JSON_BYTES), "done", Some("result"), 0, Some("[waits] result could not be stored")),
        (unstorable, "done", Some("it is circular"), 0, Some("[waits] result could not be stored")),
        (threw(false), "ready", Some("it failed"), 1, Some("[waits] attempt failed")),
        (threw(true), "dead", Some("it failed"), 1, Some("[waits] wait is dead")),
    ] {
        let (stage, ids) = stage_with(1);
        let mut it = stage.stepper(draining(lease(3000)));
        it.exchange();
        it.end(ending);
        it.exchange();
        let wait = stage.get(&ids[0]);
        assert_eq!((wait.status.as_str(), wait.error.is_some()), (status, error.is_some()));
        assert!(wait.error.unwrap_or_default().contains(error.unwrap_or_default()));
        assert_eq!(it.finish, Some((1, failed, None)));
        assert_eq!(it.logs, Vec::from_iter(log));
    }
}

#[test]
fn waits_that_fail_together_come_back_spread_over_a_quarter_of_the_backoff() {
    let (stage, _) = stage_with(16);
    let mut it = stage.stepper(WorkOptions { backoff_ms: Some(400.0), poll_ms: Some(50.0), ..lease(30_000) });
    it.exchange();
    it.end_all(|| threw(false));
    let mut counts = Vec::new();
    while stage.now() < 500 {
        it.exchange();
        counts.push(it.running.len());
    }
    assert!(matches!(counts[..], [.., 0, 3..=13, 16]), "{counts:?}");
}

#[test]
fn a_wait_defers_until_its_last_cycle_and_is_then_dead() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(lease(3000));
    it.exchange();
    for (status, error) in [("running", None), ("dead", Some("cycle_cap_exceeded"))] {
        it.end(worker::Ending::Deferred(api::parse(&api::on("c", 1000).to_string().into())));
        it.exchange();
        let wait = stage.get(&ids[0]);
        assert_eq!((wait.status.as_str(), wait.cycle, wait.error.as_deref()), (status, api::MAX_CYCLES, error));
    }
}

#[test]
fn an_outcome_whose_reply_was_lost_is_not_taken_for_a_lost_lease() {
    let (stage, _) = stage_with(1);
    let mut it = stage.stepper(draining(lease(3000)));
    it.exchange();
    it.end(threw(false));
    it.lose_reply();
    (0..2).for_each(|_| it.exchange());
    assert!(it.logs == ["[waits] attempt failed"] && it.finish == Some((1, 1, None)));
}

#[test]
fn the_grace_counts_from_the_first_close_and_a_fatal_error_after_it_is_still_fatal() {
    let (stage, _) = stage_with(2);
    let mut it = stage.stepper(WorkOptions { grace_ms: Some(200.0), ..lease(30_000) });
    it.exchange();
    for _ in 0..2 {
        assert_eq!(it.aborts, []);
        it.tell(Event::Close);
        it.pass(100);
    }
    assert_eq!(it.aborts, [Code::WorkerClosing; 2]);
    it.end(threw(true));
    it.end(threw(false));
    it.exchange();
    assert_eq!((stage.count("dead"), stage.count("ready"), it.finish), (1, 1, Some((2, 2, None))));
}

#[test]
fn a_handler_that_ends_after_its_lease_in_a_closing_worker_gets_a_second_to_be_recorded() {
    let (stage, _) = stage_with(1);
    let mut it = stage.stepper(lease(600));
    it.exchange();
    it.tell(Event::Close);
    it.pass(5000);
    it.end(returned(1));
    assert_eq!(it.finish_without_redis(), 1000);
}

#[test]
fn a_limit_on_a_handler_or_on_the_grace_may_be_infinity_and_not_negative() {
    for (ms, is_valid) in [(f64::INFINITY, true), (5.0, true), (-1.0, false)] {
        let limited = WorkOptions { handler_timeout_ms: Some(ms), ..lease(600) };
        let graceful = WorkOptions { grace_ms: Some(ms), ..lease(600) };
        assert_eq!([limited, graceful].map(|options| WorkSettings::new(options).is_ok()), [is_valid; 2]);
    }
}

#[test]
fn a_wait_that_may_be_under_a_newer_key_is_left_to_others_for_five_seconds() {
    let (stage, _) = stage_with(0);
    let [old, new] = [&b"k"[..], b"nk"].map(|seal_keys| QueueSetup { seal_keys, ..QueueSetup::default() });
    stage.park_in(new, "0");
    let mut it = stage.stepper_in(0, old, lease(3000));
    (0..2).for_each(|_| it.exchange());
    let mut other = stage.stepper_in(1, new, WorkOptions { poll_ms: Some(1000.0), ..lease(3000) });
    while other.running.is_empty() {
        other.exchange();
    }
    assert_eq!((stage.now(), it.logs.len(), other.logs.len()), (5000, 1, 0));
}
