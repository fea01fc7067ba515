//! A queue and its operations. Each call resolves with JSON text.

use napi::Either;
use napi_derive::napi;

use super::bridge::Bridge;
use super::call::Call;
use super::node_host::NodeHost;
use super::opaque::Opaque;
use super::value::{Fault, KeyBytes, operands, or_fault, seal_keys};
use crate::canonical::Text;
use crate::host::{Failure, to_json};
use crate::waits::{self, Filter, Listen, Queue, QueueOptions, WorkOptions, WorkSettings};

fn call(
    bridge: Opaque<Bridge>,
    operation: impl AsyncFnOnce(&NodeHost) -> Result<Text, Failure> + 'static,
) -> Opaque<Call> {
    Call::new(NodeHost::new(bridge.0, true), async move |host| Ok(operands![operation(host).await?]))
}

#[napi]
pub const DEFAULT_QUEUE_NAME: &str = waits::DEFAULT_NAME;
/// A longer string is over every limit of waits.
#[napi]
pub const LONGEST_TEXT: u32 = waits::MAX_JSON_BYTES as u32;

#[napi(catch_unwind)]
pub fn queue_keys(name: Text) -> Either<Vec<String>, Fault> {
    or_fault(Queue::raw_keys(&name))
}

#[napi(catch_unwind)]
pub fn create_queue(
    name: Text,
    keys: Vec<Text>,
    quota: Option<f64>,
    max_cycles: Option<f64>,
    retention_ms: Option<f64>,
    secrets: Option<Vec<KeyBytes>>,
) -> Either<Opaque<Queue>, Fault> {
    let options = seal_keys(secrets).map(|seal_keys| QueueOptions { name, quota, max_cycles, retention_ms, seal_keys });
    or_fault(options.and_then(|options| Queue::new(options, keys)).map(Opaque::new))
}

/// Lets `defer` refuse its arguments where the handler calls it.
#[napi(catch_unwind)]
pub fn check_listen(signal: Text, correlation_id: Text, timeout_ms: f64) -> Either<bool, Fault> {
    or_fault(Listen::new(&signal, &correlation_id, timeout_ms).map(|_| true))
}

#[napi(catch_unwind)]
pub fn park_wait(
    bridge: Opaque<Bridge>,
    queue: Opaque<Queue>,
    envelope: Text,
    meta: Option<Text>,
    signal: Text,
    correlation_id: Text,
    timeout_ms: f64,
) -> Opaque<Call> {
    call(bridge, async move |host| {
        let listen = Listen::new(&signal, &correlation_id, timeout_ms)?;
        Ok(to_json(&waits::park(host, &queue.0, envelope, meta, listen).await?))
    })
}

#[napi(catch_unwind)]
pub fn signal_waits(
    bridge: Opaque<Bridge>,
    queue: Opaque<Queue>,
    signal: Text,
    correlation_id: Text,
    data: Option<Text>,
    retain_ms: Option<f64>,
) -> Opaque<Call> {
    call(bridge, async move |host| {
        Ok(to_json(&waits::signal(host, &queue.0, [signal, correlation_id], data, retain_ms).await?))
    })
}

#[napi(catch_unwind)]
pub fn cancel_wait(bridge: Opaque<Bridge>, queue: Opaque<Queue>, id: Text) -> Opaque<Call> {
    call(bridge, async move |host| Ok(to_json(&waits::cancel(host, &queue.0, id).await?)))
}

#[napi(catch_unwind)]
pub fn retry_wait(bridge: Opaque<Bridge>, queue: Opaque<Queue>, id: Text) -> Opaque<Call> {
    call(bridge, async move |host| Ok(to_json(&waits::retry(host, &queue.0, id).await?)))
}

#[napi(catch_unwind)]
pub fn get_wait(bridge: Opaque<Bridge>, queue: Opaque<Queue>, id: Text) -> Opaque<Call> {
    call(bridge, async move |host| waits::get(host, &queue.0, id).await)
}

/// Resolves with `[waits, cursor]`.
#[napi(catch_unwind)]
pub fn list_waits(
    bridge: Opaque<Bridge>,
    queue: Opaque<Queue>,
    session_id: Option<Text>,
    status: Option<Text>,
    signal: Option<Text>,
    correlation_id: Option<Text>,
    cursor: Text,
) -> Opaque<Call> {
    call(bridge, async move |host| {
        let filter = Filter::new(session_id, status, [signal, correlation_id])?;
        let (page, next) = waits::list(host, &queue.0, filter, cursor).await?;
        Ok(Text::concat(&[b"[", page.as_bytes(), b",", next.quoted().as_bytes(), b"]"]))
    })
}

#[napi(catch_unwind)]
pub fn count_waits(bridge: Opaque<Bridge>, queue: Opaque<Queue>) -> Opaque<Call> {
    call(bridge, async move |host| waits::stats(host, &queue.0).await)
}

#[napi(catch_unwind)]
pub fn find_waits(bridge: Opaque<Bridge>, queue: Opaque<Queue>, start: Text) -> Opaque<Call> {
    call(bridge, async move |host| Ok(to_json(&waits::find(host, &queue.0, start).await?)))
}

#[napi(catch_unwind)]
pub fn survey_queue(bridge: Opaque<Bridge>, queue: Opaque<Queue>) -> Opaque<Call> {
    call(bridge, async move |host| Ok(to_json(&waits::survey(host, &queue.0).await?)))
}

#[napi(catch_unwind)]
pub fn work_settings(
    concurrency: Option<f64>,
    lease_ms: Option<f64>,
    max_attempts: Option<f64>,
    backoff_ms: Option<f64>,
    poll_ms: Option<f64>,
    handler_timeout_ms: Option<f64>,
) -> Either<Opaque<WorkSettings>, Fault> {
    let options = WorkOptions { concurrency, lease_ms, max_attempts, backoff_ms, poll_ms, handler_timeout_ms };
    or_fault(WorkSettings::new(options).map(Opaque::new))
}

/// Resolves with the number of handler runs.
#[napi(catch_unwind)]
pub fn work(
    bridge: Opaque<Bridge>,
    queue: Opaque<Queue>,
    settings: Opaque<WorkSettings>,
    is_drain: bool,
) -> Opaque<Call> {
    call(bridge, async move |host| Ok(Text::of_number(waits::work(host, &queue.0, *settings.0, is_drain).await?)))
}
