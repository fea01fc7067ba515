//! Node as a protocol's host.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::ptr;
use std::sync::{Arc, LazyLock, mpsc};
use std::task::{Context, Poll};
use std::time::Instant;

use napi::bindgen_prelude::*;
use napi::check_status;
use serde::Serialize;

use super::dispatcher::Dispatcher;
use super::pool;
use super::value::{Argument, operands};
use super::wire::{self, Address, Callback, Request};
use crate::canonical::Text;
use crate::host::{Command, Host, Level, Reply, Script, Thrown, ValueId, to_json};

/// The value id of a call's own input. The host hands out those after it.
pub const INPUT: ValueId = ValueId(0);

pub type Answer = std::result::Result<Reply, Thrown>;

/// The function that carries out callbacks. Its first arguments are the callback, and the value id for what it makes or
/// throws.
pub type Serve<'scope> = Unknown<'scope>;

#[derive(Clone, Copy)]
struct Scope {
    env: sys::napi_env,
    receiver: sys::napi_value,
    serve: sys::napi_value,
}

pub struct NodeHost {
    dispatcher: Arc<Dispatcher>,
    call_id: u32,
    has_logger: bool,
    last_value_id: Cell<u32>,
    /// The requests that this poll will send.
    outbox: RefCell<Vec<Argument>>,
    requests_in_outbox: Cell<u32>,
    /// The jobs that this poll has started. Each ends with a request.
    jobs: Cell<u32>,
    /// A slot for each answer that the call still awaits. There are seldom more than two.
    answers: RefCell<Vec<(ValueId, Option<Answer>)>>,
    /// Set only during a poll, while the handles are alive.
    scope: Cell<Option<Scope>>,
}

impl NodeHost {
    pub fn new(dispatcher: Arc<Dispatcher>, call_id: u32, has_logger: bool) -> Self {
        Self {
            dispatcher,
            call_id,
            has_logger,
            last_value_id: Cell::new(INPUT.0),
            outbox: RefCell::default(),
            requests_in_outbox: Cell::new(0),
            jobs: Cell::new(0),
            answers: RefCell::default(),
            scope: Cell::new(None),
        }
    }

    pub fn deliver(&self, value_id: ValueId, answer: Answer) {
        if let Some((_, place)) = self.answers.borrow_mut().iter_mut().find(|(awaited, _)| *awaited == value_id) {
            *place = Some(answer);
        }
    }

    /// Lets the host call back into JavaScript during one poll. `leave` must follow before the running native call
    /// returns.
    pub fn enter(&self, receiver: &Unknown, serve: &Serve, outbox: Vec<Argument>) {
        self.scope.set(Some(Scope { env: serve.value().env, receiver: receiver.raw(), serve: serve.raw() }));
        self.outbox.replace(outbox);
    }

    /// Sends what the poll asked for. Gives the number of requests to expect, and the emptied outbox.
    pub fn leave(&self) -> (u32, Vec<Argument>) {
        let (mut outbox, requests) = (self.outbox.take(), self.requests_in_outbox.take());
        if requests > 0 {
            self.expect(requests);
            self.dispatcher.post(&mut outbox, requests);
        }
        self.scope.set(None);
        (requests + self.jobs.take(), outbox)
    }

    pub fn discard_requests(&self) {
        self.outbox.borrow_mut().clear();
        self.requests_in_outbox.set(0);
    }

    /// Calls back into JavaScript, which answers `undefined` if it threw. The call itself fails only in a
    /// terminating worker or on a full stack.
    pub fn call_back<T: FromNapiValue>(
        &self,
        callback: Callback,
        operands: [Argument; 4],
    ) -> std::result::Result<(ValueId, T), Thrown> {
        let (value_id, Scope { env, receiver, serve }, [a, b, c, d]) = (self.next_value_id(), self.scope(), operands);
        let ask = || {
            let (mut all, mut answer) = ([ptr::null_mut(); 6], ptr::null_mut());
            // SAFETY: `enter` took these handles from the running call, and `leave` clears them before that returns.
            unsafe {
                for (place, argument) in all.iter_mut().zip([(callback as u32).into(), value_id.into(), a, b, c, d]) {
                    *place = Argument::to_napi_value(env, argument)?;
                }
                check_status!(sys::napi_call_function(env, receiver, serve, all.len(), all.as_ptr(), &mut answer))?;
                T::from_napi_value(env, answer)
            }
        };
        ask().map(|answer| (value_id, answer)).map_err(|_| Thrown { value: value_id, message: String::new() })
    }

    fn value_id_of(&self, callback: Callback, operands: [Argument; 4]) -> std::result::Result<ValueId, Thrown> {
        self.call_back::<bool>(callback, operands).map(|(value_id, _)| value_id)
    }

    fn scope(&self) -> Scope {
        self.scope.get().expect("a protocol runs only while it is polled")
    }

    fn next_value_id(&self) -> ValueId {
        self.last_value_id.set(self.last_value_id.get().wrapping_add(1));
        ValueId(self.last_value_id.get())
    }

