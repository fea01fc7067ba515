//! A world for scenarios, with an application that notes what happens in it. Times count from its beginning.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::network::Network;
use super::waits_api::{self as api, Call, QueueSetup, Wait};
use super::worker_host::{Application, Handling, WorkerSetup, work};
use super::world::{Task, World};
use crate::canonical::Text;
use crate::host::{Code, Failure};

/// A payload whose handler kills its process.
pub const POISON: &str = "true";

pub struct Stage {
    pub world: World,
    began_at: u64,
    handler: fn(&Wait) -> Handling,
    pub runs: Cell<usize>,
    pub aborts: Cell<usize>,
    pub warnings: RefCell<Vec<String>>,
}

impl Stage {
    /// Gives the ids of this many ready waits too. Their payloads count from 0.
    pub fn new(seed: u64, count: usize, handler: fn(&Wait) -> Handling) -> (Self, Vec<String>) {
        let (world, (runs, aborts, warnings)) = (World::new(seed, Rc::new(())), Default::default());
        let stage = Self { began_at: world.now(), world, handler, runs, aborts, warnings };
        let ids = (0..count).map(|payload| stage.park(&payload.to_string())).collect();
        (stage, ids)
    }

    /// Parks a wait that is ready. Gives its id.
    pub fn park(&self, payload: &str) -> String {
        let call = |call| QueueSetup::default().observe(&self.world, &call);
        call(Call::signal("c", "1"));
        call(Call::park(payload, &self.world.below(1 << 32).to_string(), api::on("c", 60_000)))["id"]
            .as_str()
            .unwrap()
            .into()
    }

    pub fn get(&self, id: &str) -> Wait {
        QueueSetup::default().get(&self.world, id).unwrap()
    }

    #[track_caller]
    pub fn assert_all(&self, ids: &[String], status: &str, attempt: u64) {
        for wait in ids.iter().map(|id| self.get(id)) {
            assert_eq!((wait.status.as_str(), wait.attempt, wait.error), (status, attempt, None));
        }
    }

    /// Changes the link of process 0 after a delay.
    pub fn set_network(&self, delay: u64, network: Network) {
        self.world.schedule(delay, 0, move |world| world.machine(0).network = network);
    }

    /// Gives how each worker ended, and when, unless its process crashed.
    pub fn work_together(&self, workers: &[WorkerSetup]) -> Vec<Option<(Result<u64, Failure>, u64)>> {
        let tasks = workers.iter().map(|setup| -> Task<_> {
            (setup.number, Box::pin(async { (work(&self.world, setup, self).await, self.world.now() - self.began_at) }))
        });
        self.world.run(tasks.collect())
    }

    pub fn work(&self, setup: WorkerSetup) -> (Result<u64, Failure>, u64) {
        self.work_together(&[setup]).remove(0).unwrap()
    }

    pub fn has_warned(&self, words: &str) -> bool {
        self.warnings.borrow().iter().any(|line| line.contains(words))
    }
}

impl Application for Stage {
    fn handle(&self, world: &World, worker: &WorkerSetup, _: u64, wait: &Text) -> Handling {
        let wait: Wait = api::parse(wait);
        if wait.envelope["payload"] == true {
            world.crash(worker.number);
        }
        self.runs.update(|count| count + 1);
        (self.handler)(&wait)
    }

    fn abort(&self, _: &World, _: &WorkerSetup, _: u64, _: Code) -> bool {
        self.aborts.update(|count| count + 1);
        false
    }

    fn warn(&self, _: &World, line: String) {
        self.warnings.borrow_mut().push(line);
    }
}
