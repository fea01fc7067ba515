//! Clients park, signal and cancel a few waits, and workers share them, while commands fail and processes crash.
//! The checks rest on what callers and handlers were told, and on what `get` and `stats` give.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::waits_api::{
    self as api, Application, CONCURRENCY, Ending, HANDLER_TIMEOUT_MS, LEASE_MS, MAX_ATTEMPTS, MAX_CYCLES, Nudge,
    RETENTION_MS,
};
use super::world::{Odds, Process, Task, World, for_seeds};
use crate::canonical::Text;

const WAITS: usize = 5;
const CORRELATION_IDS: [&str; 3] = ["a", "b", "c"];
const TIMEOUT_MS: u64 = 500;
/// The processes below this one work until they are closed. Any other worker drains.
const FIRST_DRAIN: usize = 2;
const FIRST_CLIENT: usize = 10;
/// From this one on, each process drains what the others left, and is never closed.
const FIRST_RESCUER: usize = 100;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wait {
    id: String,
    status: String,
    correlation_id: String,
    envelope: Value,
    parked_at: u64,
    deadline: u64,
    cycle: u64,
    attempt: u64,
    cause: Option<String>,
    data: Option<usize>,
    result: Option<Value>,
    error: Option<String>,
}

fn get(world: &World, id: &str) -> Option<Wait> {
    api::parse::<Vec<Wait>>(&world.observe(async |process| api::get(process, id).await.unwrap())).pop()
}

fn stats(world: &World) -> Value {
    world.observe(async |process| api::stats(process).await.unwrap())
}

/// A run of the handler.
struct Run {
    process: usize,
    number: u32,
    wait: Wait,
    /// Whether a handler has been shown, in this cycle, that the wait lost a lease.
    is_suspect: bool,
    ending: Ending,
    ends_at: u64,
    is_aborted: Cell<bool>,
}

impl Run {
    /// A lease that is lost never comes back, so one that holds now has held since the run began.
    fn has_lease(&self, world: &World) -> bool {
        let now = get(world, &self.wait.id).unwrap();
        (now.status.as_str(), now.cycle, now.attempt) == ("running", self.wait.cycle, self.wait.attempt)
    }
}

/// A call of `signal`. Its data is its place among them.
struct Signal {
    correlation_id: &'static str,
    /// When its caller was answered, and whether with "duplicate".
    answer: Option<(u64, bool)>,
}

#[derive(Default)]
struct History {
    /// The payload of the wait whose handler kills its process, if there is one.
    poison: Option<usize>,
    /// The id of each payload whose park was answered.
    parked: RefCell<BTreeMap<usize, String>>,
    signals: RefCell<Vec<Signal>>,
    /// The answer to each cancel that got one. A wait has at most one.
    cancels: RefCell<BTreeMap<String, bool>>,
    runs: RefCell<Vec<Rc<Run>>>,
    closed: RefCell<Vec<usize>>,
}

fn correlation_id_of(payload: usize) -> &'static str {
    CORRELATION_IDS[payload % CORRELATION_IDS.len()]
}

fn any_correlation_id(world: &World) -> &'static str {
    correlation_id_of(world.below(CORRELATION_IDS.len() as u64) as usize)
}

impl History {
    fn last_run(&self, id: &str, cycle: u64) -> Option<Rc<Run>> {
        self.runs.borrow().iter().rfind(|run| run.wait.id == id && run.wait.cycle == cycle).cloned()
    }

    fn check_cause(&self, world: &World, wait: &Wait) {
        let signals = self.signals.borrow();
        if wait.cause.as_deref() == Some("signal") {
            let signal = &signals[wait.data.expect("a signal's data was lost")];
            assert_eq!(signal.correlation_id, wait.correlation_id, "a wait got another's signal");
            assert!(!matches!(signal.answer, Some((_, true))), "a duplicate signal released a wait");
        } else {
            assert!(wait.cause.as_deref() == Some("timeout") && wait.deadline <= world.now(), "a wait woke early");
            let is_in_time = |signal: &Signal| {
                signal.correlation_id == wait.correlation_id && signal.answer.is_some_and(|(at, _)| at < wait.deadline)
            };
            assert!(!signals.iter().any(is_in_time), "a signal that came in time was lost");
        }
    }

