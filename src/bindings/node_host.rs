//! Node as a protocol's host.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::ptr;
use std::rc::Rc;
use std::sync::LazyLock;
use std::sync::mpsc;
use std::task::{Context, Poll};
use std::time::Instant;

use napi::bindgen_prelude::*;
use napi::check_status;
use serde::Serialize;

use super::bridge::Bridge;
use super::pool;
use super::value::{Argument, Arguments, arguments, operands};
use super::wire::{self, Favor, Request};
use crate::canonical::Text;
use crate::host::{Command, Held, Host, Level, Reply, Script, Thrown, to_json};

/// The slot of a call's own input. The host hands out those after it.
pub const INPUT: Held = Held(0);

pub type Answer = std::result::Result<Reply, Thrown>;

/// The call's function for favors. Its first two arguments are the favor and the slot for what it makes or throws.
pub type Serve<'scope> = Unknown<'scope>;

#[derive(Clone, Copy)]
struct Scope {
    env: sys::napi_env,
    serve: sys::napi_value,
    /// Where the messages of this poll will find the call.
    seat: u32,
}

pub struct NodeHost {
    bridge: Rc<Bridge>,
    has_logger: bool,
    last_slot: Cell<u32>,
    /// The message that this poll will send.
    outbox: RefCell<Vec<Argument>>,
    /// How many messages this poll has caused.
    messages: Cell<u32>,
    /// A place for each answer that something still waits for.
    answers: RefCell<BTreeMap<u32, Option<Answer>>>,
    /// Set only during a poll, while the handle is alive.
    scope: Cell<Option<Scope>>,
}

impl NodeHost {
    pub fn new(bridge: Rc<Bridge>, has_logger: bool) -> Self {
        Self {
            bridge,
            has_logger,
            last_slot: Cell::new(INPUT.0),
            outbox: RefCell::default(),
            messages: Cell::new(0),
            answers: RefCell::default(),
            scope: Cell::new(None),
        }
    }

    pub fn deliver(&self, slot: Held, answer: Answer) {
        if let Some(place) = self.answers.borrow_mut().get_mut(&slot.0) {
            *place = Some(answer);
        }
    }

    /// Runs `poll` with JavaScript in reach, and sends what it asked for. Gives the number of messages to expect.
    pub fn during_poll(&self, serve: &Serve, seat: u32, poll: impl FnOnce()) -> u32 {
        self.scope.set(Some(Scope { env: serve.value().env, serve: serve.raw(), seat }));
        let polled = catch_unwind(AssertUnwindSafe(poll));
        let message = self.outbox.take();
        if polled.is_ok() && !message.is_empty() {
            self.expect_message();
            self.bridge.post(Arguments(message));
        }
        self.scope.set(None);
        polled.unwrap_or_else(|panic| resume_unwind(panic));
        self.messages.take()
    }

    /// Asks a favor of JavaScript, which answers `undefined` if it threw. The call itself fails only in a
    /// terminating worker or on a full stack.
    pub fn favor<T: FromNapiValue>(
        &self,
        favor: Favor,
        operands: [Argument; 4],
    ) -> std::result::Result<(Held, T), Thrown> {
        let (slot, Scope { env, serve, .. }, [a, b, c, d]) = (self.next_slot(), self.scope(), operands);
        let ask = || {
            let (mut all, mut answer) = ([ptr::null_mut(); 6], ptr::null_mut());
            // SAFETY: `during_poll` took these handles from the running call, and clears them before it returns.
            unsafe {
                for (place, argument) in all.iter_mut().zip([(favor as u32).into(), slot.into(), a, b, c, d]) {
                    *place = Argument::to_napi_value(env, argument)?;
                }
                check_status!(sys::napi_call_function(env, serve, serve, all.len(), all.as_ptr(), &mut answer))?;
                T::from_napi_value(env, answer)
            }
        };
        ask().map(|answer| (slot, answer)).map_err(|_| Thrown { value: slot, message: String::new() })
    }

    fn slot_of(&self, favor: Favor, operands: [Argument; 4]) -> std::result::Result<Held, Thrown> {
        self.favor::<bool>(favor, operands).map(|(slot, _)| slot)
    }

    fn scope(&self) -> Scope {
        self.scope.get().expect("a protocol runs only while it is polled")
    }

