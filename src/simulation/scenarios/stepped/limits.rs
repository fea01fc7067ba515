//! How much an exchange carries, before and after failures.

use super::*;

/// Answers the exchanges up to this size and fails the rest, until the drain ends.
fn drain_through(it: &mut Stepper, max_bytes: usize) {
    for _ in 0..200 {
        if it.finish.is_some() {
            return;
        }
        let exchange = it.send();
        if exchange.operation.bytes() > max_bytes { it.refuse(exchange.number) } else { it.answer(exchange) }
    }
    panic!("the drain does not end");
}

#[test]
fn claims_halve_after_a_failure_and_double_after_four_successes() {
    for (concurrency, expected) in [(4, [2, 2, 2, 2, 4, 4]), (6, [3, 3, 3, 3, 6, 6])] {
        let (stage, _) = stage_with(30);
        let mut it = stage.stepper(at_most(concurrency, lease(30_000)));
        it.fail();
        it.exchange();
        let claims = [(); 6].map(|()| {
            it.end_all(|| returned(1));
            it.exchange();
            it.running.len()
        });
        assert_eq!(claims, expected);
    }
}

#[test]
fn reports_halve_after_a_failure_and_double_after_four_successes() {
    for (reports, expected) in [(4, [2, 4, 6, 8, 12]), (2, [1, 2, 3, 4, 6])] {
        let (stage, _) = stage_with(16);
        let mut it = stage.stepper(lease(30_000));
        it.exchange();
        (0..reports).for_each(|_| it.end(returned(1)));
        it.fail();
        it.end_all(|| returned(1));
        it.exchange();
        let done = [(); 5].map(|()| {
            it.exchange();
            stage.count("done")
        });
        assert_eq!(done, expected);
    }
}

#[test]
fn exchanges_share_no_script_until_the_limits_have_recovered() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(lease(30_000));
    let first = it.send();
    assert!(!first.goes_alone);
    it.refuse(first.number);
    let alone = [(); 6].map(|()| {
        let exchange = it.send();
        let goes_alone = exchange.goes_alone;
        it.answer(exchange);
        goes_alone
    });
    assert_eq!(alone, [true, true, true, true, true, false]);
}

#[test]
fn an_exchange_carries_results_up_to_its_limit_in_bytes_and_always_one() {
    let (stage, _) = stage_with(4);
    let mut it = stage.stepper(lease(30_000));
    it.exchange();
    // Each failure leaves a quarter, so six leave 1 KiB.
    for _ in 0..6 {
        it.tell(Event::Wake);
        it.fail();
        it.exchange();
    }
    [2000, 510, 510, 1].into_iter().for_each(|bytes| it.end(returned(bytes)));
    let done = [(); 3].map(|()| {
        it.exchange();
        stage.count("done")
    });
    assert_eq!(done, [1, 3, 4]);
}

