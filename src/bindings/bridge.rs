//! The calls in progress. A protocol is an async function that reaches Redis through a `Host`, such as park or resume,
//! and a call is one run of it. The call's future is polled on the JavaScript thread, as each answer arrives.
//!
//! JavaScript names a call by a number of its own choosing. A native handle for each call would need a finalizer, and
//! an object with a finalizer survives V8's cheap collections of young objects.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Waker};

use napi::bindgen_prelude::*;
use napi::threadsafe_function::UnknownReturnValue;
use napi_derive::napi;

use super::dispatcher::Dispatcher;
use super::node_host::{Answer, NodeHost, Serve};
use super::opaque::Opaque;
use super::value::{Argument, operands};
use super::wire::Callback;
use crate::canonical::Text;
use crate::host::{Failure, Reply, Thrown, ValueId};

/// A protocol's outcome as the arguments for its function in `lib/`, or why it failed.
pub type Outcome = std::result::Result<[Argument; 4], Failure>;

struct Call {
    host: Rc<NodeHost>,
    future: Pin<Box<dyn Future<Output = ()>>>,
}

pub struct Bridge {
    dispatcher: Arc<Dispatcher>,
    /// By id. A call is taken out while it is polled, since its callbacks may start others.
    calls: RefCell<Vec<Option<Call>>>,
    /// The empty buffer in which the next poll gathers its requests.
    outbox: Cell<Vec<Argument>>,
}

#[napi(catch_unwind)]
pub fn create_bridge(
    #[napi(ts_arg_type = "(...message: any[]) => void")] dispatch: Function<(), UnknownReturnValue>,
) -> Result<Opaque<Bridge>> {
    let dispatcher = Arc::new(Dispatcher::new(dispatch)?);
    Ok(Opaque::new(Bridge { dispatcher, calls: RefCell::default(), outbox: Cell::default() }))
}

impl Bridge {
    /// Adds a call, which `start` then polls.
    pub fn add(&self, call_id: u32, has_logger: bool, protocol: impl AsyncFnOnce(&NodeHost) -> Outcome + 'static) {
        let host = Rc::new(NodeHost::new(Arc::clone(&self.dispatcher), call_id, has_logger));
        let own_host = Rc::clone(&host);
        let future = Box::pin(async move { settle(&own_host, protocol(&own_host).await) });
        self.put(call_id, Call { host, future });
    }

    fn put(&self, call_id: u32, call: Call) {
        let (mut calls, index) = (self.calls.borrow_mut(), call_id as usize);
        if calls.len() <= index {
            calls.resize_with(index + 1, || None);
        }
        calls[index] = Some(call);
    }

    fn take(&self, call_id: u32) -> Option<Call> {
        self.calls.borrow_mut().get_mut(call_id as usize)?.take()
    }

    /// Gives the number of requests that the call will be sent. A call that ends is freed.
    fn poll(&self, call_id: u32, receiver: &Unknown, serve: &Serve, answer: Option<(ValueId, Answer)>) -> u32 {
        let Some(Call { host, mut future }) = self.take(call_id) else { return 0 };
        if let Some((value_id, answer)) = answer {
            host.deliver(value_id, answer);
        }
        host.enter(receiver, serve, self.outbox.take());
        let polled = catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(&mut Context::from_waker(Waker::noop()))));
        if let Err(panic) = &polled {
            host.discard_requests();
            let _ = host.call_back::<bool>(Callback::Reject, operands!["GenericFailure", panic_message(&**panic)]);
        }
        let (requests, outbox) = host.leave();
        self.outbox.set(outbox);
        if polled.is_ok_and(|poll| poll.is_pending()) {
            self.put(call_id, Call { host, future });
        }
        requests
    }
}

fn settle(host: &NodeHost, outcome: Outcome) {
    let (callback, operands) = match outcome {
        Ok(outcome) => (Callback::Resolve, outcome),
        Err(Failure::Thrown(thrown)) => (Callback::Rethrow, operands![thrown.value]),
        Err(Failure::Coded { code, message, cause }) => (Callback::Reject, operands![code.as_str(), &*message, cause]),
        Err(unknown @ Failure::OutcomeUnknown { cause, parked }) => {
            (Callback::Reject, operands!["ERR_RESUME_OUTCOME_UNKNOWN", unknown.message(), cause, parked])
        }
    };
    let _ = host.call_back::<bool>(callback, operands);
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("the addon panicked")
}

/// Polls a new call. Like `fulfil` and `fail`, it gives the number of requests that the call will be sent, and calls
/// `serve` as a method of `receiver`.
#[napi(catch_unwind)]
pub fn start(bridge: Opaque<Bridge>, call_id: u32, receiver: Unknown, serve: Serve) -> u32 {
    bridge.0.poll(call_id, &receiver, &serve, None)
}

#[napi(catch_unwind)]
pub fn fulfil(
    bridge: Opaque<Bridge>,
    call_id: u32,
    receiver: Unknown,
    serve: Serve,
    value_id: u32,
    reply: Unknown,
) -> Result<u32> {
    let value_id = ValueId(value_id);
    let reply = match reply.get_type()? {
        ValueType::Null | ValueType::Undefined => Reply::Nil,
        ValueType::Number => Reply::Number(f64::from_unknown(reply)?),
        ValueType::String => Reply::Text(Text::from_unknown(reply)?, value_id),
        ValueType::Object => Vec::from_unknown(reply).map_or(Reply::Other, Reply::List),
        _ => Reply::Other,
    };
    Ok(bridge.0.poll(call_id, &receiver, &serve, Some((value_id, Ok(reply)))))
}

#[napi(catch_unwind)]
pub fn fail(
    bridge: Opaque<Bridge>,
    call_id: u32,
    receiver: Unknown,
    serve: Serve,
    value_id: u32,
    message: String,
) -> u32 {
    bridge.0.poll(
        call_id,
        &receiver,
        &serve,
        Some((ValueId(value_id), Err(Thrown { value: ValueId(value_id), message }))),
    )
}

/// Frees a call that nothing can answer any more.
#[napi(catch_unwind)]
pub fn abandon(bridge: Opaque<Bridge>, call_id: u32) {
    bridge.0.take(call_id);
}