    fn next_address(&self) -> Address {
        Address { call_id: self.call_id, value_id: self.next_value_id() }
    }

    fn expect(&self, requests: u32) {
        self.dispatcher.expect(&Env::from_raw(self.scope().env), requests);
    }

    fn answer(&self, value_id: ValueId) -> Awaited<'_> {
        self.answers.borrow_mut().push((value_id, None));
        Awaited { host: self, value_id }
    }

    /// Ends when a request has been through the threadsafe function.
    pub async fn next_turn(&self) {
        let _ = self.request(|outbox, address| wire::encode(outbox, address, Request::Computed, [])).await;
    }

    fn request(&self, encode: impl FnOnce(&mut Vec<Argument>, Address)) -> Awaited<'_> {
        let address = self.next_address();
        encode(&mut self.outbox.borrow_mut(), address);
        self.requests_in_outbox.set(self.requests_in_outbox.get() + 1);
        self.answer(address.value_id)
    }

    /// Runs the job on the pool. Its end comes back as a request, whose answer wakes the call.
    fn offload<T, Job>(&self, job: Job) -> impl Future<Output = T>
    where
        T: Send + 'static,
        Job: FnOnce() -> T + Send + 'static,
    {
        let (address, dispatcher, mut encoded) = (self.next_address(), Arc::clone(&self.dispatcher), Vec::new());
        wire::encode(&mut encoded, address, Request::Computed, []);
        let (sender, receiver) = mpsc::sync_channel(1);
        pool::spawn(move || {
            let _ = sender.send(catch_unwind(AssertUnwindSafe(job)));
            dispatcher.post(&mut encoded, 1);
        });
        self.expect(1);
        self.jobs.set(self.jobs.get() + 1);
        let ended = self.answer(address.value_id);
        async move {
            let _ = ended.await;
            let result = receiver.try_recv().expect("the result is sent before its request");
            result.unwrap_or_else(|panic| resume_unwind(panic))
        }
    }
}

/// Needs no waker: the call is polled after each answer. Dropping it discards the answer.
struct Awaited<'a> {
    host: &'a NodeHost,
    value_id: ValueId,
}

impl Future for Awaited<'_> {
    type Output = Answer;

    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<Answer> {
        let mut answers = self.host.answers.borrow_mut();
        let place = answers.iter_mut().find(|(value_id, _)| *value_id == self.value_id);
        place.and_then(|(_, answer)| answer.take()).map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.host.answers.borrow_mut().retain(|(value_id, _)| *value_id != self.value_id);
    }
}

impl Host for NodeHost {
    fn send(&self, command: Command) -> impl Future<Output = Answer> {
        self.request(|outbox, address| wire::encode_command(outbox, address, command))
    }

    fn compute<T, Job>(&self, bytes: usize, job: Job) -> impl Future<Output = T>
    where
        T: Send + 'static,
        Job: FnOnce() -> T + Send + 'static,
    {
        let started = if bytes < pool::OFFLOAD_BYTES { Ok(job()) } else { Err(self.offload(job)) };
        async move {
            match started {
                Ok(result) => result,
                Err(offloaded) => offloaded.await,
            }
        }
    }

    fn key(&self, raw: Text) -> std::result::Result<ValueId, Thrown> {
        self.value_id_of(Callback::Key, operands![raw])
    }

    fn text(&self, value_id: ValueId) -> std::result::Result<Text, Thrown> {
        self.call_back(Callback::Text, operands![value_id]).map(|(_, text)| text)
    }

    fn key_text(&self, raw: Text) -> std::result::Result<Text, Thrown> {
        self.call_back(Callback::KeyText, operands![raw]).map(|(_, text)| text)
    }

    fn now(&self) -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64() * 1000.0
    }

    fn store_text(&self, text: Text) -> std::result::Result<ValueId, Thrown> {
        self.value_id_of(Callback::StoreText, operands![text])
    }

    fn parse(&self, json: ValueId) -> std::result::Result<ValueId, Thrown> {
        self.value_id_of(Callback::Parse, operands![json])
    }

    fn forgo_scripts(&self) {
        let _ = self.value_id_of(Callback::ForgoScripts, operands![]);
    }

    fn claim_source(&self, script: &Script) -> bool {
        self.call_back(Callback::ClaimSource, operands![script.sha()]).map_or(true, |(_, is_claimed)| is_claimed)
    }

    fn log(&self, level: Level, message: &str, fields: &impl Serialize) {
        if self.has_logger {
            let method = match level {
                Level::Info => "info",
                Level::Warn => "warn",
            };
            let _ = self.value_id_of(Callback::Log, operands![method, to_json(fields), message]);
        }
    }

    fn timestamp(&self) -> std::result::Result<Text, Thrown> {
        self.call_back(Callback::Timestamp, operands![]).map(|(_, text)| text)
    }

    fn unique_id(&self) -> String {
        random_id()
    }
}

/// 32 random hex digits.
pub fn random_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has randomness, or Node would not have started");
    hex::encode(bytes)
}
