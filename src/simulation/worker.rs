//! Workers share a few waits while their commands fail, they crash, and they are closed.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::samples::{envelope, queue, row};
use super::world::{Odds, Process, Request, Scene, Task, World, for_seeds, text_reply};
use crate::canonical::Text;
use crate::host::{Command, Reply};
use crate::waits::{WorkOptions, WorkSettings, work};

const WAITS: usize = 5;
const CONCURRENCY: usize = 2;
const LEASE_MS: u64 = 300;
const HANDLER_TIMEOUT_MS: u64 = 700;
const MAX_ATTEMPTS: u64 = 4;
/// This process drains what the others left, and is never closed.
const LAST: usize = 9;

#[derive(Clone, Default)]
struct Wait {
    is_over: bool,
    lease: Option<String>,
    /// When it may be claimed, or when its lease ends.
    due: u64,
    attempt: u64,
}

/// A run of the handler.
struct Run {
    process: usize,
    number: u32,
    wait: usize,
    attempt: u64,
    ends_at: u64,
    is_aborted: bool,
}

#[derive(Default)]
struct Stage {
    envelope: String,
    waits: RefCell<[Wait; WAITS]>,
    receipts: RefCell<HashMap<String, String>>,
    runs: RefCell<Vec<Run>>,
    lapses: Cell<u32>,
    closed: RefCell<Vec<usize>>,
}

impl Stage {
    fn lapse(&self, world: &World, id: usize, wait: &mut Wait) {
        let is_heedless = |run: &Run| {
            run.wait == id
                && run.ends_at > world.now()
                && !run.is_aborted
                && !world.crashed.borrow().contains(&run.process)
        };
        assert!(!self.runs.borrow().iter().any(is_heedless), "a handler outlived its lease, and was not told");
        self.lapses.set(self.lapses.get() + 1);
        (wait.lease, wait.is_over) = (None, wait.attempt >= MAX_ATTEMPTS);
    }

    /// Gives the reply's first line.
    fn exchange(&self, world: &World, arguments: &[String]) -> String {
        let [_, lease, _, capacity, _, _, _, held, reports @ ..] = arguments else { panic!() };
        let (mut waits, now, mut refused) = (self.waits.borrow_mut(), world.now(), Vec::new());
        for (index, [kind, id, lease, operand, _]) in reports.as_chunks().0.iter().enumerate() {
            let wait = &mut waits[id.parse::<usize>().unwrap()];
            match kind.as_str() {
                _ if wait.lease.as_ref() != Some(lease) => refused.push(index.to_string()),
                "renew" => wait.due = now + LEASE_MS,
                "retry" => (wait.lease, wait.due) = (None, now + operand.parse::<u64>().unwrap()),
                _ => (wait.lease, wait.is_over) = (None, true),
            }
            if !refused.contains(&index.to_string()) {
                assert!(kind != "done" || *operand == format!("[{id},{}]", wait.attempt), "a result is another run's");
                assert!(kind != "dead" || wait.attempt == MAX_ATTEMPTS, "a wait died with attempts left");
            }
        }
        let mut capacity: usize = capacity.parse().unwrap();
        for (id, wait) in waits.iter_mut().enumerate().filter(|(_, wait)| wait.due < now) {
            match &wait.lease {
                Some(lease) if held.contains(lease) => wait.due = now + LEASE_MS,
                Some(_) => self.lapse(world, id, wait),
                None => {}
            }
            if !wait.is_over && wait.lease.is_none() && capacity > 0 {
                (wait.lease, wait.due, wait.attempt) = (Some(lease.clone()), now + LEASE_MS, wait.attempt + 1);
                assert!(wait.attempt <= MAX_ATTEMPTS, "a wait was tried too often");
                capacity -= 1;
            }
        }
        format!("exchanged 0 {} ", refused.join(","))
    }

