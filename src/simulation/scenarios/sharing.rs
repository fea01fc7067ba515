//! Processes with different options on one queue, and queues in one process.

use super::*;

fn sealed(seal_keys: &'static [u8]) -> QueueSetup {
    QueueSetup { seal_keys, ..QueueSetup::default() }
}

fn attempts(count: u32) -> WorkOptions {
    WorkOptions { max_attempts: Some(count.into()), ..WorkOptions::default() }
}

#[test]
fn a_worker_with_the_wrong_key_takes_nothing_and_says_why() {
    let stage = Stage::new(|_| returning_after(0));
    let ids = [stage.park_in(sealed(b"k"), "0")];
    assert_eq!(stage.work(WorkerSetup { queue: sealed(b"x"), ..worker_for(1000, attempts(1)) }).1.unwrap(), 0);
    assert!(stage.warned_at("sealKeys").is_some() && stage.warnings.take().len() == 1);
    let outcome = stage.work(WorkerSetup { queue: sealed(b"x"), ..drain(attempts(1)) }).1;
    assert_eq!(code_of(outcome), Some(Code::QueueFormat));
    stage.assert_all(&ids, "ready", 0);
}

#[test]
fn a_signal_under_the_wrong_key_is_refused_and_the_true_one_works() {
    let stage = Stage::new(|_| returning_after(0));
    sealed(b"k").observe(&stage.world, &Call::park("0", api::on("c", 60_000)));
    let signal = Call::signal("c", "1");
    let outcome = stage.world.observe(async |process| sealed(b"x").call(process, &signal).await);
    assert_eq!(code_of(outcome), Some(Code::QueueFormat));
    assert_eq!(sealed(b"k").observe(&stage.world, &signal)["duplicate"], false);
    assert_eq!(stage.work(WorkerSetup { queue: sealed(b"k"), ..drain(attempts(1)) }).1.unwrap(), 1);
}

#[test]
fn a_worker_that_lacks_the_newest_key_leaves_its_waits_to_others() {
    let stage = Stage::new(|_| returning_after(0));
    let ids = [stage.park_in(sealed(b"nk"), "0")];
    assert_eq!(stage.work(WorkerSetup { queue: sealed(b"k"), ..drain(attempts(1)) }).1.unwrap(), 0);
    stage.assert_all(&ids, "ready", 0);
    assert!(stage.warned_at("a key that this process lacks").is_some());
}

#[test]
fn a_worker_that_lacks_the_newest_key_runs_the_waits_of_its_own_key_without_a_warning() {
    let stage = Stage::new(|_| returning_after(0));
    stage.park_in(sealed(b"k"), "0");
    sealed(b"nk").observe(&stage.world, &Call::park("1", api::on("other", 60_000)));
    assert_eq!(stage.work(WorkerSetup { queue: sealed(b"k"), ..drain(attempts(1)) }).1.unwrap(), 1);
    assert!(stage.warnings.take().is_empty());
}

#[test]
fn a_worker_that_has_every_key_kills_a_wait_whose_payload_was_changed() {
    let stage = Stage::new(|_| returning_after(0));
    let id = stage.park_in(sealed(b"k"), "1234567");
    stage.edit_record(&format!("b:{id}"), "1234567", "7654321");
    assert_eq!(stage.work(WorkerSetup { queue: sealed(b"k"), ..drain(attempts(5)) }).1.unwrap(), 0);
    let wait = stage.get(&id);
    assert_eq!((wait.status.as_str(), wait.error.as_deref()), ("dead", Some("park_blob_tampered")));
    assert!(stage.warned_at("a key that this process lacks").is_none());
}

#[test]
fn a_lost_lease_counts_against_the_max_attempts_of_the_worker_that_claimed() {
    let stage = Stage::new(|_| returning_after(100));
    let ids = stage.park(2);
    stage.crash_with(1, drain(attempts(10)));
    assert_eq!(stage.work(drain(attempts(1))).1.unwrap(), 2);
    stage.assert_all(&ids, "done", 2);
}

#[test]
fn an_id_stays_a_duplicate_after_a_drain_that_retains_nothing() {
    let stage = Stage::new(|_| returning_after(0));
    let ids = stage.park(1);
    let queue = QueueSetup { retention_ms: 0, ..QueueSetup::default() };
    assert_eq!(stage.work(WorkerSetup { queue, ..worker_for(500, attempts(1)) }).1.unwrap(), 1);
    assert!(queue.get(&stage.world, &ids[0]).is_none());
    stage.park(1);
    assert_eq!(stage.work(drain(attempts(1))).1.unwrap(), 0);
}

#[test]
fn last_attempts_after_a_lost_lease_run_apart_across_the_queues_of_a_process() {
    let stage = Stage::new(|_| returning_after(100));
    let queues = ["q", "r"].map(|name| QueueSetup { name, ..QueueSetup::default() });
    for (place, queue) in queues.into_iter().enumerate() {
        for payload in ["0", "1"] {
            stage.park_in(queue, payload);
        }
        stage.crash_with(1 + place, WorkerSetup { queue, ..drain(attempts(2)) });
    }
    stage.work_together(&queues.map(|queue| (0, WorkerSetup { queue, ..worker_for(1500, attempts(2)) })));
    let starts: Vec<_> = stage.runs.take().iter().map(|(at, _)| *at).collect();
    assert!(starts.len() == 4 && starts.windows(2).all(|pair| pair[1] >= pair[0] + 100), "{starts:?}");
}
