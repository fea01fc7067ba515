//! Short stories, each of one kind of trouble that a worker must get through.

use super::network::Network;
use super::stage::{POISON, Stage};
use super::worker_host::{Ending, Handling, WorkerSetup};
use super::world::{Odds, for_seeds};
use crate::waits::worker::WorkOptions;

const LIMIT: usize = 20_000;

/// The JSON of a string of this length.
fn text_of(bytes: usize) -> String {
    format!("\"{}\"", "x".repeat(bytes))
}

fn returning(after_ms: u64, bytes: usize) -> Handling {
    Handling::after(after_ms, Ending::Returned(text_of(bytes)))
}

/// Without a time to close, it drains. A wait has one attempt, so any that is wasted shows.
fn worker(lease_ms: u32, close_after_ms: Option<u64>) -> WorkerSetup {
    let (lease_ms, is_drain) = (Some(lease_ms.into()), close_after_ms.is_none());
    let options = WorkOptions { lease_ms, is_drain, max_attempts: Some(1.0), ..WorkOptions::default() };
    WorkerSetup { options, close_after_ms, ..WorkerSetup::default() }
}

#[test]
fn lost_doubled_and_late_replies_cost_no_attempt() {
    for_seeds(20, |seed| {
        let (stage, ids) = Stage::new(seed, 8, |_| returning(50, 0));
        stage.world.odds.set(Odds { fault: 150, crash: 0 });
        stage.work_together(&[0, 1].map(|number| WorkerSetup { number, ..worker(60_000, Some(seed % 4 * 3000)) }));
        stage.world.odds.set(Odds::default());
        // A closing worker that cannot reach Redis for a second leaves its last claim to the lease.
        let (left, ids): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| stage.get(id).status == "running");
        assert!(left.is_empty() || stage.has_warned("cannot work the queue"));
        stage.work(worker(60_000, None)).0.unwrap();
        stage.assert_all(&ids, "done", 1);
        assert_eq!(stage.runs.get(), ids.len());
    });
}

#[test]
fn a_wait_that_crashes_its_process_cannot_use_up_the_attempts_of_its_neighbours() {
    for max_attempts in [2, 3, 5] {
        let (stage, ids) = Stage::new(0, 7, |_| returning(100, 0));
        let poison = stage.park(POISON);
        for number in 0..12 {
            let mut setup = WorkerSetup { number, ..worker(1000, Some(2000)) };
            setup.options.max_attempts = Some(max_attempts.into());
            stage.work_together(&[setup]);
            stage.world.skip(60_000);
        }
        assert!(ids.iter().all(|id| stage.get(id).status == "done"));
        let dead = stage.get(&poison);
        assert!(dead.status == "dead" && dead.attempt == max_attempts as u64 && dead.error.unwrap() == "lease_lost");
    }
}

#[test]
fn a_request_that_reaches_redis_after_its_worker_has_closed_claims_nothing() {
    for (held_ms, is_down) in [(60_000, true), (900, false)] {
        let (stage, ids) = Stage::new(0, 4, |_| returning(0, 0));
        stage.set_network(0, Network { held_until: stage.world.now() + held_ms, ..Network::default() });
        stage.set_network(20, Network { is_down, ..Network::default() });
        assert!(stage.work(worker(30_000, Some(100))).1 < 2000);
        stage.assert_all(&ids, "ready", 0);
    }
}

#[test]
fn a_worker_that_closes_as_an_outage_ends_strands_no_claim_whose_reply_it_lost() {
    for back_at in [6900, 7300] {
        let (stage, ids) = Stage::new(0, 2, |_| returning(0, 0));
        stage.set_network(0, Network { max_reply_bytes: Some(0), ..Network::default() });
        stage.set_network(20, Network { is_down: true, ..Network::default() });
        stage.set_network(back_at, Network::default());
        assert_eq!(stage.work(worker(30_000, Some(7000))).0.unwrap(), 0);
        stage.assert_all(&ids, "ready", 0);
    }
}

#[test]
fn a_result_that_cannot_get_through_is_done_with_an_error_and_costs_no_other_its_lease() {
    for drops_silently in [false, true] {
        let (stage, ids) = Stage::new(0, 8, |wait| match wait.envelope["payload"].as_u64() {
            Some(0) => returning(0, LIMIT),
            Some(1) => returning(20_000, 0),
            _ => returning(0, LIMIT / 3),
        });
        stage.set_network(0, Network { max_request_bytes: Some(LIMIT), drops_silently, ..Network::default() });
        assert_eq!((stage.work(worker(3000, None)).0.unwrap(), stage.aborts.get()), (8, 0));
        let large = stage.get(&ids[0]);
        assert!(large.status == "done" && large.error.unwrap().contains("could not be sent"));
        stage.assert_all(&ids[1..], "done", 1);
    }
}

#[test]
fn a_wait_too_large_for_any_reply_keeps_its_attempts_and_holds_up_no_other() {
    let (stage, _) = Stage::new(0, 0, |_| returning(0, 0));
    let ids = [LIMIT, LIMIT / 3, LIMIT / 3 + 1, LIMIT / 3 + 2].map(|bytes| stage.park(&text_of(bytes)));
    stage.set_network(0, Network { max_reply_bytes: Some(LIMIT), ..Network::default() });
    assert_eq!(stage.work(worker(3000, Some(3000))).0.unwrap(), 3);
    stage.assert_all(&ids[..1], "ready", 0);
    stage.assert_all(&ids[1..], "done", 1);
    assert!(stage.has_warned("a wait may be too large"));
    assert!(stage.world.failures.take().len() < 15, "the wait is claimed again and again, with no delay");
}

#[test]
fn handlers_that_block_for_several_leases_in_all_each_run_once() {
    let (stage, ids) = Stage::new(0, 16, |_| Handling { blocks_ms: 15, ..returning(0, 0) });
    stage.world.machine(1).blocked_until = stage.world.now() + 20;
    stage.work_together(&[worker(100, None), WorkerSetup { number: 1, ..worker(100, Some(1000)) }]);
    stage.assert_all(&ids, "done", 1);
    assert_eq!((stage.runs.get(), stage.warnings.take()), (16, vec![]));
}

#[test]
fn a_reply_that_a_blocked_process_has_yet_to_read_is_not_late() {
    let (stage, ids) = Stage::new(0, 1, |_| returning(0, 0));
    // The reply is read just after the timers that fell due meanwhile.
    stage.set_network(0, Network { latency_ms: 2510, ..Network::default() });
    stage.world.schedule(20, 0, |world| world.machine(0).blocked_until = world.now() + 4990);
    stage.set_network(20, Network::default());
    assert_eq!((stage.work(worker(6000, None)).0.unwrap(), stage.warnings.take()), (1, vec![]));
    stage.assert_all(&ids, "done", 1);
}
