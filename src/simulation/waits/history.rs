//! The application of a seeded run. It notes all that its callers and handlers are told.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};

use super::plan::{CORRELATION_IDS, LEASE_MS, MAX_REQUEST_BYTES, Plan, TIMEOUT_MS};
use crate::canonical::Text;
use crate::host::Code;
use crate::simulation::waits_api::{self as api, Call, QueueSetup, Wait};
use crate::simulation::worker_host::{Application, Ending, Handling, WorkerSetup};
use crate::simulation::world::{Request, Scene, World};
use crate::store::Response;

/// A run of a handler.
pub struct Run {
    pub worker: usize,
    number: u64,
    pub max_attempts: u64,
    pub wait: Wait,
    /// Whether its wait has lost a lease in this cycle, as far as its handler can tell.
    pub is_risky: bool,
    pub ending: RefCell<Ending>,
    pub ends_at: Cell<u64>,
    pub abort: Cell<Option<Code>>,
}

impl Run {
    fn has_lease(&self, world: &World, queue: QueueSetup) -> bool {
        let now = queue.get(world, &self.wait.id).unwrap();
        (now.status.as_str(), now.cycle, now.attempt) == ("running", self.wait.cycle, self.wait.attempt)
    }
}

#[derive(Clone)]
pub struct Answered {
    pub at: u64,
    pub call: Call,
    pub answer: Value,
}

pub struct History {
    pub plan: Plan,
    /// Each call, and a time before which Redis cannot have had it.
    pub sent: RefCell<Vec<(u64, Call)>>,
    answers: RefCell<Vec<Answered>>,
    /// The calls that go with the next exchange.
    pub joined_calls: RefCell<Vec<Call>>,
    pub runs: RefCell<Vec<Rc<Run>>>,
    /// The workers that have ended.
    pub finished: RefCell<Vec<usize>>,
    pub warnings: RefCell<Vec<String>>,
}

impl History {
    pub fn new(plan: Plan) -> Self {
        let (sent, answers, joined_calls, runs, finished, warnings) = Default::default();
        Self { plan, sent, answers, joined_calls, runs, finished, warnings }
    }

    pub fn note_answer(&self, world: &World, call: &Call, answer: Value) {
        self.answers.borrow_mut().push(Answered { at: world.now(), call: call.clone(), answer });
        self.check_duplicates();
    }

    pub fn answers_to(&self, op: &str, id: Option<&str>) -> Vec<Answered> {
        self.answers.borrow().iter().filter(|answered| answered.call.is(op, id)).cloned().collect()
    }

    /// Whether such a call has been sent, about this wait or about any.
    pub fn has_sent(&self, op: &str, id: Option<&str>) -> bool {
        self.sent.borrow().iter().any(|(_, call)| call.is(op, id))
    }

    pub fn last_run(&self, id: &str, cycle: u64) -> Option<Rc<Run>> {
        self.runs.borrow().iter().rfind(|run| run.wait.id == id && run.wait.cycle == cycle).cloned()
    }

    fn choose_handling(&self, world: &World, worker: usize, wait: &Wait) -> Handling {
        if self.plan.has_poison && wait.envelope["payload"] == 0 {
            world.schedule(world.below(20), worker, move |world| world.crash(worker));
            return Handling::after(LEASE_MS, Ending::Threw);
        }
        let is_large = self.plan.max_request_bytes.is_some() && world.below(2) == 0;
        let padding = " ".repeat(if is_large { MAX_REQUEST_BYTES } else { 0 });
        let ending = match world.below(4) {
            0 => Ending::Threw,
            1 => Ending::Deferred(api::on(CORRELATION_IDS[world.below(3) as usize], TIMEOUT_MS)),
            _ => Ending::Returned(json!([wait.id, self.runs.borrow().len(), padding]).to_string()),
        };
        let up_to_one_of = |longest: [u64; 3]| world.below(longest[world.below(3) as usize]);
        let blocks_ms = if self.plan.has_blocking { up_to_one_of([1, 50, 500]) } else { 0 };
        Handling { blocks_ms, awaits_ms: up_to_one_of([5, 200, 900]), ending }
    }
}

impl Scene for History {
    fn serve(&self, world: &World, request: &Request) -> Response {
        if request.sender != 0 || !self.finished.borrow().contains(&0) {
            return world.execute(&request.words);
        }
        let count_running = || self.plan.queue.stats(world)["running"].as_u64();
        let (before, response) = (count_running(), world.execute(&request.words));
        assert!(count_running() <= before, "a closed worker claimed a wait");
        response
    }
}

impl Application for History {
    fn handle(&self, world: &World, worker: &WorkerSetup, number: u64, json: &Text) -> Handling {
        let wait: Wait = api::parse(json);
        assert!(!wait.vetoed || worker.options.takes_vetoes, "a veto reached a worker without onVeto");
        self.check_cause(world, &wait);
        self.check_origin(&wait);

        let handling = self.choose_handling(world, worker.number, &wait);
        let duration = handling.blocks_ms + handling.awaits_ms;
        let run = Rc::new(Run {
            worker: worker.number,
            number,
            max_attempts: worker.options.max_attempts.unwrap() as u64,
            is_risky: wait.error.as_deref() == Some("lease_lost")
                || self.last_run(&wait.id, wait.cycle).is_some_and(|former| former.is_risky),
            wait,
            ending: handling.ending.clone().into(),
            ends_at: (world.now() + duration).into(),
            abort: None.into(),
        });
        let (queue, process) = (self.plan.queue, worker.number);
        assert!(run.has_lease(world, queue), "a handler began without its lease");
        self.check_company(world, &run);
        self.runs.borrow_mut().push(Rc::clone(&run));

        // A blocked process cannot tell its handlers in time.
        if !self.plan.has_blocking {
            world.schedule(duration, process, move |world| {
                let is_excused = run.abort.get().is_some() || world.has_crashed(process);
                assert!(is_excused || run.has_lease(world, queue), "a handler outlived its lease, and was not told");
            });
        }
        handling
    }

    fn abort(&self, world: &World, worker: &WorkerSetup, number: u64, code: Code) -> bool {
        let runs = self.runs.borrow();
        let run = runs.iter().find(|run| (run.worker, run.number) == (worker.number, number)).unwrap();
        assert_eq!(run.abort.replace(Some(code)), None, "a handler was told twice");
        let is_in_time = self.plan.has_blocking || run.has_lease(world, self.plan.queue);
        assert!(is_in_time, "a handler was told only after its lease had gone");
        match code {
            Code::WaitCancelled => assert!(self.plan.queue.get(world, &run.wait.id).unwrap().interrupted),
            Code::WorkerClosing => assert!(worker.options.grace_ms.is_some()),
            _ => assert!(!self.plan.is_calm, "a lease was in doubt though nothing failed"),
        }
        let throws = world.now() < run.ends_at.get() && !self.plan.has_blocking && world.below(2) == 0;
        if throws {
            run.ending.replace(Ending::Threw);
            run.ends_at.set(world.now());
        }
        throws
    }

    fn warn(&self, _: &World, line: String) {
        self.warnings.borrow_mut().push(line);
    }

    fn joined_calls(&self, _: &World) -> Vec<Call> {
        self.joined_calls.take()
    }

    fn answer(&self, world: &World, call: &Call, answer: Value) {
        self.note_answer(world, call, answer);
    }
}
