//! A worker's machine, which `lib/waits/worker.js` drives. Events and actions cross as JSON.

use std::cell::{Cell, RefCell};

use napi::Either;
use napi_derive::napi;

use super::node_host::random_id;
use super::opaque::Opaque;
use super::value::{Fault, or_fault};
use super::waits::read_json;
use crate::canonical::Text;
use crate::host::to_json;
use crate::waits::Queue;
use crate::waits::worker::{Ending, Event, Exchange, Exchanged, WorkOptions, WorkSettings, Worker};

/// A worker, with the exchange that it is about to send and the answers that it has yet to be given. JavaScript only
/// says when to move those, so their contents are never copied out of Rust.
pub struct WorkerHandle {
    worker: RefCell<Worker>,
    exchange: Cell<Option<Exchange>>,
    answers: RefCell<Vec<Event>>,
}

impl WorkerHandle {
    pub(super) fn take_exchange(&self) -> Option<Exchange> {
        self.exchange.take()
    }

    pub(super) fn keep(&self, number: u64, answer: Exchanged) {
        self.answers.borrow_mut().push(Event::Answered { number, answer });
    }
}

#[napi(object, object_to_js = false)]
pub struct WorkerArgs {
    pub concurrency: Option<f64>,
    pub lease_ms: Option<f64>,
    pub max_attempts: Option<f64>,
    pub backoff_ms: Option<f64>,
    pub poll_ms: Option<f64>,
    pub handler_timeout_ms: Option<f64>,
    pub grace_ms: Option<f64>,
    pub is_drain: bool,
    pub takes_vetoes: bool,
    pub takes_notices: bool,
    pub channel: Option<String>,
    /// By the worker's own clock.
    pub now: f64,
    /// `Date.now()`.
    pub wall_now: f64,
}

#[napi(catch_unwind)]
pub fn create_worker(queue: Opaque<Queue>, args: WorkerArgs) -> Either<Opaque<WorkerHandle>, Fault> {
    let settings = WorkSettings::new(WorkOptions {
        concurrency: args.concurrency,
        lease_ms: args.lease_ms,
        max_attempts: args.max_attempts,
        backoff_ms: args.backoff_ms,
        poll_ms: args.poll_ms,
        handler_timeout_ms: args.handler_timeout_ms,
        grace_ms: args.grace_ms,
        is_drain: args.is_drain,
        takes_vetoes: args.takes_vetoes,
        takes_notices: args.takes_notices,
        channel: args.channel,
    });
    or_fault(settings.map(|settings| {
        let worker = Worker::new(&queue.0, settings, &random_id()[..16], args.now, args.wall_now);
        Opaque::new(WorkerHandle { worker: worker.into(), exchange: Cell::default(), answers: RefCell::default() })
    }))
}

/// `event` is the JSON of an `Event`. `result` goes with a handler that has returned one.
#[napi(catch_unwind)]
pub fn handle_event(
    handle: Opaque<WorkerHandle>,
    now: f64,
    event: String,
    result: Option<Text>,
) -> Either<bool, Fault> {
    or_fault(read_json(&event).map(|mut event| {
        if let Event::Ended { ending: Ending::Returned { result: place }, .. } = &mut event {
            *place = result;
        }
        handle.0.worker.borrow_mut().handle(event, now);
        true
    }))
}

/// Gives the worker the answers that `runCalls` has kept for it.
#[napi(catch_unwind)]
pub fn handle_answers(handle: Opaque<WorkerHandle>, now: f64) {
    handle.0.answers.take().into_iter().for_each(|answer| handle.0.worker.borrow_mut().handle(answer, now));
}

/// The JSON of the next `Action`. With none left it gives the time of the next step, which is `now` if an exchange is due.
#[napi(catch_unwind)]
pub fn poll_worker(handle: Opaque<WorkerHandle>, now: f64) -> Either<Text, f64> {
    let mut worker = handle.0.worker.borrow_mut();
    match worker.poll(now) {
        Some(action) => Either::A(to_json(&action)),
        None => Either::B(worker.next_deadline().map_or(f64::INFINITY, |deadline| deadline.max(now))),
    }
}

#[napi(object, object_from_js = false)]
pub struct Transmission {
    pub number: f64,
    pub bytes: f64,
    pub goes_alone: bool,
}

/// Has the worker make its exchange, if one is due. `runCalls` then sends it.
#[napi(catch_unwind)]
pub fn transmit(handle: Opaque<WorkerHandle>, now: f64) -> Option<Transmission> {
    let exchange = handle.0.worker.borrow_mut().transmit(now)?;
    let Exchange { number, bytes, goes_alone, .. } = exchange;
    let transmission = Transmission { number: number as f64, bytes: bytes as f64, goes_alone };
    handle.0.exchange.set(Some(exchange));
    Some(transmission)
}
