//! Clients park, signal and steer a few waits, and workers share them, while commands fail and processes crash.
//! The checks rest on what callers and handlers were told, and on what `get` and `stats` give.

mod checks;
mod history;
mod plan;

use std::rc::Rc;

use serde_json::json;

use super::process::Process;
use super::waits_api::{Call, MAX_CYCLES, QueueSetup, RETENTION_MS, Wait, parse};
use super::worker_host::{WorkerSetup, work};
use super::world::{Dice, Odds, Task, World, for_seeds};
use history::History;
use plan::{FIRST_RESCUER, LEASE_MS, MOST_ATTEMPTS, Plan, TIMEOUT_MS, WAITS, WORKERS};

const FIRST_CLIENT: usize = 10;

fn working<'a>(world: &'a World, history: &'a History, setup: WorkerSetup) -> Task<'a, ()> {
    let id = setup.number;
    world.machine(id).network.max_request_bytes = history.plan.max_request_bytes;
    let task = async move {
        let handled = work(world, &setup, history).await;
        history.finished.borrow_mut().push(setup.number);
        let runs = history.runs.borrow();
        let own: Vec<_> = runs.iter().filter(|run| run.worker == setup.number).collect();
        let is_over = |run: &&Rc<history::Run>| run.ends_at.get() <= world.now() || run.abort.get().is_some();
        assert!(own.iter().all(is_over), "a worker ended before its handlers, and did not tell them");
        assert!(handled.ok().is_none_or(|handled| handled == own.len() as u64), "a worker miscounted");
    };
    (id, Box::pin(task))
}

/// Makes a call after a delay, or leaves it to share the script of a worker's exchange.
fn calling<'a>(process: Process<'a>, history: &'a History, delay: u64, call: Call) -> Task<'a, ()> {
    let Process(world, id) = process;
    let task = async move {
        process.pause(delay).await;
        history.sent.borrow_mut().push((world.now(), call.clone()));
        if world.below(3) == 0 {
            history.joined_calls.borrow_mut().push(call);
        } else if let Ok(answer) = history.plan.queue.call(process, &call).await {
            history.note_answer(world, &call, parse(&answer));
        }
    };
    (id, Box::pin(task))
}

/// Parks every wait again, as a caller does that got no answer.
fn park_again(world: &World, history: &History) {
    for payload in 0..WAITS {
        let (parked, id) = (history.plan.queue.observe(world, &history.plan.park(payload)), &history.plan.ids[payload]);
        let was_parked = history.answers_to("park", None).iter().any(|answered| answered.answer["id"] == *id);
        assert!(parked["id"] == *id && (parked["duplicate"] == true || !was_parked), "a parked wait was lost");
    }
}

/// Every way of reading the queue tells of these waits, and of no other.
fn check_readers(world: &World, queue: QueueSetup, waits: &[Wait]) {
    for (status, count) in queue.stats(world).as_object().unwrap() {
        let expected = waits.iter().filter(|wait| wait.status == *status).count();
        let listed = queue.observe(world, &Call::list(status))["waits"].as_array().unwrap().len();
        assert!(*count == expected && listed == expected, "the {status} waits are miscounted");
    }
    assert_eq!(queue.observe(world, &Call::new(json!({ "health": {} })))["overdue"], 0);
}

fn run(seed: u64) {
    let dice = Dice((!seed).into());
    let history = Rc::new(History::new(Plan::new(&dice)));
    let (world, plan) = (&World::new(seed, history.clone()), &history.plan);
    let queue = plan.queue;
    world.odds.set(plan.odds);

    let mut tasks: Vec<_> = (0..WORKERS).map(|number| working(world, &history, plan.worker(&dice, number))).collect();
    for (number, (delay, call)) in plan.calls(&dice).into_iter().enumerate() {
        tasks.push(calling(Process(world, FIRST_CLIENT + number), &history, delay, call));
    }
    world.run(tasks);
    history.joined_calls.take();
    if plan.is_calm {
        history.check_calm(world);
    }

    world.odds.set(Odds::default());
    queue.observe(world, &Call::pause(false));
    park_again(world, &history);
    let mut rescuers = (FIRST_RESCUER..).map(|number| working(world, &history, plan.worker(&dice, number)));
    for _ in 0..WAITS as u64 * MAX_CYCLES * MOST_ATTEMPTS {
        let counts = queue.stats(world);
        if ["waiting", "ready", "running"].iter().all(|status| counts[status] == 0) {
            break;
        }
        world.skip(TIMEOUT_MS + LEASE_MS);
        world.run(rescuers.next().into_iter().collect());
    }
    let mut waits: Vec<Wait> = plan.ids.iter().map(|id| queue.get(world, id).expect("a wait vanished")).collect();
    waits.iter().for_each(|wait| history.check_end(wait));
    check_readers(world, queue, &waits);

    // Only dead waits outlast the retention, and they can still be retried.
    world.skip(RETENTION_MS + 1);
    world.run(rescuers.next().into_iter().collect());
    waits.retain(|wait| wait.status == "dead");
    check_readers(world, queue, &waits);
    for wait in &waits {
        assert_eq!(queue.observe(world, &Call::steer(&wait.id, json!({ "retry": {} }))), true);
    }
    assert_eq!(queue.stats(world)["ready"], waits.len());
}

#[test]
fn a_handler_runs_only_under_its_lease_and_every_wait_ends() {
    for_seeds(40, run);
}

#[test]
#[ignore = "the long form"]
fn every_wait_ends_in_a_hundred_thousand_runs() {
    for_seeds(100_000, run);
}
