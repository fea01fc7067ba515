//! Park, resume, and their keys and constants.
#![expect(clippy::too_many_arguments, reason = "reading an object through napi costs more than the call itself")]

use napi_derive::napi;

use super::bridge::Bridge;
use super::node_host::INPUT;
use super::opaque::Opaque;
use super::value::{KeyBytes, operands, seal_keys};
use crate::canonical::Text;
use crate::defer::{
    self, Counters, Park, ParkAdapter, ParkRequest, Resume, ResumeRequest, Scripting, SessionId, VerifyHash, keys,
};

#[napi]
pub const DEFAULT_QUOTA: f64 = defer::DEFAULT_QUOTA;
#[napi]
pub const DEFAULT_CYCLE_CAP: f64 = defer::DEFAULT_CYCLE_CAP;
#[napi]
pub const RETENTION_SECONDS: f64 = defer::RETENTION_SECONDS;

/// Whether a client can run scripts.
#[napi]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scripts {
    Absent,
    /// It can, but scripts would bypass its own `get` or `set`, or have already failed on it.
    Inadvisable,
    Advisable,
}

impl Scripts {
    fn with(self, wanted: Option<bool>) -> Scripting {
        Scripting { wanted, is_offered: self != Self::Absent, is_advisable: self == Self::Advisable }
    }
}

#[napi(catch_unwind)]
pub fn pending_key(session_id: SessionId) -> Text {
    keys::pending(&session_id.text())
}

#[napi(catch_unwind)]
pub fn counter_key(session_id: SessionId) -> Text {
    keys::counter(&session_id.text())
}

#[napi(catch_unwind)]
pub fn resume_hash(intent_hash: Text, signal: Text) -> Text {
    keys::resume_hash(&intent_hash, &signal).as_str().into()
}

/// Resolves with `(count)`, or with `(observed, limit)` when the quota refuses. The blob is the call's input.
#[napi(catch_unwind)]
pub fn park(
    bridge: Opaque<Bridge>,
    call_id: u32,
    has_logger: bool,
    blob_length: u32,
    is_flat: bool,
    session_id: SessionId,
    intent_hash: Text,
    stored_hash: Option<Text>,
    signal: Text,
    ttl_seconds: f64,
    quota: Option<f64>,
    replaces: bool,
    now: f64,
    get: bool,
    incr_check: bool,
    atomic: Option<bool>,
    scripts: Scripts,
    keys: Option<Vec<KeyBytes>>,
) {
    bridge.0.add(call_id, has_logger, async move |host| {
        let request = ParkRequest {
            blob: INPUT,
            blob_length: blob_length as usize,
            is_flat,
            session_id,
            intent_hash,
            stored_hash,
            signal,
            ttl_seconds,
            quota,
            replaces,
            now,
            adapter: ParkAdapter { get, incr_check },
            scripting: scripts.with(atomic),
            seal_keys: seal_keys(keys)?,
        };
        Ok(match defer::park(host, request).await? {
            Park::Parked { count } => operands![count],
            Park::QuotaExceeded { observed, limit } => operands![observed, limit],
        })
    })
}

/// Resolves with `(parked, reason)`: the value id of the parsed blob if there is one, and the refusal if there is one.
#[napi(catch_unwind)]
pub fn resume(
    bridge: Opaque<Bridge>,
    call_id: u32,
    has_logger: bool,
    session_id: SessionId,
    signal: Text,
    intent_hash: Option<Text>,
    cycle_cap: Option<f64>,
    verify_hash: Option<Text>,
    incr: bool,
    decr: bool,
    expire: bool,
    atomic: Option<bool>,
    scripts: Scripts,
    keys: Option<Vec<KeyBytes>>,
) {
    bridge.0.add(call_id, has_logger, async move |host| {
        let verify_hash = verify_hash.as_ref().map(VerifyHash::named).transpose()?.unwrap_or_default();
        let (counters, scripting, seal_keys) =
            (Counters { incr, decr, expire }, scripts.with(atomic), seal_keys(keys)?);
        let request =
            ResumeRequest { session_id, signal, intent_hash, cycle_cap, verify_hash, counters, scripting, seal_keys };
        Ok(match defer::resume(host, request).await? {
            Resume::Resumed { parked } => operands![parked],
            Resume::Refused { refusal, parked } => operands![parked, refusal.as_str()],
        })
    })
}
