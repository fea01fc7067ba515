//! Workers and handlers that are told to stop.

use super::*;

#[test]
fn a_request_that_is_sent_long_after_close_claims_nothing() {
    let stage = Stage::new(|_| returning_after(0));
    let ids = stage.park(16);
    stage.set_network(0, Network { held_until: stage.world.now() + 60_000, ..Network::default() });
    stage.set_network(20, Network { is_down: true, ..Network::default() });
    assert!(stage.work(worker_for(100, one_attempt(lease(30_000)))).0 < 2000);
    stage.assert_all(&ids, "ready", 0);
}

#[test]
fn a_worker_that_closes_after_an_outage_undoes_the_claim_whose_reply_it_lost() {
    // Redis is back just before the worker is closed, or just after.
    for back_at in [6900, 7300] {
        let stage = Stage::new(|_| returning_after(0));
        let ids = stage.park(2);
        stage.set_network(0, Network { max_reply_bytes: Some(0), ..Network::default() });
        stage.set_network(20, Network { is_down: true, ..Network::default() });
        stage.set_network(back_at, Network::default());
        assert_eq!(stage.work(worker_for(7000, one_attempt(lease(30_000)))).1.unwrap(), 0);
        stage.assert_all(&ids, "ready", 0);
    }
}

#[test]
fn after_the_grace_a_handler_that_throws_is_refunded_and_one_that_goes_on_is_left_to_its_lease() {
    let stage = Stage::new(|wait| returning_after(if wait.envelope["payload"] == 1 { 800 } else { 60_000 }));
    let ids = stage.park(3);
    let options = WorkOptions { grace_ms: Some(200.0), ..one_attempt(lease(30_000)) };
    assert!((1300..1400).contains(&stage.work(worker_for(100, options)).0));
    assert!(stage.aborts.take().iter().map(|(_, code)| code).eq(&[Code::WorkerClosing; 3]));
    stage.assert_all(&ids[..1], "ready", 0);
    stage.assert_all(&ids[1..2], "done", 1);
    stage.assert_all(&ids[2..], "running", 1);
}

#[test]
fn an_interrupted_handler_is_told_within_a_second() {
    let stage = Stage::new(|_| returning_after(5000));
    let ids = stage.park(3);
    ids[..2].iter().for_each(|id| stage.call_after(500, Call::cancel(id, true)));
    // A worker with no room has no other reason to ask.
    stage.work(drain(WorkOptions { concurrency: Some(3.0), ..lease(30_000) })).1.unwrap();
    let aborts = stage.aborts.take();
    assert!(aborts.len() == 2 && aborts.iter().all(|&(at, code)| at < 1500 && code == Code::WaitCancelled));
    let ends: Vec<_> = ids.iter().map(|id| stage.get(id)).map(|wait| (wait.status, wait.interrupted)).collect();
    assert_eq!(ends, [("cancelled".into(), true), ("done".into(), true), ("done".into(), false)]);
}

#[test]
fn no_wait_is_claimed_while_the_queue_is_paused() {
    let stage = Stage::new(|_| returning_after(0));
    let ids = stage.park(1);
    stage.call_after(0, Call::pause(true));
    stage.call_after(1000, Call::pause(false));
    stage.work(worker_for(1500, lease(3000))).1.unwrap();
    assert!(stage.runs.take()[0].0 >= 1000);
    stage.assert_all(&ids, "done", 1);
}
