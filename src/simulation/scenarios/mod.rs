//! Short stories, each of one kind of trouble that a worker must get through.

mod closing;
mod sharing;
mod sizes;
mod slowness;
mod stepped;

use std::cell::RefCell;
use std::rc::Rc;

use super::network::Network;
use super::process::Process;
use super::waits_api::{self as api, Call, QueueSetup, Wait};
use super::worker_host::{Application, Ending, Handling, WorkerSetup, work};
use super::world::{Task, World};
use crate::canonical::Text;
use crate::host::{Code, Failure};
use crate::store::Response;
use crate::waits::worker::WorkOptions;

/// A world without chance faults, and an application that notes what happens in it. Times count from its beginning.
struct Stage {
    world: World,
    began_at: u64,
    handler: Box<dyn Fn(&Wait) -> Handling>,
    runs: RefCell<Vec<(u64, Wait)>>,
    aborts: RefCell<Vec<(u64, Code)>>,
    warnings: RefCell<Vec<(u64, String)>>,
}

fn returning_after(ms: u64) -> Handling {
    Handling::after(ms, Ending::Returned("1".into()))
}

/// The JSON of a string of this length.
fn text_of(bytes: usize) -> String {
    format!("\"{}\"", "x".repeat(bytes))
}

fn drain(options: WorkOptions) -> WorkerSetup {
    WorkerSetup { options: WorkOptions { is_drain: true, ..options }, ..WorkerSetup::default() }
}

fn worker_for(ms: u64, options: WorkOptions) -> WorkerSetup {
    WorkerSetup { options, close_after_ms: Some(ms), ..WorkerSetup::default() }
}

fn lease(ms: u32) -> WorkOptions {
    WorkOptions { lease_ms: Some(ms.into()), ..WorkOptions::default() }
}

fn one_attempt(options: WorkOptions) -> WorkOptions {
    WorkOptions { max_attempts: Some(1.0), ..options }
}

fn code_of<T>(outcome: Result<T, Failure>) -> Option<Code> {
    if let Err(Failure::Coded { code, .. }) = outcome { Some(code) } else { None }
}

impl Stage {
    fn new(handler: impl Fn(&Wait) -> Handling + 'static) -> Self {
        Self::of(World::new(0, Rc::new(())), handler)
    }

    fn of(world: World, handler: impl Fn(&Wait) -> Handling + 'static) -> Self {
        let (runs, aborts, warnings) = Default::default();
        Self { began_at: world.now(), world, handler: Box::new(handler), runs, aborts, warnings }
    }

    fn now(&self) -> u64 {
        self.world.now() - self.began_at
    }

    /// Parks a wait that is ready. Gives its id.
    fn park_in(&self, queue: QueueSetup, payload: &str) -> String {
        queue.observe(&self.world, &Call::signal("c", "1"));
        queue.observe(&self.world, &Call::park(payload, api::on("c", 60_000)))["id"].as_str().unwrap().into()
    }

    /// Parks ready waits whose payloads count from 0.
    fn park(&self, count: usize) -> Vec<String> {
        (0..count).map(|payload| self.park_in(QueueSetup::default(), &payload.to_string())).collect()
    }

    /// Changes the text of one of the queue's records, as another writer might.
    #[track_caller]
    fn edit_record(&self, field: &str, from: &str, to: &str) {
        let Response::Bulk(text) = self.world.execute(&["HGET", "waits:{q}:records", field]) else {
            panic!("there is no record {field}");
        };
        let text = String::from_utf8(text).unwrap();
        assert!(text.contains(from), "{text}");
        self.world.execute(&["HSET", "waits:{q}:records", field, &text.replacen(from, to, 1)]);
    }

    fn get(&self, id: &str) -> Wait {
        QueueSetup::default().get(&self.world, id).unwrap()
    }

    #[track_caller]
    fn assert_all(&self, ids: &[String], status: &str, attempt: u64) {
        for wait in ids.iter().map(|id| self.get(id)) {
            assert_eq!((wait.status.as_str(), wait.attempt, wait.error), (status, attempt, None));
        }
    }

    /// Changes the link of process 0 after a delay.
    fn set_network(&self, delay: u64, network: Network) {
        self.world.schedule(delay, 0, move |world| world.machine(0).network = network);
    }

    fn call_after(&self, delay: u64, call: Call) {
        self.world.schedule(delay, 0, move |world| drop(QueueSetup::default().observe(world, &call)));
    }

    /// Runs each worker in its process. Gives when each ended, and how.
    fn work_together(&self, workers: &[(usize, WorkerSetup)]) -> Vec<Option<(u64, Result<u64, Failure>)>> {
        let tasks = workers.iter().map(|(process, setup)| -> Task<_> {
            let task = async {
                let outcome = work(Process(&self.world, *process), setup, self).await;
                (self.now(), outcome)
            };
            (*process, Box::pin(task))
        });
        self.world.run(tasks.collect())
    }

    /// Runs one worker in process 0.
    fn work(&self, setup: WorkerSetup) -> (u64, Result<u64, Failure>) {
        self.work_together(&[(0, setup)]).remove(0).unwrap()
    }

    /// A worker claims what is ready, its process dies, and its leases run out.
    fn crash_with(&self, process: usize, setup: WorkerSetup) {
        self.world.schedule(50, process, move |world| world.crash(process));
        self.work_together(&[(process, setup)]);
        self.world.skip(30_000);
        self.runs.take();
    }

    fn warned_at(&self, words: &str) -> Option<u64> {
        self.warnings.borrow().iter().find(|(_, line)| line.contains(words)).map(|(at, _)| *at)
    }
}

impl Application for Stage {
    fn handle(&self, _: &World, _: &WorkerSetup, _: u64, wait: &Text) -> Handling {
        let wait = api::parse(wait);
        let handling = (self.handler)(&wait);
        self.runs.borrow_mut().push((self.now(), wait));
        handling
    }

    /// Only the handler of the payload 0 heeds its signal.
    fn abort(&self, _: &World, _: &WorkerSetup, run: u64, code: Code) -> bool {
        self.aborts.borrow_mut().push((self.now(), code));
        self.runs.borrow().get(run as usize - 1).is_some_and(|(_, wait)| wait.envelope["payload"] == 0)
    }

    fn warn(&self, _: &World, line: String) {
        self.warnings.borrow_mut().push((self.now(), line));
    }
}
