//! When a worker looks for work, tries again, and gives up.

use super::*;

fn subscribed(options: WorkOptions) -> WorkOptions {
    WorkOptions { channel: Some("channel".into()), ..options }
}

#[test]
fn an_idle_worker_looks_again_after_poll_ms_or_when_it_is_woken() {
    let (stage, _) = stage_with(0);
    for (poll_ms, delay) in [(None, 100), (Some(700.0), 700)] {
        let mut it = stage.stepper(WorkOptions { poll_ms, ..lease(3000) });
        it.exchange();
        assert_eq!(it.delay(), delay);
        it.tell(Event::Wake);
        assert_eq!(it.delay(), 0);
    }
}

#[test]
fn a_worker_sleeps_until_the_next_deadline_only_while_its_subscriber_listens() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(subscribed(lease(3000)));
    it.exchange();
    assert_eq!(it.delay(), 100);
    stage.call(Call::park("0", api::on("c", 13_000)));
    it.tell(Event::Subscribed(true));
    for delay in [10_000, 3000] {
        it.exchange();
        assert_eq!(it.delay(), delay);
    }
    it.tell(Event::Subscribed(false));
    assert_eq!(it.delay(), 0);
    it.exchange();
    assert_eq!((it.delay(), it.logs.len()), (100, 0));
}

#[test]
fn a_subscribed_worker_polls_and_warns_once_if_redis_has_refused_to_publish() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(subscribed(lease(3000)));
    it.tell(Event::Subscribed(true));
    it.exchange();
    assert_eq!((it.delay(), it.logs.len()), (10_000, 0));
    stage.edit_record("queue", "{", &format!("{{\"publishRefusedAt\":{},", stage.world.now()));
    for _ in 0..3 {
        it.exchange();
        assert_eq!(it.delay(), 100);
        assert_eq!(it.logs, ["Redis refused to publish: give every user of the queue its channel"]);
    }
}

#[test]
fn pauses_between_failures_double_up_to_a_quarter_of_the_lease() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(lease(3000));
    for pause in [50, 100, 200, 400, 750, 750] {
        it.fail();
        assert_eq!(it.delay(), pause);
    }
}

#[test]
fn each_outage_is_logged_once() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(lease(3000));
    for outages in 1..=2 {
        (0..3).for_each(|_| it.fail());
        // A probe that gets through does not end an outage.
        it.exchange();
        it.fail();
        (0..2).for_each(|_| it.exchange());
        assert_eq!(it.logs, vec!["Socket closed"; outages]);
    }
}

#[test]
fn an_unanswered_exchange_is_logged_within_the_lease_and_given_up_after_half_of_it_or_a_second() {
    for (lease_ms, logged_at, given_up_at) in [(400, 310, 1010), (6000, 3010, 3010)] {
        let (stage, _) = stage_with(0);
        let mut it = stage.stepper(lease(lease_ms));
        it.send();
        while it.logs.is_empty() {
            it.pass(it.delay());
        }
        assert_eq!(stage.now(), logged_at);
        it.send();
        assert_eq!((stage.now(), it.logs.len()), (given_up_at + 50, 1));
    }
}

#[test]
fn a_process_that_was_blocked_past_a_timeout_waits_as_long_again_for_the_reply() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(lease(6000));
    it.send();
    it.pass(3500);
    assert_eq!((it.delay(), it.logs.len()), (510, 0));
}

#[test]
fn an_exchange_claims_only_within_a_second_and_two_round_trips() {
    for (round_trip_ms, held_ms, claimed) in
        [(None, 1000, 1), (None, 1001, 0), (Some(70), 1140, 1), (Some(70), 1141, 0)]
    {
        let (stage, _) = stage_with(0);
        let mut it = stage.stepper(lease(30_000));
        if let Some(ms) = round_trip_ms {
            let exchange = it.send();
            it.pass(ms);
            it.answer(exchange);
        }
        stage.park(1);
        let exchange = it.send();
        it.pass(held_ms);
        it.answer(exchange);
        assert_eq!((it.running.len(), it.delay()), (claimed, 0));
    }
}

