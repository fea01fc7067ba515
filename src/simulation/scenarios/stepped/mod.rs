//! Stories in which the test takes each of a worker's steps itself, on the real script. No time passes unless the test
//! says so, which lets it choose the order of events and check times to the millisecond.

mod leases;
mod limits;
mod outcomes;
mod pacing;
mod turns;

use super::*;
use crate::waits::worker::{self, Action, Event, Exchange, Trouble, WorkSettings, Worker};
use crate::waits::{self, Answer, Queue, Submission};

/// The worker's clock when a stage begins. It is not 0, which would hide a time that is mistaken for a span.
const ORIGIN_MS: u64 = 77_000;

struct Stepper<'a> {
    stage: &'a Stage,
    queue: Queue,
    worker: Worker,
    /// The runs that have started, and that the test has not ended.
    running: Vec<u64>,
    aborts: Vec<Code>,
    logs: Vec<String>,
    /// How many runs it handled, how many of those failed, and why it gave up.
    finish: Option<(u64, u64, Option<Trouble>)>,
}

/// A stage with this many ready waits, and their ids.
fn stage_with(count: usize) -> (Stage, Vec<String>) {
    let stage = Stage::new(|_| returning_after(60_000));
    let ids = stage.park(count);
    (stage, ids)
}

fn draining(options: WorkOptions) -> WorkOptions {
    drain(options).options
}

fn at_most(concurrency: u32, options: WorkOptions) -> WorkOptions {
    WorkOptions { concurrency: Some(concurrency.into()), ..options }
}

fn returned(bytes: usize) -> worker::Ending {
    worker::Ending::Returned { result: Some(text_of(bytes).into()) }
}

fn threw(is_fatal: bool) -> worker::Ending {
    worker::Ending::Threw { message: "it failed".into(), details: "{}".into(), is_fatal, retry_after_ms: None }
}

impl Stage {
    /// A worker of process 0.
    fn stepper(&self, options: WorkOptions) -> Stepper<'_> {
        self.stepper_in(0, QueueSetup::default(), options)
    }

    fn stepper_in(&self, process: usize, queue: QueueSetup, options: WorkOptions) -> Stepper<'_> {
        let (queue, settings) = (queue.open(), WorkSettings::new(options).unwrap());
        let (id, isolation) =
            (format!("{:016x}", self.world.below(1 << 40)), self.world.machine(process).isolation.clone());
        let worker =
            Worker::new(&queue, settings, isolation, &id, (ORIGIN_MS + self.now()) as f64, self.world.now() as f64);
        Stepper { stage: self, queue, worker, running: vec![], aborts: vec![], logs: vec![], finish: None }
    }

    fn call(&self, call: Call) {
        QueueSetup::default().observe(&self.world, &call);
    }

    fn count(&self, status: &str) -> u64 {
        QueueSetup::default().stats(&self.world)[status].as_u64().unwrap()
    }
}

impl Stepper<'_> {
    fn clock(&self) -> f64 {
        (ORIGIN_MS + self.stage.now()) as f64
    }

    fn take_actions(&mut self) {
        while let Some(action) = self.worker.poll(self.clock()) {
            match action {
                Action::Start { run, .. } => self.running.push(run),
                Action::Abort { code, .. } => self.aborts.push(code),
                Action::Log { message, err, .. } => self.logs.push(err.unwrap_or(message.into())),
                Action::Finish { handled, failed, trouble } => self.finish = Some((handled, failed, trouble)),
            }
        }
    }

    fn tell(&mut self, event: Event) {
        self.worker.handle(event, self.clock());
        self.take_actions();
    }

    fn pass(&mut self, ms: u64) {
        self.stage.world.skip(ms);
        self.take_actions();
    }

    /// How long it is until the worker's next step.
    #[track_caller]
    fn delay(&self) -> u64 {
        (self.worker.next_deadline().expect("the worker has no next step") - self.clock()).max(0.0).ceil() as u64
    }

    /// Lets time pass until the worker sends an exchange.
    #[track_caller]
    fn send(&mut self) -> Exchange {
        for _ in 0..10 {
            if let Some(exchange) = self.worker.transmit(self.clock()) {
                return exchange;
            }
            self.pass(self.delay());
        }
        panic!("the worker sends nothing");
    }

    /// Has Redis run an exchange. Gives the answer, which the worker has yet to hear.
    fn execute(&self, Exchange { number, operation, .. }: Exchange) -> Event {
        let (mut outcome, submissions) = (None, vec![Submission::Exchange(operation)]);
        self.stage.world.observe(async |process| {
            waits::run(&process, &self.queue, submissions, |_, answer| outcome = Some(answer)).await
        });
        let Some(Ok(Answer::Exchanged(answer))) = outcome else { panic!("the exchange failed") };
        Event::Answered { number, answer }
    }

    fn answer(&mut self, exchange: Exchange) {
        self.tell(self.execute(exchange));
    }

    fn refuse(&mut self, number: u64) {
        self.tell(Event::Failed { number, message: "Socket closed".into(), is_hopeless: false });
    }

    /// The next exchange is answered at once.
    #[track_caller]
    fn exchange(&mut self) {
        self.exchange_in(0);
    }

    /// The next exchange runs at once, and its answer takes this long.
    #[track_caller]
    fn exchange_in(&mut self, ms: u64) {
        let exchange = self.send();
        let answer = self.execute(exchange);
        self.pass(ms);
        self.tell(answer);
    }

    /// The next exchange fails unsent.
    #[track_caller]
    fn fail(&mut self) {
        let number = self.send().number;
        self.refuse(number);
    }

    /// The next exchange runs, and then fails.
    #[track_caller]
    fn lose_reply(&mut self) {
        let exchange = self.send();
        let number = exchange.number;
        self.execute(exchange);
        self.refuse(number);
    }

    /// Ends the oldest run.
    fn end(&mut self, ending: worker::Ending) {
        let run = self.running.remove(0);
        self.tell(Event::Ended { run, ending });
    }

    fn end_all(&mut self, ending: impl Fn() -> worker::Ending) {
        while !self.running.is_empty() {
            self.end(ending());
        }
    }

    /// Fails every exchange until the worker ends. Gives how long that took.
    fn finish_without_redis(&mut self) -> u64 {
        let began_at = self.stage.now();
        for _ in 0..1000 {
            if let Some(exchange) = self.worker.transmit(self.clock()) {
                self.refuse(exchange.number);
            } else if self.finish.is_none() {
                self.pass(self.delay());
            }
        }
        assert!(self.finish.is_some(), "the worker does not end");
        self.stage.now() - began_at
    }
}
