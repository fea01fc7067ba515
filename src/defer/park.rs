//! Park: take a slot of the session's quota, then store the blob.

use super::{DEFAULT_QUOTA, RETENTION_SECONDS, SessionId, blob, keys, log};
use crate::canonical::Text;
use crate::host::{Code, Command, Failure, Held, Host, Operand, report_limit};

/// JavaScript's largest safe integer. Redis takes a TTL that large, and refuses one not much larger.
const MAX_TTL_SECONDS: f64 = 9_007_199_254_740_991.0;

pub struct ParkRequest {
    pub blob: Text,
    /// The host's own copy of `blob`.
    pub held_blob: Held,
    /// Whether the envelope has an `actorPrincipal`.
    pub is_flat: bool,
    pub session_id: SessionId,
    pub intent_hash: Text,
    pub signal: Text,
    pub ttl_seconds: f64,
    pub quota: Option<f64>,
    pub has_incr_check: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Park {
    Parked { count: f64 },
    QuotaExceeded { observed: f64, limit: f64 },
}

/// The writes of one park, settled before the first of them.
struct Plan {
    counter: Held,
    pending: Held,
    blob: Operand,
    seconds: f64,
    limit: f64,
}

pub async fn park(host: &impl Host, request: ParkRequest) -> Result<Park, Failure> {
    let ParkRequest { blob, held_blob, is_flat, session_id, intent_hash, signal, ttl_seconds, .. } = request;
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

    let prepared = if is_flat {
        blob::prepare(&blob, is_flat)
    } else {
        host.compute(blob.len(), move || blob::prepare(&blob, is_flat)).await
    };
    let blob = prepared?.map_or(Operand::Held(held_blob), Operand::Text);
    let plan = Plan { counter, pending, blob, seconds: ttl_seconds.ceil(), limit };

    let outcome = if request.has_incr_check { with_incr_check(host, plan).await } else { with_incr(host, plan).await }?;
    match outcome {
        Park::Parked { count } => log::parked(host, &session_id, &intent_hash, &signal, count),
        Park::QuotaExceeded { observed, limit } => {
            report_limit(host, &session_id, limit, observed).await;
            log::quota_exceeded(host, &session_id, observed, limit, request.has_incr_check);
        }
    }
    Ok(outcome)
}

async fn with_incr(host: &impl Host, Plan { counter, pending, blob, seconds, limit }: Plan) -> Result<Park, Failure> {
    let count = host.send(Command::Incr { key: counter }).await?.count("incr")?;
    let renewal = host.send(Command::Expire { key: counter, seconds: RETENTION_SECONDS });
    let outcome = if count > limit {
        let _ = host.send(Command::Decr { key: counter }).await;
        Ok(Park::QuotaExceeded { observed: count, limit })
    } else {
        // A failed write keeps its slot: applications give it back themselves.
        host.send(Command::Set { key: pending, value: blob, seconds }).await.map(|_| Park::Parked { count })
    };
    let _ = renewal.await;
    Ok(outcome?)
}

async fn with_incr_check(host: &impl Host, plan: Plan) -> Result<Park, Failure> {
    let Plan { counter, pending, blob, seconds, limit } = plan;
    let reply = host.send(Command::IncrCheck { key: counter, seconds: RETENTION_SECONDS, max: limit }).await?;
    let count = reply.count("evalIncrCheck")?;
    if count == 0.0 {
        return Ok(Park::QuotaExceeded { observed: limit + 1.0, limit });
    }
    host.send(Command::Set { key: pending, value: blob, seconds }).await?;
    Ok(Park::Parked { count })
}
