//! One run of a protocol. Its future is polled in place, on the JavaScript thread, as each answer arrives.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};

use napi::bindgen_prelude::*;
use napi_derive::napi;

use super::node_host::{Answer, NodeHost, Serve};
use super::opaque::Opaque;
use super::value::{Argument, operands};
use super::wire::Favor;
use crate::canonical::Text;
use crate::host::{Failure, Held, Reply, Thrown};

/// Only JavaScript owns a call, so one whose client never answers is collected with that client's promise.
pub struct Call {
    host: Rc<NodeHost>,
    /// Gone once the call has settled.
    future: Cell<Option<Pin<Box<dyn Future<Output = ()>>>>>,
}

/// A protocol's outcome as the arguments for its function in `lib/`, or why it failed.
pub type Outcome = std::result::Result<[Argument; 4], Failure>;

impl Call {
    pub fn new(host: NodeHost, protocol: impl AsyncFnOnce(&NodeHost) -> Outcome + 'static) -> Opaque<Self> {
        let host = Rc::new(host);
        let own_host = Rc::clone(&host);
        let future = async move {
            let (favor, operands) = match protocol(&own_host).await {
                Ok(outcome) => (Favor::Resolve, outcome),
                Err(Failure::Thrown(thrown)) => (Favor::Rethrow, operands![thrown.value]),
                Err(Failure::Coded { code, message, cause }) => {
                    (Favor::Reject, operands![code.as_str(), &*message, cause])
                }
                Err(unknown @ Failure::OutcomeUnknown { cause, parked }) => {
                    (Favor::Reject, operands!["ERR_RESUME_OUTCOME_UNKNOWN", unknown.message(), cause, parked])
                }
            };
            let _ = own_host.favor::<bool>(favor, operands);
        };
        Opaque::new(Self { host, future: Cell::new(Some(Box::pin(future))) })
    }

    fn poll(&self, serve: &Serve, seat: u32) -> u32 {
        let Some(mut future) = self.future.take() else { return 0 };
        self.host.during_poll(serve, seat, || {
            if future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                self.future.set(Some(future));
            }
        })
    }

    fn answer(&self, serve: &Serve, seat: u32, slot: Held, answer: Answer) -> u32 {
        self.host.deliver(slot, answer);
        self.poll(serve, seat)
    }
}

/// Polls a new call. Like `fulfil` and `fail`, it gives the number of messages that the call will be sent.
#[napi(catch_unwind)]
pub fn start(call: Opaque<Call>, serve: Serve, seat: u32) -> u32 {
    call.0.poll(&serve, seat)
}

#[napi(catch_unwind)]
pub fn fulfil(call: Opaque<Call>, serve: Serve, seat: u32, slot: u32, reply: Unknown) -> Result<u32> {
    let slot = Held(slot);
    let reply = match reply.get_type()? {
        ValueType::Null | ValueType::Undefined => Reply::Nil,
        ValueType::Number => Reply::Number(f64::from_unknown(reply)?),
        ValueType::String => Reply::Text(Text::from_unknown(reply)?, slot),
        ValueType::Object => Vec::from_unknown(reply).map_or(Reply::Other, Reply::List),
        _ => Reply::Other,
    };
    Ok(call.0.answer(&serve, seat, slot, Ok(reply)))
}

#[napi(catch_unwind)]
pub fn fail(call: Opaque<Call>, serve: Serve, seat: u32, slot: u32, message: String) -> u32 {
    call.0.answer(&serve, seat, Held(slot), Err(Thrown { value: Held(slot), message }))
}
