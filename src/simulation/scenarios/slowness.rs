//! A Redis, a link or a process that is slow, and a clock that is wrong.

use super::*;

#[test]
fn a_frozen_redis_is_logged_within_a_lease_and_a_drain_rejects() {
    for setup in [drain(lease(3000)), worker_for(20_000, lease(3000))] {
        let (stage, is_drain) = (Stage::new(|_| returning_after(0)), setup.options.is_drain);
        let ids = stage.park(2);
        stage.set_network(0, Network { held_until: stage.world.now() + 100_000, ..Network::default() });
        let (ended_at, outcome) = stage.work(setup);
        assert!(stage.warned_at("has not answered").is_some_and(|at| at < 3000) && ended_at < 22_000);
        assert_eq!(code_of(outcome), is_drain.then_some(Code::RedisTimeout));
        stage.assert_all(&ids, "ready", 0);
    }
}

#[test]
fn a_round_trip_longer_than_the_lease_is_named_and_costs_no_attempt() {
    for setup in [drain(one_attempt(lease(30))), worker_for(2000, one_attempt(lease(30)))] {
        let (stage, is_drain) = (Stage::new(|_| returning_after(0)), setup.options.is_drain);
        let ids = stage.park(2);
        stage.set_network(0, Network { latency_ms: 20, ..Network::default() });
        assert_eq!(code_of(stage.work(setup).1), is_drain.then_some(Code::OutOfRange));
        assert!(stage.warned_at("shorter than the round trip").is_some());
        stage.assert_all(&ids, "ready", 0);
    }
}

#[test]
fn handlers_that_block_for_several_leases_in_all_each_run_once() {
    let stage = Stage::new(|_| Handling { blocks_ms: 15, ..returning_after(0) });
    let ids = stage.park(16);
    let rival = worker_for(1000, WorkOptions { poll_ms: Some(20.0), ..lease(100) });
    stage.world.machine(1).blocked_until = stage.world.now() + 20;
    stage.work_together(&[(0, drain(lease(100))), (1, rival)]);
    stage.assert_all(&ids, "done", 1);
    assert_eq!((stage.runs.take().len(), stage.warnings.take()), (16, vec![]));
}

#[test]
fn a_reply_that_a_blocked_process_has_yet_to_read_is_not_late() {
    let stage = Stage::new(|_| returning_after(0));
    let ids = stage.park(1);
    // The reply is read just after the timers that fell due meanwhile.
    stage.set_network(0, Network { latency_ms: 2510, ..Network::default() });
    stage.world.schedule(20, 0, |world| world.machine(0).blocked_until = world.now() + 4990);
    stage.set_network(20, Network::default());
    assert_eq!(stage.work(drain(lease(6000))).1.unwrap(), 1);
    stage.assert_all(&ids, "done", 1);
    assert_eq!(stage.warnings.take(), []);
}

#[test]
fn a_step_back_of_the_clock_holds_up_no_ready_wait() {
    let stage = Stage::new(|_| returning_after(0));
    let ids = stage.park(3);
    stage.world.store_lag.set(3_600_000);
    assert_eq!(stage.work(drain(lease(3000))).1.unwrap(), 3);
    stage.assert_all(&ids, "done", 1);
}
