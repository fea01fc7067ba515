//! The one threadsafe function through which every request reaches JavaScript.
//!
//! It holds the event loop exactly while a message is on its way: a strong function would keep the process alive
//! for ever, and under a weak one the process could exit with a command still queued.

use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use napi::bindgen_prelude::*;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode, UnknownReturnValue};
use napi::{check_status, sys};
use napi_derive::napi;

use super::opaque::Opaque;
use super::value::Arguments;

type Dispatch = ThreadsafeFunction<Arguments, UnknownReturnValue, Arguments, Status, false, true>;

/// Used only on the JavaScript thread. It is atomic because it travels with the function.
#[derive(Default)]
struct Hold {
    messages: AtomicUsize,
    function: AtomicPtr<sys::napi_threadsafe_function__>,
}

#[derive(Clone)]
pub struct Bridge {
    dispatch: Arc<Dispatch>,
    hold: Arc<Hold>,
}

#[napi(catch_unwind)]
pub fn create_bridge(
    #[napi(ts_arg_type = "(...message: any[]) => void")] dispatch: Function<(), UnknownReturnValue>,
) -> Result<Opaque<Bridge>> {
    let hold = Arc::new(Hold::default());
    let released = Arc::clone(&hold);
    let dispatch = dispatch.build_threadsafe_function::<Arguments>().weak::<true>().build_callback(move |message| {
        if released.messages.fetch_sub(1, Relaxed) == 1 {
            let function = released.function.load(Relaxed);
            // SAFETY: this is the function's own callback, so it is alive and this is its thread.
            check_status!(unsafe { sys::napi_unref_threadsafe_function(message.env.raw(), function) })?;
        }
        Ok(message.value)
    })?;
    hold.function.store(dispatch.raw(), Relaxed);
    Ok(Opaque::new(Bridge { dispatch: Arc::new(dispatch), hold }))
}

impl Bridge {
    /// Holds the event loop for a message that `post` will send.
    pub fn expect_message(&self, env: &Env) {
        if self.hold.messages.fetch_add(1, Relaxed) == 0 && !self.dispatch.aborted() {
            // SAFETY: the function has not been finalised, and only this thread, which has its `Env`, finalises it.
            unsafe { sys::napi_ref_threadsafe_function(env.raw(), self.dispatch.raw()) };
        }
    }

    /// Sends a message from any thread. It is dropped if its environment is closing, when nobody is left to wait.
    pub fn post(&self, message: Arguments) {
        self.dispatch.call(message, ThreadsafeFunctionCallMode::NonBlocking);
    }
}