    fn next_slot(&self) -> Held {
        self.last_slot.set(self.last_slot.get().wrapping_add(1));
        Held(self.last_slot.get())
    }

    fn expect_message(&self) {
        self.bridge.expect_message(&Env::from_raw(self.scope().env));
        self.messages.set(self.messages.get() + 1);
    }

    fn answer(&self, slot: Held) -> Awaited<'_> {
        self.answers.borrow_mut().insert(slot.0, None);
        Awaited { host: self, slot }
    }

    /// Ends when a message has been through the threadsafe function.
    pub async fn next_turn(&self) {
        let _ = self.request(Request::Computed, Vec::new()).await;
    }

    fn request(&self, request: Request, operands: Vec<Argument>) -> Awaited<'_> {
        let (slot, mut message) = (self.next_slot(), self.outbox.borrow_mut());
        if message.is_empty() {
            message.reserve(16);
            message.push(self.scope().seat.into());
        }
        wire::append(&mut message, request, slot, operands);
        self.answer(slot)
    }

    /// Runs the job on the pool. Its end comes back as a message, whose answer wakes the call.
    fn offload<T, Job>(&self, job: Job) -> impl Future<Output = T>
    where
        T: Send + 'static,
        Job: FnOnce() -> T + Send + 'static,
    {
        let (slot, bridge, mut message) =
            (self.next_slot(), Bridge::clone(&self.bridge), arguments![self.scope().seat]);
        wire::append(&mut message, Request::Computed, slot, Vec::new());
        let (sender, receiver) = mpsc::sync_channel(1);
        pool::spawn(move || {
            let _ = sender.send(catch_unwind(AssertUnwindSafe(job)));
            bridge.post(Arguments(message));
        });
        self.expect_message();
        let ended = self.answer(slot);
        async move {
            let _ = ended.await;
            let result = receiver.try_recv().expect("the result is sent before its message");
            result.unwrap_or_else(|panic| resume_unwind(panic))
        }
    }
}

/// Needs no waker: the call is polled after each answer. Dropping it discards the answer.
struct Awaited<'a> {
    host: &'a NodeHost,
    slot: Held,
}

impl Future for Awaited<'_> {
    type Output = Answer;

    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<Answer> {
        self.host.answers.borrow_mut().get_mut(&self.slot.0).and_then(Option::take).map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.host.answers.borrow_mut().remove(&self.slot.0);
    }
}

impl Host for NodeHost {
    fn send(&self, command: Command) -> impl Future<Output = Answer> {
        let (request, operands) = wire::spell(command);
        self.request(request, operands)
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

    fn key(&self, raw: Text) -> std::result::Result<Held, Thrown> {
        self.slot_of(Favor::Key, operands![raw])
    }

    fn text(&self, held: Held) -> std::result::Result<Text, Thrown> {
        self.favor(Favor::Text, operands![held]).map(|(_, text)| text)
    }

    fn spell_key(&self, raw: Text) -> std::result::Result<Text, Thrown> {
        self.favor(Favor::SpellKey, operands![raw]).map(|(_, text)| text)
    }

    fn now(&self) -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64() * 1000.0
    }

    fn hold(&self, text: Text) -> std::result::Result<Held, Thrown> {
        self.slot_of(Favor::Hold, operands![text])
    }

    fn parse(&self, json: Held) -> std::result::Result<Held, Thrown> {
        self.slot_of(Favor::Parse, operands![json])
    }

    fn forgo_scripts(&self) {
        let _ = self.slot_of(Favor::ForgoScripts, operands![]);
    }

    fn claim_source(&self, script: &Script) -> bool {
        self.favor(Favor::ClaimSource, operands![script.sha()]).map_or(true, |(_, is_claimed)| is_claimed)
    }

    fn log(&self, level: Level, message: &str, fields: &impl Serialize) {
        if self.has_logger {
            let method = match level {
                Level::Info => "info",
                Level::Warn => "warn",
            };
            let _ = self.slot_of(Favor::Log, operands![method, to_json(fields), message]);
        }
    }

    fn timestamp(&self) -> std::result::Result<Text, Thrown> {
        self.favor(Favor::Timestamp, operands![]).map(|(_, text)| text)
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
