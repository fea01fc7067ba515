//! Drives a worker's machine, as `lib/waits/worker.js` and `link.js` do under Node.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use serde_json::Value;

use super::process::Process;
use super::waits_api::{Call, QueueSetup, parse};
use super::world::World;
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Level};
use crate::waits::worker::{self, Action, Event, Exchange, Trouble, WorkOptions, WorkSettings, Worker};
use crate::waits::{self, Queue, Response, Submission};

/// How a run of a handler ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// With this JSON.
    Returned(String),
    Threw,
    /// With this condition.
    Deferred(Value),
}

/// What a handler does: it blocks its process, then awaits something, and then ends.
pub struct Handling {
    pub blocks_ms: u64,
    pub awaits_ms: u64,
    pub ending: Ending,
}

impl Handling {
    pub fn after(awaits_ms: u64, ending: Ending) -> Self {
        Self { blocks_ms: 0, awaits_ms, ending }
    }
}

#[derive(Clone, Default)]
pub struct WorkerSetup {
    /// The number of its process.
    pub number: usize,
    pub queue: QueueSetup,
    pub options: WorkOptions,
    pub close_after_ms: Option<u64>,
}

/// The code around the workers.
pub trait Application {
    /// `run` names this run of the handler within its worker, and `wait` is JSON.
    fn handle(&self, world: &World, worker: &WorkerSetup, run: u64, wait: &Text) -> Handling;

    /// A run's abort signal has fired. Gives whether its handler throws at once.
    fn abort(&self, _world: &World, _worker: &WorkerSetup, _run: u64, _code: Code) -> bool {
        false
    }

    fn warn(&self, _world: &World, _line: String) {}

    /// The calls that share the script of an exchange.
    fn joined_calls(&self, _world: &World) -> Vec<Call> {
        Vec::new()
    }

    /// One of those has been answered.
    fn answer(&self, _world: &World, _call: &Call, _answer: Value) {}
}

fn ended(run: u64, ending: Ending) -> Event {
    let ending = match ending {
        Ending::Returned(json) => worker::Ending::Returned { result: Some(json.into()) },
        Ending::Deferred(condition) => worker::Ending::Deferred(parse(&condition.to_string().into())),
        Ending::Threw => {
            let details = r#"{"name":"Error","message":"it failed"}"#.into();
            worker::Ending::Threw { message: "it failed".into(), details, is_fatal: false, retry_after_ms: None }
        }
    };
    Event::Ended { run, ending }
}

#[derive(Default)]
struct Inbox {
    /// Each with the time at which the worker gets it.
    events: Vec<(u64, Event)>,
    last_failure: Option<Failure>,
}

impl Inbox {
    fn take_due(&mut self, now: u64) -> Option<Event> {
        self.events.iter().position(|(at, _)| *at <= now).map(|place| self.events.remove(place).1)
    }
}

async fn send(process: Process<'_>, queue: &Queue, exchange: Exchange, app: &impl Application, inbox: &RefCell<Inbox>) {
    let Exchange { number, goes_alone, .. } = exchange;
    let joined_calls = if goes_alone { Vec::new() } else { app.joined_calls(process.0) };
    let submissions = joined_calls.iter().map(Call::submission).chain([Submission::Exchange(exchange)]).collect();
    let post = |event| inbox.borrow_mut().events.push((0, event));
    let deliver = |place: usize, outcome| match outcome {
        Ok(Response::Json(json)) => app.answer(process.0, &joined_calls[place], parse(&json)),
        Ok(Response::Exchanged(answer)) => post(Event::Answered { number, answer }),
        Err(_) if place < joined_calls.len() => {}
        Err(failure) => {
            let is_hopeless =
                matches!(failure, Failure::Coded { code: Code::QueueFormat | Code::AtomicUnavailable, .. });
            post(Event::Failed { number, message: failure.message().into(), is_hopeless });
            inbox.borrow_mut().last_failure = Some(failure);
        }
    };
    if waits::run(&process, queue, submissions, deliver).await {
        post(Event::Wake);
    }
}

/// Returns when anything next happens to the process.
async fn next_turn() {
    let mut has_waited = false;
    poll_fn(|_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

/// Works until the worker ends. Gives the number of handler runs.
pub async fn work(world: &World, setup: &WorkerSetup, app: &impl Application) -> Result<u64, Failure> {
    let (id, process) = (setup.number, Process(world, setup.number));
    let (queue, inbox) = (setup.queue.open(), RefCell::new(Inbox::default()));
    // The worker's own clock starts at 0, so it is far from Redis's.
    let started_at = world.now();
    let clock = || (world.now() - started_at) as f64;
    let settings = WorkSettings::new(setup.options.clone())?;
    let mut worker = Worker::new(&queue, settings, &process.unique_id()[16..], 0.0, started_at as f64);
    let post = |delay: u64, event| {
        inbox.borrow_mut().events.push((world.now() + delay, event));
        world.schedule(delay, id, |_| {});
    };
    setup.close_after_ms.into_iter().for_each(|delay| post(delay, Event::Close));

    let mut scripts: Vec<Pin<Box<dyn Future<Output = ()> + '_>>> = Vec::new();
    let mut timer_at = 0;
    loop {
        scripts.retain_mut(|script| script.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        while let Some(event) = inbox.borrow_mut().take_due(world.now()) {
            worker.handle(event, clock());
        }
        while let Some(action) = worker.poll(clock()) {
            match action {
                Action::Notices { .. } => unreachable!("no simulated worker has onNotice"),
                Action::Start { run, wait } => {
                    let Handling { blocks_ms, awaits_ms, ending } = app.handle(world, setup, run, &wait.0);
                    post(blocks_ms + awaits_ms, ended(run, ending));
                    if blocks_ms > 0 {
                        world.machine(id).blocked_until = world.now() + blocks_ms;
                        process.pause(blocks_ms).await;
                        world.schedule(0, id, |_| {});
                    }
                }
                Action::Abort { run, code, .. } if app.abort(world, setup, run, code) => {
                    post(0, ended(run, Ending::Threw));
                }
                Action::Log { level: Level::Warn, message, err, .. } => {
                    app.warn(world, format!("{message}: {}", err.unwrap_or_default()));
                }
                Action::Abort { .. } | Action::Log { .. } => {}
                Action::Finish { handled, trouble, .. } => {
                    return match trouble {
                        None => Ok(handled),
                        Some(Trouble::Failed) => Err(inbox.take().last_failure.expect("nothing failed")),
                        Some(Trouble::Coded { code, message }) => Err(code.with(message)),
                    };
                }
            }
        }
        if let Some(exchange) = worker.transmit(clock()) {
            scripts.push(Box::pin(send(process, &queue, exchange, app, &inbox)));
            continue;
        }
        if let Some(deadline) = worker.next_deadline() {
            assert!(deadline > clock(), "a worker spins: it asks for a step, and does nothing in it");
            let at = started_at + deadline.ceil() as u64;
            if timer_at <= world.now() || at < timer_at {
                timer_at = at;
                world.schedule(at - world.now(), id, |_| {});
            }
        }
        next_turn().await;
    }
}
