//! Resume: read the blob, verify it, count the cycle, claim the token, release the slot.

use super::blob::{self, Inspection, Intent};
use super::log::{self, Subject};
use super::token::Token;
use super::{DEFAULT_CYCLE_CAP, RETENTION_SECONDS, SessionId, keys};
use crate::canonical::Text;
use crate::envelope::Verification;
use crate::host::{Code, Command, Failure, Held, Host, Reply};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VerifyHash {
    #[default]
    Strict,
    Warn,
    Off,
}

impl VerifyHash {
    pub fn named(name: &Text) -> Result<Self, Failure> {
        match name.as_bytes() {
            b"strict" => Ok(Self::Strict),
            b"warn" => Ok(Self::Warn),
            b"off" => Ok(Self::Off),
            _ => Err(Code::InvalidArgValue
                .with(format!("verifyHash must be \"strict\", \"warn\" or \"off\", got {}", name.quoted().to_utf8()))),
        }
    }
}

/// Which of its optional methods the adapter has.
#[derive(Clone, Copy, Debug)]
pub struct Counters {
    pub incr: bool,
    pub decr: bool,
    pub expire: bool,
}

pub struct ResumeRequest {
    pub session_id: SessionId,
    pub signal: Text,
    pub cycle_cap: Option<f64>,
    pub verify_hash: VerifyHash,
    pub counters: Counters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NoParkedEnvelope,
    Malformed,
    SignalMismatch,
    Tampered,
    Unverifiable,
    CycleCapExceeded,
    Duplicate,
}

impl Refusal {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoParkedEnvelope => "no_parked_envelope",
            Self::Malformed => "malformed_envelope",
            Self::SignalMismatch => "signal_mismatch",
            Self::Tampered => "park_blob_tampered",
            Self::Unverifiable => "park_blob_unverifiable",
            Self::CycleCapExceeded => "cycle_cap_exceeded",
            Self::Duplicate => "duplicate_resume_suppressed",
        }
    }
}

/// `parked` is the host's value of the blob. A refusal has one once an intent was found in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    Resumed { parked: Held },
    Refused { refusal: Refusal, parked: Option<Held> },
}

pub async fn resume(host: &impl Host, request: ResumeRequest) -> Result<Resume, Failure> {
    let ResumeRequest { session_id, signal, verify_hash, counters, .. } = &request;
    let cap = request.cycle_cap.unwrap_or(DEFAULT_CYCLE_CAP);
    if cap.is_nan() {
        return Err(Code::OutOfRange.for_number("maxResumeCycles", "a number", cap));
    }
    let session = session_id.text();
    let pending = host.key(keys::pending(&session))?;
    let refused = |refusal| Ok(Resume::Refused { refusal, parked: None });
    let malformed = |reason: &str| {
        log::malformed(host, session_id, reason);
        refused(Refusal::Malformed)
    };

    let (text, held) = match host.send(Command::Get { key: pending }).await? {
        Reply::Text(text, held) => (text, held),
        Reply::Nil => return refused(Refusal::NoParkedEnvelope),
        Reply::Number(_) => return refused(Refusal::SignalMismatch),
        Reply::Other => return malformed("redis.get must resolve to a string or null"),
    };
    let (awaited, verify) = (signal.clone(), *verify_hash != VerifyHash::Off);
    let inspection = host.compute(text.len(), move || blob::inspect(&text, &awaited, verify));
    // The caller's value is made before any write, so that nothing can fail between the claim and the return.
    let parsed = host.parse(held);
    let (intent, parked) = match inspection.await {
        Inspection::Malformed(reason) => return malformed(&reason),
        Inspection::OtherSignal => return refused(Refusal::SignalMismatch),
        Inspection::Awaiting(intent) => (intent, parsed?),
    };

    let subject = Subject { session_id, intent_hash: intent.hash.as_ref(), signal };
    if let Some(refusal) = distrust(host, &intent, subject, *verify_hash, &session, pending)? {
        return Ok(Resume::Refused { refusal, parked: Some(parked) });
    }
    let Some(hash) = &intent.hash_in_keys else { return malformed("envelope.intentHash must be a string") };

    let cycle = (cap > 0.0 && counters.incr).then(|| host.key(keys::cycle(hash))).transpose()?;
    let token = Token::new(host, host.key(keys::token(hash, signal))?, subject)?;
    let refusal = match claim(host, &token, cycle, cap, *counters).await? {
        Claim::Won => {
            release(host, pending, &session, *counters).await;
            return Ok(Resume::Resumed { parked });
        }
        Claim::Capped { cycles } => {
            log::capped(host, subject, cycles, cap);
            Refusal::CycleCapExceeded
        }
        Claim::Duplicate => {
            log::duplicate(host, subject);
            Refusal::Duplicate
        }
    };
    Ok(Resume::Refused { refusal, parked: Some(parked) })
}

/// The reason not to trust the blob, if the policy sees one.
fn distrust(
    host: &impl Host,
    intent: &Intent,
    subject: Subject,
    policy: VerifyHash,
    session: &Text,
    pending: Held,
) -> Result<Option<Refusal>, Failure> {
    let derived = match intent.verification {
        None => return Ok(None),
        Some(Verification::MissingFields) => {
            let refused = policy == VerifyHash::Strict;
            log::unverifiable(host, subject, refused);
            return Ok(refused.then_some(Refusal::Unverifiable));
        }
        Some(Verification::Tampered { derived }) => derived,
        Some(Verification::Verified { derived }) => match &intent.session_in_keys {
            Some(owner) if owner == session => return Ok(None),
            // `rk` may give two spellings of a session one key.
            Some(owner) if host.key_text(host.key(keys::pending(owner))?)? == host.key_text(pending)? => {
                return Ok(None);
            }
            _ => derived,
        },
    };
    log::tampered(host, subject, &derived);
    Ok(Some(Refusal::Tampered))
}

enum Claim {
    Won,
    Capped { cycles: f64 },
    Duplicate,
}

async fn claim(
    host: &impl Host,
    token: &Token,
    cycle: Option<Held>,
    cap: f64,
    counters: Counters,
) -> Result<Claim, Failure> {
    let verdict = |won| if won { Claim::Won } else { Claim::Duplicate };
    let Some(cycle) = cycle else { return Ok(verdict(token.claim(host).await?)) };

    let cycles = host.send(Command::Incr { key: cycle }).await?.count("incr")?;
    let renewal = counters.expire.then(|| host.send(Command::Expire { key: cycle, seconds: RETENTION_SECONDS }));
    let claim = if cycles > cap { Ok(Claim::Capped { cycles }) } else { token.claim(host).await.map(verdict) };
    if let Some(renewal) = renewal {
        let _ = renewal.await;
    }
    if claim.is_err() && counters.decr {
        let _ = host.send(Command::Decr { key: cycle }).await;
    }
    Ok(claim?)
}

/// The token is claimed, so the caller must get the intent whatever fails here.
async fn release(host: &impl Host, pending: Held, session: &Text, counters: Counters) {
    let removal = host.send(Command::Del { key: pending });
    if let Some(Ok(counter)) = counters.decr.then(|| host.key(keys::counter(session))) {
        let _ = host.send(Command::Decr { key: counter }).await;
    }
    let _ = removal.await;
}