#[test]
fn an_error_or_a_deferral_that_cannot_get_through_is_stored_as_that() {
    let details = format!(r#"{{"name":"Error","message":{}}}"#, text_of(1500));
    let error =
        worker::Ending::Threw { message: "x".repeat(1500).into(), details, is_fatal: false, retry_after_ms: None };
    let ids = ["a", "b", "c"].map(|letter| letter.repeat(1000));
    let condition = api::condition(&ids.each_ref().map(String::as_str), 1, &[], 1000);
    let deferral = worker::Ending::Deferred(api::parse(&condition.to_string().into()));
    for (ending, status, words) in
        [(error, "ready", "error could not be sent"), (deferral, "dead", "defer could not be sent")]
    {
        let (stage, ids) = stage_with(1);
        let mut it = stage.stepper(draining(lease(30_000)));
        it.exchange();
        it.end(ending);
        drain_through(&mut it, 2000);
        let wait = stage.get(&ids[0]);
        assert!(wait.status == status && wait.error.unwrap().contains(words));
        assert_eq!(stage.now(), 6 * 50, "it fails once beside other work, and then five times alone");
    }
}

#[test]
fn a_large_result_survives_four_failures_alone_and_not_five() {
    for (lone_failures, is_kept) in [(4, true), (5, false)] {
        let (stage, ids) = stage_with(1);
        let mut it = stage.stepper(draining(lease(30_000)));
        it.exchange();
        it.end(returned(3000));
        let mut failures = 0;
        while it.finish.is_none() {
            let exchange = it.send();
            if exchange.operation.bytes() > 3000 && failures <= lone_failures {
                failures += 1;
                it.refuse(exchange.number);
            } else {
                it.answer(exchange);
            }
        }
        let wait = stage.get(&ids[0]);
        assert_eq!((wait.status.as_str(), wait.result.is_some()), ("done", is_kept));
    }
}

#[test]
fn an_outcome_of_up_to_2_kib_survives_failures_that_come_and_go() {
    let (message, details) = ("x".repeat(900), format!(r#"{{"name":"Error","message":{}}}"#, text_of(900)));
    let ending =
        worker::Ending::Threw { message: message.clone().into(), details, is_fatal: true, retry_after_ms: None };
    for (ending, status, error) in [(returned(2046), "done", None), (ending, "dead", Some(message))] {
        let (stage, ids) = stage_with(1);
        let mut it = stage.stepper(lease(30_000));
        it.exchange();
        it.end(ending);
        for _ in 0..19 {
            it.fail();
            it.exchange();
        }
        it.exchange();
        let wait = stage.get(&ids[0]);
        assert_eq!((wait.status.as_str(), wait.error), (status, error));
    }
}

#[test]
fn probes_renew_fewer_leases_until_one_gets_through() {
    let (stage, _) = stage_with(8);
    let mut it = stage.stepper(at_most(8, lease(900)));
    it.exchange();
    it.fail();
    let sizes = [(); 4].map(|()| {
        let probe = it.send();
        it.refuse(probe.number);
        probe.operation.bytes()
    });
    assert!(sizes[0] > sizes[1] && sizes[1] > sizes[2] && sizes[2] == sizes[3], "{sizes:?}");
}

#[test]
fn an_outcome_that_keeps_failing_alone_takes_turns_with_other_work() {
    let (stage, ids) = stage_with(2);
    let mut it = stage.stepper(lease(30_000));
    it.exchange();
    it.end(returned(3000));
    it.fail();
    it.end(returned(1));
    it.exchange();
    it.fail();
    it.exchange();
    for sizes in [&[1][..], &[1, 3000]] {
        it.exchange();
        let mut stored: Vec<_> = ids.iter().filter_map(|id| Some(stage.get(id).result?.as_str()?.len())).collect();
        stored.sort();
        assert_eq!(stored, sizes);
    }
}

#[test]
fn lone_outcomes_and_steady_work_alternate_so_that_neither_starves() {
    let (stage, _) = stage_with(6);
    let mut it = stage.stepper(lease(30_000));
    it.exchange();
    (0..2).for_each(|_| it.end(returned(3000)));
    // The other leases are now older than the failure, but none is due for renewal.
    it.pass(1);
    it.fail();
    it.exchange();
    let is_lone = [(); 4].map(|()| {
        it.end(returned(1));
        let exchange = it.send();
        let is_lone = exchange.operation.bytes() > 3000;
        it.answer(exchange);
        is_lone
    });
    assert_eq!(is_lone, [true, false, true, false]);
}

#[test]
fn leases_that_fell_due_while_an_outcome_failed_are_renewed_before_it_is_tried_again() {
    let (stage, _) = stage_with(8);
    let mut it = stage.stepper(at_most(8, lease(900)));
    it.exchange();
    it.end(returned(3000));
    it.pass(300);
    it.fail();
    it.exchange();
    let sizes = [(); 2].map(|()| {
        let exchange = it.send();
        let bytes = exchange.operation.bytes();
        it.answer(exchange);
        bytes
    });
    assert!(sizes[0] < 3000 && sizes[1] > 3000, "{sizes:?}");
}

#[test]
fn a_wait_whose_outcome_never_gets_through_is_left_to_its_lease() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(lease(30_000));
    it.exchange();
    it.end(returned(3000));
    it.tell(Event::Close);
    // It fails once beside other work and five times alone. Without its result, it fails twenty and five times more.
    for _ in 0..30 {
        it.fail();
        it.exchange();
    }
    assert_eq!(it.logs, ["Socket closed"]);
    it.fail();
    assert!(it.logs.last().unwrap().contains("left to its lease") && it.finish.is_some());
    stage.assert_all(&ids, "running", 1);
}

#[test]
fn a_drain_gives_up_after_twenty_failures_with_only_probes_answered() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(draining(lease(30_000)));
    for _ in 0..20 {
        assert_eq!(it.finish, None);
        it.fail();
        it.exchange();
    }
    assert_eq!(it.finish, Some((0, 0, Some(Trouble::Failed))));
}

#[test]
fn a_wait_whose_claim_keeps_being_lost_is_held_back_for_longer_each_time() {
    let (stage, _) = stage_with(1);
    let mut it = stage.stepper(lease(30_000));
    for (undone, held_ms) in [0, 0, 0, 250, 500].into_iter().enumerate() {
        it.lose_reply();
        it.exchange();
        assert_eq!(it.logs.iter().filter(|line| line.contains("too large")).count(), usize::from(undone >= 3));
        it.pass(held_ms + 7);
        let health = QueueSetup::default().observe(&stage.world, &Call::new(serde_json::json!({ "health": {} })));
        assert_eq!(health["result"]["oldestDueMs"], 7);
    }
}