    /// The wait follows from its park, or from the runs before this one.
    fn check_origin(&self, wait: &Wait) {
        assert!(wait.attempt <= MAX_ATTEMPTS && wait.cycle <= MAX_CYCLES, "a wait was tried too often");
        let is_later =
            |run: &Rc<Run>| run.wait.id == wait.id && (run.wait.cycle, run.wait.attempt) >= (wait.cycle, wait.attempt);
        assert!(!self.runs.borrow().iter().any(is_later), "an attempt ran twice, or out of order");
        if let Some(former) = self.last_run(&wait.id, wait.cycle) {
            assert_eq!((&former.wait.cause, former.wait.data), (&wait.cause, wait.data), "a wait's cause changed");
        }
        if wait.cycle == 1 {
            assert_eq!(wait.deadline, wait.parked_at + TIMEOUT_MS);
        } else {
            let deferral = Ending::Deferred { correlation_id: wait.correlation_id.clone(), timeout_ms: TIMEOUT_MS };
            let former = self.last_run(&wait.id, wait.cycle - 1).unwrap();
            assert_eq!(former.ending, deferral, "a cycle began that the last run did not ask for");
        }
    }

    fn check_company(&self, world: &World, run: &Run) {
        let runs = self.runs.borrow();
        let others: Vec<_> =
            runs.iter().filter(|other| other.process == run.process && other.ends_at > world.now()).collect();
        assert!(others.len() < CONCURRENCY, "too many handlers run at once");
        for other in others.iter().filter(|other| other.is_suspect && run.is_suspect) {
            let has_last_attempt = run.wait.attempt.max(other.wait.attempt) == MAX_ATTEMPTS;
            assert!(!has_last_attempt, "after a lost lease, a last attempt ran beside another wait that lost one");
        }
    }

    fn check_end(&self, wait: &Wait) {
        let last = self.last_run(&wait.id, wait.cycle).filter(|run| run.wait.attempt == wait.attempt);
        let ending = last.as_ref().map(|run| &run.ending);
        match (wait.status.as_str(), wait.error.as_deref()) {
            ("done", _) => {
                let result = Ending::Returned(wait.result.as_ref().unwrap().to_string());
                assert_eq!(ending, Some(&result), "a result is not the last run's");
            }
            ("dead", Some("cycle_cap_exceeded")) => {
                assert!(
                    wait.cycle == MAX_CYCLES && matches!(ending, Some(Ending::Deferred { .. })),
                    "a cap came early"
                );
            }
            ("dead", _) => assert_eq!(wait.attempt, MAX_ATTEMPTS, "a wait died with attempts left"),
            (status, _) => assert_eq!(status, "cancelled", "a wait was stranded"),
        }
        if let Some(&was_cancelled) = self.cancels.borrow().get(&wait.id) {
            assert_eq!(wait.status == "cancelled", was_cancelled, "a cancel's answer was wrong");
        }
    }
}