    fn start(&self, world: &World, process: usize, number: u32, json: &Text) -> (u64, Reply) {
        let seen: serde_json::Value = serde_json::from_slice(json.as_bytes()).unwrap();
        let (id, attempt) = (seen["id"].as_str().unwrap().parse::<usize>().unwrap(), seen["attempt"].as_u64().unwrap());
        let (wait, mut runs, now) = (&self.waits.borrow()[id], self.runs.borrow_mut(), world.now());
        assert!(wait.lease.is_some() && wait.attempt == attempt && wait.due > now, "a handler began without its lease");
        assert!(!runs.iter().any(|run| (run.wait, run.attempt) == (id, attempt)), "an attempt ran twice");
        let busy = runs.iter().filter(|run| run.process == process && run.ends_at > now).count();
        assert!(busy < CONCURRENCY, "too many handlers run at once");

        let longest = [5, 200, 900][world.below(3) as usize];
        let duration = world.below(longest);
        let ends_at = now + duration.min(HANDLER_TIMEOUT_MS);
        runs.push(Run { process, number, wait: id, attempt, ends_at, is_aborted: false });
        let ending = if world.below(4) == 0 { "threw" } else { "returned" };
        (duration, Reply::List(vec![ending.into(), format!("[{id},{attempt}]").into()]))
    }
}

impl Scene for Stage {
    fn serve(&self, world: &World, request: &Request) -> Reply {
        let arguments: Vec<String> = request.arguments.iter().map(|text| text.to_utf8().into()).collect();
        let lease = &arguments[1];
        let mut receipts = self.receipts.borrow_mut();
        let mut texts = vec![receipts.entry(lease.clone()).or_insert_with(|| self.exchange(world, &arguments)).clone()];
        for (id, wait) in self.waits.borrow().iter().enumerate().filter(|(_, wait)| wait.lease.as_ref() == Some(lease))
        {
            texts.extend(row(id, wait.attempt, &self.envelope));
        }
        Reply::List(texts.into_iter().map(Into::into).collect())
    }

    fn attend(&self, world: &World, process: usize, command: Command) -> Option<(u64, Reply)> {
        match command {
            Command::Handle { run, wait } => Some(self.start(world, process, run, &wait)),
            Command::Abort { run: number, .. } => {
                let mut runs = self.runs.borrow_mut();
                runs.iter_mut().find(|run| (run.process, run.number) == (process, number)).unwrap().is_aborted = true;
                None
            }
            _ if process == LAST || self.closed.borrow().contains(&process) => None,
            _ if world.below(4) > 0 => Some((world.below(300), text_reply("wake"))),
            _ => {
                self.closed.borrow_mut().push(process);
                Some((world.below(900), text_reply("close")))
            }
        }
    }
}

fn run(seed: u64) {
    let stage = Rc::new(Stage { envelope: envelope("1"), ..Stage::default() });
    let (world, queue) = (World::new(seed, Odds::default(), stage.clone()), queue());
    let options = WorkOptions {
        concurrency: Some(CONCURRENCY as f64),
        lease_ms: Some(LEASE_MS as f64),
        max_attempts: Some(MAX_ATTEMPTS as f64),
        backoff_ms: Some(10.0),
        poll_ms: None,
        handler_timeout_ms: Some(HANDLER_TIMEOUT_MS as f64),
    };
    let settings = WorkSettings::new(options).unwrap();
    let worker = |process: usize| -> Task<()> {
        let (world, stage, queue) = (&world, &stage, &queue);
        let task = async move {
            let handled = work(&Process(world, process), queue, settings, process >= 2).await;
            let runs = stage.runs.borrow();
            let own: Vec<&Run> = runs.iter().filter(|run| run.process == process).collect();
            assert!(own.iter().all(|run| run.ends_at <= world.now()), "a worker ended before its handlers");
            assert!(process == LAST || handled.is_err() || handled.ok() == Some(own.len() as f64), "it miscounted");
        };
        (process, Box::pin(task))
    };

    let is_calm = world.below(5) == 0;
    world.odds.set(if is_calm { Odds::default() } else { Odds { fault: world.below(200), crash: world.below(2) * 8 } });
    world.run((0..3).map(worker).collect());
    assert!(!is_calm || stage.lapses.get() == 0, "a lease was lost though nothing failed");
    assert!(!is_calm || stage.waits.borrow().iter().all(|wait| wait.lease.is_none()), "a closed worker kept a wait");

    // A run ends with its workers' last alarms, long after any lease or backoff.
    world.odds.set(Odds::default());
    for _ in 0..=MAX_ATTEMPTS {
        stage.runs.borrow_mut().retain(|run| run.process != LAST);
        world.run(vec![worker(LAST)]);
    }
    assert!(stage.waits.borrow().iter().all(|wait| wait.is_over), "a wait was stranded");
}

#[test]
fn a_handler_runs_only_under_its_lease_and_every_wait_ends() {
    for_seeds(1000, run);
}

#[test]
#[ignore = "the long form"]
fn every_wait_ends_in_a_hundred_thousand_runs() {
    for_seeds(100_000, run);
}
