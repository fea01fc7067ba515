//! Park: take a slot of the session's quota, then store the blob.

use super::plan::ParkPlan;
use super::reader::Reader;
use super::seal::Sealer;
use super::{DEFAULT_QUOTA, ParkAdapter, Scripting, SessionId, atomic, blob, keys, log, portable};
use crate::canonical::Text;
use crate::envelope::SealKeys;
use crate::host::{Code, Failure, Host, Operand, ValueId, report_limit};

/// JavaScript's largest safe integer. Redis takes a TTL that large, and refuses one not much larger.
const MAX_TTL_SECONDS: f64 = 9_007_199_254_740_991.0;

pub struct ParkRequest {
    pub blob: ValueId,
    /// In UTF-16 code units.
    pub blob_length: usize,
    /// Whether the envelope has an `actorPrincipal`.
    pub is_flat: bool,
    pub session_id: SessionId,
    pub intent_hash: Text,
    /// Given if a transform has changed the hash.
    pub stored_hash: Option<Text>,
    pub signal: Text,
    pub ttl_seconds: f64,
    pub quota: Option<f64>,
    pub replaces: bool,
    /// In milliseconds.
    pub now: f64,
    pub adapter: ParkAdapter,
    pub scripting: Scripting,
    pub seal_keys: Option<SealKeys>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Park {
    Parked { count: f64 },
    QuotaExceeded { observed: f64, limit: f64 },
}

pub async fn park(host: &impl Host, request: ParkRequest) -> Result<Park, Failure> {
    let ParkRequest {
        blob,
        blob_length,
        is_flat,
        session_id,
        intent_hash,
        signal,
        ttl_seconds,
        replaces,
        now,
        adapter,
        ..
    } = request;
    // A blob far over the limit is refused without being copied.
    blob::check_size(blob_length)?;
    if !(ttl_seconds > 0.0 && ttl_seconds <= MAX_TTL_SECONDS) {
        return Err(Code::OutOfRange.for_number("ttlSeconds", "above 0 and below 2 ** 53", ttl_seconds));
    }
    let limit = request.quota.unwrap_or(DEFAULT_QUOTA);
    if limit.is_nan() {
        return Err(Code::OutOfRange.for_number("quotaPerSession", "a number", limit));
    }
    let session = session_id.text();
    let counter = host.key(keys::counter(&session))?;
    let pending = host.key(keys::pending(&session))?;
    let list = host.key(keys::displaced(&session))?;

    let scripting =
        Scripting { is_advisable: request.scripting.is_advisable && !adapter.incr_check, ..request.scripting };
    let reader = Reader::new(scripting)?;
    let sealer = Sealer::new(host, request.seal_keys, pending)?;

    let is_final = is_flat && sealer.is_none();
    let rewritten = if is_final && blob_length <= blob::SURELY_WITHIN_LIMITS {
        None
    } else {
        let text = host.text(blob)?;
        // A blob that needs no rewriting is only measured, which is too quick to be worth moving off the event loop.
        let hashed_bytes = if is_final { 0 } else { text.len() };
        host.compute(hashed_bytes, move || blob::prepare(&text, is_flat, sealer.as_ref())).await?
    };
    let blob = rewritten.map_or(Operand::ValueId(blob), Operand::Text);
    let stored_hash = request.stored_hash.unwrap_or_else(|| intent_hash.clone());
    let plan = ParkPlan {
        counter,
        pending,
        list,
        session,
        intent_hash: stored_hash,
        signal,
        replaces,
        now,
        blob,
        seconds: ttl_seconds.ceil(),
        limit,
    };

    let scripted = atomic::park(host, &reader, &plan).await?;
    let outcome = match scripted {
        Some(outcome) => outcome,
        None => Box::pin(portable::park(host, &reader, &plan, adapter)).await?,
    };
    match outcome {
        Park::Parked { count } => log::parked(host, &session_id, &intent_hash, &plan.signal, count),
        Park::QuotaExceeded { observed, limit } => {
            report_limit(host, &session_id, limit, observed).await;
            log::quota_exceeded(host, &session_id, observed, limit, adapter.incr_check && scripted.is_none());
        }
    }
    Ok(outcome)
}