impl Application for History {
    fn handle(&self, world: &World, process: usize, number: u32, json: &Text) -> (u64, Ending) {
        let wait: Wait = api::parse(json);
        self.check_cause(world, &wait);
        self.check_origin(&wait);

        let longest = [5, 200, 900][world.below(3) as usize];
        let mut duration = world.below(longest);
        let mut ending = match world.below(4) {
            0 => Ending::Threw,
            1 => Ending::Deferred { correlation_id: any_correlation_id(world).into(), timeout_ms: TIMEOUT_MS },
            _ => Ending::Returned(json!([wait.id, wait.cycle, wait.attempt]).to_string()),
        };
        if self.poison.is_some_and(|payload| wait.envelope["payload"] == payload) {
            (duration, ending) = (LEASE_MS, Ending::Threw);
            world.schedule(world.below(20), process, move |world| world.crash(process));
        }
        let is_suspect = wait.error.as_deref() == Some("lease_lost")
            || self.last_run(&wait.id, wait.cycle).is_some_and(|former| former.is_suspect);
        let ends_at = world.now() + duration.min(HANDLER_TIMEOUT_MS);
        let run = Rc::new(Run {
            process,
            number,
            wait,
            is_suspect,
            ending: ending.clone(),
            ends_at,
            is_aborted: false.into(),
        });
        assert!(run.has_lease(world), "a handler began without its lease");
        self.check_company(world, &run);

        self.runs.borrow_mut().push(Rc::clone(&run));
        world.schedule(duration, process, move |world| {
            let is_excused = run.is_aborted.get() || world.has_crashed(process);
            assert!(is_excused || run.has_lease(world), "a handler outlived its lease, and was not told");
        });
        (duration, ending)
    }

    fn abort(&self, world: &World, process: usize, number: u32) {
        let runs = self.runs.borrow();
        let run = runs.iter().find(|run| (run.process, run.number) == (process, number)).unwrap();
        assert!(run.has_lease(world), "a handler was told only after its lease had gone");
        run.is_aborted.set(true);
    }

    fn next_nudge(&self, world: &World, process: usize) -> Option<(u64, Nudge)> {
        if process >= FIRST_RESCUER || self.closed.borrow().contains(&process) {
            return None;
        }
        if world.below(6) > 0 {
            return Some((world.below(300), Nudge::Wake));
        }
        self.closed.borrow_mut().push(process);
        Some((world.below(900), Nudge::Close))
    }
}

fn working<'a>(process: Process<'a>, history: &'a History) -> Task<'a, ()> {
    let Process(world, id) = process;
    let task = async move {
        let handled = api::work(process, id >= FIRST_DRAIN).await;
        let runs = history.runs.borrow();
        let own: Vec<_> = runs.iter().filter(|run| run.process == id).collect();
        assert!(own.iter().all(|run| run.ends_at <= world.now()), "a worker ended before its handlers");
        assert!(handled.ok().is_none_or(|handled| handled == own.len()), "a worker miscounted");
    };
    (id, Box::pin(task))
}

/// Parks a wait, and now and then cancels it.
fn parking<'a>(process: Process<'a>, history: &'a History, payload: usize) -> Task<'a, ()> {
    let Process(world, id) = process;
    let task = async move {
        process.pause(world.below(100)).await;
        let parked = api::park(process, &payload.to_string(), correlation_id_of(payload), TIMEOUT_MS).await;
        let Ok(parked) = parked else { return };
        history.parked.borrow_mut().insert(payload, parked.id.clone());
        if world.below(5) == 0 {
            process.pause(world.below(800)).await;
            if let Ok(was_cancelled) = api::cancel(process, &parked.id).await {
                history.cancels.borrow_mut().insert(parked.id, was_cancelled);
            }
        }
    };
    (id, Box::pin(task))
}

/// The signal may come before a park, in time for it, or after its deadline.
fn signalling<'a>(process: Process<'a>, history: &'a History) -> Task<'a, ()> {
    let Process(world, id) = process;
    let task = async move {
        process.pause(world.below([100, 900][id % 2])).await;
        let (correlation_id, place) = (any_correlation_id(world), history.signals.borrow().len());
        history.signals.borrow_mut().push(Signal { correlation_id, answer: None });
        let Ok(is_duplicate) = api::signal(process, correlation_id, &place.to_string()).await else { return };

        let mut signals = history.signals.borrow_mut();
        signals[place].answer = Some((world.now(), is_duplicate));
        let alike: Vec<_> = signals.iter().filter(|signal| signal.correlation_id == correlation_id).collect();
        let firsts = alike.iter().filter(|signal| matches!(signal.answer, Some((_, false)))).count();
        assert!(firsts <= 1, "a repeated signal was taken as new");
        assert!(!is_duplicate || alike.len() > 1, "a signal was its own duplicate");
    };
    (id, Box::pin(task))
}

