//! A queue, and the running of its calls.

use std::rc::Rc;

use napi::Either;
use napi_derive::napi;
use serde_json::value::RawValue;

use super::bridge::Bridge;
use super::opaque::Opaque;
use super::value::{Fault, KeyBytes, operands, or_fault, seal_keys};
use super::wire::Callback;
use super::worker::WorkerHandle;
use crate::canonical::Text;
use crate::host::{Code, Failure, ValueId};
use crate::waits::{self, Condition, ConditionArgs, Queue, QueueOptions, Response, Submission};

#[napi]
pub const DEFAULT_QUEUE_NAME: &str = waits::DEFAULT_NAME;
/// A longer string is over every limit of waits.
#[napi]
pub const LONGEST_TEXT: u32 = waits::MAX_JSON_BYTES as u32;
/// A longer string is over the limit for a name.
#[napi]
pub const LONGEST_NAME: u32 = waits::MAX_NAME_BYTES as u32;
#[napi]
pub const TEN_YEARS_MS: f64 = waits::TEN_YEARS_MS;

#[napi(catch_unwind)]
pub fn queue_keys(name: Text) -> Either<Vec<String>, Fault> {
    or_fault(Queue::raw_keys(&name))
}

#[napi(object, object_to_js = false)]
pub struct QueueArgs {
    pub name: Text,
    /// What `rk` made of `queueKeys`.
    pub keys: Vec<Text>,
    pub quota_per_session: Option<f64>,
    pub max_cycles: Option<f64>,
    pub retention_ms: Option<f64>,
    pub max_request_bytes: Option<f64>,
    pub seal_keys: Option<Vec<KeyBytes>>,
    pub encryption_keys: Option<Vec<KeyBytes>>,
    pub is_replicated: Option<bool>,
    pub allow_eviction: bool,
}

#[napi(catch_unwind)]
pub fn create_queue(args: QueueArgs) -> Either<Opaque<Queue>, Fault> {
    let QueueArgs {
        name,
        keys,
        quota_per_session: quota,
        max_cycles,
        retention_ms,
        max_request_bytes,
        is_replicated,
        ..
    } = args;
    let renamed =
        |refusal: Failure| Code::InvalidArgValue.with(refusal.message().replace("sealKeys", "encryptionKeys"));
    let open = || {
        let (encryption_keys, seal_keys) =
            (seal_keys(args.encryption_keys).map_err(renamed)?, seal_keys(args.seal_keys)?);
        let allows_eviction = args.allow_eviction;
        let options = QueueOptions {
            name,
            quota,
            max_cycles,
            retention_ms,
            max_request_bytes,
            seal_keys,
            encryption_keys,
            is_replicated,
            allows_eviction,
        };
        Queue::new(options, keys)
    };
    or_fault(open().map(Opaque::new))
}

/// `lib/` has checked the types, so this fails only for a value that it cannot know to be wrong.
pub(super) fn read_json<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|_| Code::InvalidArgValue.with("an argument has the wrong form"))
}

/// Lets `defer` refuse its arguments where the handler calls it.
#[napi(catch_unwind)]
pub fn check_condition(json: String) -> Either<bool, Fault> {
    or_fault(read_json(&json).and_then(|args: ConditionArgs| Condition::new(&args)).map(|_| true))
}

/// Resolves once the event loop has turned, which no fake timer can hold up.
#[napi(catch_unwind)]
pub fn next_turn(bridge: Opaque<Bridge>, call_id: u32) {
    bridge.0.add(call_id, false, async |host| {
        host.next_turn().await;
        Ok(operands![true])
    })
}

/// Runs calls in one script, and then the exchange that `worker` last gave, if there is a worker.
///
/// `calls` is the JSON of an array that has, for each call, its `Request` and how many of `texts` are its own. Each
/// outcome goes to the caller in the same place, the worker being the last. It resolves with whether a wait is due.
#[napi(catch_unwind)]
pub fn run_calls(
    bridge: Opaque<Bridge>,
    call_id: u32,
    queue: Opaque<Queue>,
    calls: String,
    texts: Vec<Text>,
    worker: Option<Opaque<WorkerHandle>>,
) {
    let worker: Option<Rc<WorkerHandle>> = worker.map(|worker| worker.0);
    let exchange = worker.as_ref().and_then(|worker| worker.take_exchange());
    bridge.0.add(call_id, false, async move |host| {
        let mut texts = texts.into_iter();
        let mut submissions = Vec::new();
        for (request, count) in read_json::<Vec<(&RawValue, usize)>>(&calls)? {
            submissions.push(Submission::Call(read_json(request.get())?, texts.by_ref().take(count).collect()));
        }
        let number = exchange.as_ref().map(|exchange| exchange.number);
        submissions.extend(exchange.map(Submission::Exchange));

        let deliver = |place: usize, outcome: Result<Response, Failure>| {
            let place = place as u32;
            let (callback, operands) = match outcome {
                Ok(Response::Json(json)) => (Callback::Deliver, operands![place, json]),
                Ok(Response::Exchanged(answer)) => {
                    worker.iter().zip(number).zip([answer]).for_each(|((it, number), answer)| it.keep(number, answer));
                    (Callback::Deliver, operands![place, "null"])
                }
                Err(Failure::Coded { code, message, cause }) => {
                    (Callback::Refuse, operands![place, code.as_str(), &*message, cause])
                }
                Err(Failure::Thrown(thrown)) => (Callback::Refuse, operands![place, None::<ValueId>, "", thrown.value]),
                Err(Failure::OutcomeUnknown { .. }) => unreachable!("only a resume has an unknown outcome"),
            };
            let _ = host.call_back::<bool>(callback, operands);
        };
        Ok(operands![waits::run(host, &queue.0, submissions, deliver).await])
    })
}