#[test]
fn a_drain_gives_up_after_three_failures_in_a_row_and_not_after_two() {
    for (failures, finish) in [(2, (1, 0, None)), (3, (0, 0, Some(Trouble::Failed)))] {
        let (stage, _) = stage_with(1);
        let mut it = stage.stepper(draining(lease(3000)));
        (0..failures).for_each(|_| it.fail());
        while it.finish.is_none() {
            it.exchange();
            it.end_all(|| returned(1));
        }
        assert_eq!((it.finish, it.logs.len()), (Some(finish), 0));
    }
}

#[test]
fn a_drain_gives_up_at_once_on_a_refusal_but_first_undoes_an_earlier_claim() {
    for has_lost_reply in [false, true] {
        let (stage, ids) = stage_with(1);
        let mut it = stage.stepper(draining(lease(3000)));
        it.tell(Event::Wake);
        if has_lost_reply {
            it.lose_reply();
        }
        let number = it.send().number;
        it.tell(Event::Failed { number, message: "NOPERM".into(), is_hopeless: true });
        if has_lost_reply {
            it.exchange();
        }
        assert_eq!(it.finish, Some((0, 0, Some(Trouble::Failed))));
        stage.assert_all(&ids, "ready", 0);
    }
}

#[test]
fn a_closing_worker_undoes_the_claim_of_an_exchange_that_is_not_answered() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(draining(lease(30_000)));
    let exchange = it.send();
    it.execute(exchange);
    it.tell(Event::Close);
    assert_eq!(it.delay(), 500);
    it.exchange();
    assert_eq!(it.finish, Some((0, 0, None)));
    stage.assert_all(&ids, "ready", 0);
}

#[test]
fn a_closing_worker_tries_again_at_once_and_then_four_times_a_second() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(lease(30_000));
    (0..6).for_each(|_| it.fail());
    it.tell(Event::Close);
    assert_eq!(it.delay(), 0);
    it.fail();
    assert_eq!((it.delay(), it.finish_without_redis()), (250, 1000));
}

#[test]
fn a_closing_worker_waits_for_redis_while_its_lease_may_hold() {
    let (stage, _) = stage_with(1);
    let mut it = stage.stepper(lease(5000));
    it.exchange();
    it.tell(Event::Close);
    it.end(returned(1));
    assert_eq!((it.finish_without_redis(), it.finish), (5000, Some((1, 0, None))));
}

#[test]
fn a_worker_stops_claiming_after_three_answers_slower_than_its_lease_and_goes_on_after_a_quick_one() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(lease(100));
    for slow_answers in 1..=3 {
        it.exchange_in(100);
        assert_eq!(it.logs.iter().any(|line| line.contains("shorter than the round trip")), slow_answers == 3);
    }
    stage.park(1);
    for running in [0, 1] {
        it.exchange();
        assert_eq!(it.running.len(), running);
    }
}

#[test]
fn a_drain_whose_exchange_came_too_late_to_claim_asks_again() {
    let (stage, _) = stage_with(1);
    stage.stepper(lease(30_000)).exchange();
    stage.park(2);
    let mut it = stage.stepper(draining(lease(30_000)));
    let exchange = it.send();
    it.pass(1001);
    it.answer(exchange);
    assert_eq!((it.running.len(), &it.finish), (0, &None));
    it.exchange();
    assert_eq!(it.running.len(), 1);
}

#[test]
fn a_claim_that_reaches_a_closing_worker_is_handed_back_unstarted() {
    let (stage, ids) = stage_with(1);
    let mut it = stage.stepper(lease(30_000));
    let exchange = it.send();
    it.tell(Event::Close);
    it.answer(exchange);
    it.exchange();
    assert_eq!(it.finish, Some((0, 0, None)));
    stage.assert_all(&ids, "ready", 0);
}

#[test]
fn a_closing_worker_does_not_end_while_its_last_exchange_could_still_claim() {
    let (stage, _) = stage_with(0);
    let mut it = stage.stepper(lease(30_000));
    it.exchange_in(70);
    it.send();
    it.tell(Event::Close);
    assert_eq!(it.finish_without_redis(), 1140);
}