/// Parks every wait again, as a caller does that got no answer. Gives the ids.
fn park_again(world: &World, history: &History) -> Vec<String> {
    let park = |payload: usize| {
        let parked = world.observe(async |process| {
            api::park(process, &payload.to_string(), correlation_id_of(payload), TIMEOUT_MS).await.unwrap()
        });
        let is_kept = history.parked.borrow().get(&payload).is_none_or(|id| parked.duplicate && parked.id == *id);
        assert!(is_kept, "a parked wait was lost");
        parked.id
    };
    (0..WAITS).map(park).collect()
}

/// Every way of reading the queue tells of these waits, and of no other.
fn check_readers(world: &World, waits: &[Wait]) {
    world.observe(async |process| {
        for (status, count) in api::stats(process).await.unwrap().as_object().unwrap() {
            let expected = waits.iter().filter(|wait| wait.status == *status).count();
            let listed = api::parse::<Vec<Value>>(&api::list(process, status).await.unwrap()).len();
            assert!(*count == expected && listed == expected, "the {status} waits are miscounted");
        }
        assert_eq!(api::count_overdue(process).await.unwrap(), 0);
        if let Some(wait) = waits.first() {
            assert_eq!(api::find(process, &wait.id[..16]).await.unwrap(), [wait.id.as_str()]);
        }
    });
}

fn run(seed: u64) {
    let history = Rc::new(History { poison: seed.is_multiple_of(3).then_some(0), ..History::default() });
    let world = World::new(seed, history.clone());
    let is_calm = history.poison.is_none() && world.below(4) == 0;
    world.odds.set(if is_calm { Odds::default() } else { Odds { fault: world.below(200), crash: world.below(2) * 8 } });

    let client = |number: usize| Process(&world, FIRST_CLIENT + number);
    let mut tasks: Vec<_> = (0..=FIRST_DRAIN).map(|id| working(Process(&world, id), &history)).collect();
    tasks.extend((0..WAITS).map(|payload| parking(client(payload), &history, payload)));
    tasks.extend((WAITS..WAITS + 4).map(|number| signalling(client(number), &history)));
    world.run(tasks);
    if is_calm {
        assert!(history.runs.borrow().iter().all(|run| !run.is_suspect), "a lease was lost though nothing failed");
        assert_eq!(stats(&world)["running"], 0, "a closed worker kept a wait");
    }

    world.odds.set(Odds::default());
    let ids = park_again(&world, &history);
    let mut rescuers = (FIRST_RESCUER..).map(|id| working(Process(&world, id), &history));
    for _ in 0..WAITS as u64 * MAX_CYCLES * MAX_ATTEMPTS {
        let counts = stats(&world);
        if ["waiting", "ready", "running"].iter().all(|status| counts[status] == 0) {
            break;
        }
        world.skip(TIMEOUT_MS + LEASE_MS);
        world.run(rescuers.next().into_iter().collect());
    }
    let mut waits: Vec<Wait> = ids.iter().map(|id| get(&world, id).expect("a wait vanished")).collect();
    waits.iter().for_each(|wait| history.check_end(wait));
    check_readers(&world, &waits);

    // Only dead waits outlast the retention, and they can still be retried.
    world.skip(RETENTION_MS + 1);
    world.run(rescuers.next().into_iter().collect());
    waits.retain(|wait| wait.status == "dead");
    check_readers(&world, &waits);
    for wait in &waits {
        assert!(world.observe(async |process| api::retry(process, &wait.id).await.unwrap()));
    }
    assert_eq!(stats(&world)["ready"], waits.len());
}

#[test]
fn a_handler_runs_only_under_its_lease_and_every_wait_ends() {
    for_seeds(150, run);
}

#[test]
#[ignore = "the long form"]
fn every_wait_ends_in_a_hundred_thousand_runs() {
    for_seeds(100_000, run);
}
