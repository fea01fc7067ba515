//! Resume: read the blob, verify it, and commit: count the cycle, claim the token, release the slot.

use super::atomic::{self, Commit};
use super::blob::{self, Inspection, Intent, Seal};
use super::log::{self, Subject};
use super::plan::{Claim, CommitPlan};
use super::seal::Sealer;
use super::token::Token;
use super::{DEFAULT_CYCLE_CAP, Scripting, SessionId, keys, portable};
use crate::canonical::Text;
use crate::envelope::{SealKeys, Verification};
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
    pub scripting: Scripting,
    pub seal_keys: Option<SealKeys>,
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

pub async fn resume(host: &impl Host, mut request: ResumeRequest) -> Result<Resume, Failure> {
    let seal_keys = request.seal_keys.take();
    let ResumeRequest { session_id, signal, verify_hash, counters, scripting, .. } = &request;
    let cap = request.cycle_cap.unwrap_or(DEFAULT_CYCLE_CAP);
    if cap.is_nan() {
        return Err(Code::OutOfRange.for_number("maxResumeCycles", "a number", cap));
    }
    if seal_keys.is_some() && *verify_hash == VerifyHash::Off {
        return Err(Code::InvalidArgValue.with("sealKeys cannot be used with verifyHash \"off\", which checks nothing"));
    }
    let is_atomic = scripting.is_chosen()?;
    let session = session_id.text();
    let pending = host.key(keys::pending(&session))?;
    let sealer = Sealer::new(host, seal_keys, pending)?;

    let mut has_missed = false;
    loop {
        let Found { intent, blob, parked } = match read(host, &request, pending, sealer.clone()).await? {
            Ok(found) => found,
            Err(refusal) => return Ok(Resume::Refused { refusal, parked: None }),
        };
        let refused = |refusal| Ok(Resume::Refused { refusal, parked: Some(parked) });
        let subject = Subject { session_id, intent_hash: intent.hash.as_ref(), signal };
        if let Some(refusal) = distrust(host, &intent, subject, *verify_hash, &session, pending)? {
            return refused(refusal);
        }
        let Some(hash) = &intent.hash_in_keys else {
            log::malformed(host, session_id, "envelope.intentHash must be a string");
            return Ok(Resume::Refused { refusal: Refusal::Malformed, parked: None });
        };

        let cycle = (cap > 0.0 && counters.incr).then(|| host.key(keys::cycle(hash))).transpose()?;
        let token = Token::new(host, host.key(keys::token(hash, signal))?, subject)?;
        // Giving the slot back is best effort, down to its key.
        let counter = counters.decr.then(|| host.key(keys::counter(&session)).ok()).flatten();
        let plan = CommitPlan { pending, blob, token, cycle, cap, counter };

        let commit =
            if is_atomic { atomic::commit(host, &plan, parked, *scripting).await? } else { Commit::Unavailable };
        let claim = match commit {
            Commit::Decided(claim) => claim,
            Commit::Missed if !has_missed => {
                has_missed = true;
                continue;
            }
            // A client that decodes the text lossily would miss for ever. But the cause may be yet another park, which
            // must not be deleted.
            Commit::Missed => {
                let (stored, read) = (host.send(Command::Get { key: pending }).await?, host.text(blob)?);
                let is_in_place = matches!(stored, Reply::Text(stored, _) if stored == read);
                portable::commit(host, &plan, *counters, is_in_place).await?
            }
            Commit::Unavailable => portable::commit(host, &plan, *counters, true).await?,
        };
        return match claim {
            Claim::Won => Ok(Resume::Resumed { parked }),
            Claim::Capped { cycles } => {
                log::capped(host, subject, cycles, cap);
                refused(Refusal::CycleCapExceeded)
            }
            Claim::Duplicate => {
                log::duplicate(host, subject);
                refused(Refusal::Duplicate)
            }
        };
    }
}

struct Found {
    intent: Intent,
    blob: Held,
    parked: Held,
}

/// The intent that waits for the request's signal, or why there is none.
async fn read(
    host: &impl Host,
    request: &ResumeRequest,
    pending: Held,
    sealer: Option<Sealer>,
) -> Result<Result<Found, Refusal>, Failure> {
    let malformed = |reason: &str| {
        log::malformed(host, &request.session_id, reason);
        Ok(Err(Refusal::Malformed))
    };
    let (text, blob) = match host.send(Command::Get { key: pending }).await? {
        Reply::Text(text, blob) => (text, blob),
        Reply::Nil => return Ok(Err(Refusal::NoParkedEnvelope)),
        Reply::Number(_) => return Ok(Err(Refusal::SignalMismatch)),
        _ => return malformed("redis.get must resolve to a string or null"),
    };
    let (signal, verify) = (request.signal.clone(), request.verify_hash != VerifyHash::Off);
    let inspection = host.compute(text.len(), move || blob::inspect(&text, &signal, verify, sealer.as_ref()));
    // The caller's value is made before any write, so that nothing can fail between the claim and the return.
    let parsed = host.parse(blob);
    match inspection.await {
        Inspection::Malformed(reason) => malformed(&reason),
        Inspection::OtherSignal => Ok(Err(Refusal::SignalMismatch)),
        Inspection::Awaiting(intent) => Ok(Ok(Found { intent, blob, parked: parsed? })),
    }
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
    let (derived, is_sound) = match &intent.verification {
        None => return Ok(None),
        Some(Verification::MissingFields) => (None, true),
        Some(Verification::Tampered { derived }) => (Some(derived), false),
        Some(Verification::Verified { derived }) => match &intent.session_in_keys {
            Some(owner) if owner == session => (Some(derived), true),
            // `rk` may give two spellings of a session one key.
            Some(owner) => (Some(derived), host.text(host.key(keys::pending(owner))?)? == host.text(pending)?),
            None => (Some(derived), false),
        },
    };
    if !is_sound || intent.seal == Seal::Wrong {
        log::tampered(host, subject, derived);
        return Ok(Some(Refusal::Tampered));
    }
    if derived.is_none() || intent.seal == Seal::Absent {
        let refused = policy == VerifyHash::Strict;
        log::unverifiable(host, subject, refused);
        return Ok(refused.then_some(Refusal::Unverifiable));
    }
    Ok(None)
}
