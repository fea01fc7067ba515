//! The one threadsafe function through which every request reaches JavaScript.
//!
//! It keeps the event loop alive exactly while a request is on its way: a strong function would keep the process alive
//! for ever, and under a weak one the process could exit with a command still queued.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::bindgen_prelude::*;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode, UnknownReturnValue};
use napi::{check_status, sys};

use super::value::{Argument, Arguments};

/// A message takes more requests until it has this many arguments. They go on JavaScript's stack, and Node delivers
/// up to a thousand messages before it lets the event loop turn.
const FULL_MESSAGE: usize = 128;

/// The requests that cross in one call of the function.
#[derive(Default)]
struct Message {
    arguments: Vec<Argument>,
    requests: u32,
}

#[derive(Default)]
struct Shared {
    /// The messages that JavaScript has yet to get. The threadsafe function has one queued call for each.
    messages: Mutex<VecDeque<Message>>,
    /// This and `function` are used only on the JavaScript thread. They are atomic because other threads share the
    /// struct.
    expected_requests: AtomicU32,
    function: AtomicPtr<sys::napi_threadsafe_function__>,
}

impl Shared {
    fn messages(&self) -> MutexGuard<'_, VecDeque<Message>> {
        self.messages.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Dispatcher {
    function: ThreadsafeFunction<(), UnknownReturnValue, Arguments, Status, false, true>,
    shared: Arc<Shared>,
}

impl Dispatcher {
    pub fn new(target: Function<(), UnknownReturnValue>) -> Result<Self> {
        let shared = Arc::new(Shared::default());
        let receiver = Arc::clone(&shared);
        let function = target.build_threadsafe_function::<()>().weak::<true>().build_callback(move |context| {
            let Message { arguments, requests } = receiver.messages().pop_front().unwrap_or_default();
            if receiver.expected_requests.fetch_sub(requests, Relaxed) == requests {
                let function = receiver.function.load(Relaxed);
                // SAFETY: this is the function's own callback, so it is alive and this is its thread.
                check_status!(unsafe { sys::napi_unref_threadsafe_function(context.env.raw(), function) })?;
            }
            Ok(Arguments(arguments))
        })?;
        shared.function.store(function.raw(), Relaxed);
        Ok(Self { function, shared })
    }

    /// Keeps the event loop alive for requests that `post` will send.
    pub fn expect(&self, env: &Env, requests: u32) {
        if self.shared.expected_requests.fetch_add(requests, Relaxed) == 0 && !self.function.aborted() {
            // SAFETY: the function has not been finalised, and only this thread, which has its `Env`, finalises it.
            unsafe { sys::napi_ref_threadsafe_function(env.raw(), self.function.raw()) };
        }
    }

    /// Sends encoded requests from any thread, in a message that is already on its way if that has room. They are
    /// dropped if their environment is closing, when nobody is left to wait.
    pub fn post(&self, encoded: &mut Vec<Argument>, requests: u32) {
        let mut messages = self.shared.messages();
        if let Some(last) = messages.back_mut().filter(|last| last.arguments.len() < FULL_MESSAGE) {
            last.arguments.append(encoded);
            last.requests += requests;
        } else {
            let mut arguments = Vec::with_capacity(encoded.len());
            arguments.append(encoded);
            messages.push_back(Message { arguments, requests });
            drop(messages);
            self.function.call((), ThreadsafeFunctionCallMode::NonBlocking);
        }
    }
}
