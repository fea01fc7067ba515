//! Resume: read the blob, verify it, and commit: count the cycle, claim the token, release the slot.

use super::atomic::{self, Commit};
use super::blob::{self, Inspection, Intent, Seal};
use super::log::{self, Subject};
use super::plan::{Claim, CommitPlan};
use super::reader::{Reader, Stored};
use super::seal::Sealer;
use super::token::Token;
use super::{DEFAULT_CYCLE_CAP, Scripting, SessionId, kept, keys, portable};
use crate::canonical::Text;
use crate::envelope::{SealKeys, Verification};
use crate::host::{Code, Command, Failure, Host, Reply, ValueId};

/// A resume reads again when a park replaces the blob before its commit. It gives up after this many reads.
const MAX_READS: usize = 16;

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
    pub intent_hash: Option<Text>,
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
    Resumed { parked: ValueId },
    Refused { refusal: Refusal, parked: Option<ValueId> },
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
    let reader = Reader::new(*scripting)?;
    let session = session_id.text();
    let pending = host.key(keys::pending(&session))?;
    let sealer = Sealer::new(host, seal_keys, pending)?;

    // Most resumes are for the newest intent. A refusal never rests on this read, which misses the kept intents, and
    // which a client may answer from its cache or from a replica.
    let mut first = Some(Stored { key: pending, reply: host.send(Command::Get { key: pending }).await?, digest: None });
    // The intent that this call read, if another call resumed it first.
    let mut superseded: Option<(Intent, ValueId)> = None;
    for _ in 0..MAX_READS {
        let is_final = first.is_none();
        let Stored { key: source, reply, digest } = match first.take() {
            Some(stored) => stored,
            None => {
                Box::pin(kept::find(host, &reader, pending, &session, signal, request.intent_hash.as_ref())).await?
            }
        };
        let Found { intent, hash, blob, parked } =
            match judge(host, &request, pending, sealer.clone(), reply, is_final).await? {
                Ok(found) => found,
                Err(_) if !is_final => continue,
                Err((refusal, parked)) => {
                    return Ok(match (refusal, superseded) {
                        (Refusal::NoParkedEnvelope | Refusal::SignalMismatch, Some((intent, parked))) => {
                            log::duplicate(host, Subject { session_id, intent_hash: intent.hash.as_ref(), signal });
                            Resume::Refused { refusal: Refusal::Duplicate, parked: Some(parked) }
                        }
                        _ => Resume::Refused { refusal, parked },
                    });
                }
            };
        let refused = |refusal| Ok(Resume::Refused { refusal, parked: Some(parked) });
        let subject = Subject { session_id, intent_hash: intent.hash.as_ref(), signal };

        let cycle = (cap > 0.0 && counters.incr).then(|| host.key(keys::cycle(&hash))).transpose()?;
        let name = keys::resume_hash(&hash, signal);
        let token = Token::new(host, host.key(keys::token_named(name.as_str()))?, subject)?;
        // Giving the slot back is best effort, so the resume goes on even if `rk` throws for the counter's key.
        let counter = counters.decr.then(|| host.key(keys::counter(&session)).ok()).flatten();
        let plan = CommitPlan {
            source,
            kept_key: keys::kept(name.as_str(), &session),
            blob,
            digest,
            token,
            cycle,
            cap,
            counter,
        };

        let commit = if reader.is_atomic.get() {
            atomic::commit(host, &plan, parked, *scripting).await?
        } else {
            Commit::Unavailable
        };
        let claim = match commit {
            Commit::Decided(claim) => claim,
            Commit::Unavailable => Box::pin(portable::commit(host, &plan, *counters)).await?,
            Commit::Missed | Commit::Superseded => {
                superseded = matches!(commit, Commit::Superseded).then_some((intent, parked)).or(superseded);
                continue;
            }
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
    Err(Code::LimitExceeded.with("The session kept parking anew during this resume, which changed nothing: try again"))
}

struct Found {
    intent: Intent,
    /// The intent's hash as it is written in keys.
    hash: Text,
    blob: ValueId,
    parked: ValueId,
}

/// The trusted intent that waits for the request's signal. Otherwise the refusal, and the intent if there is one.
async fn judge(
    host: &impl Host,
    request: &ResumeRequest,
    pending: ValueId,
    sealer: Option<Sealer>,
    reply: Reply,
    logs_refusal: bool,
) -> Result<Result<Found, (Refusal, Option<ValueId>)>, Failure> {
    let ResumeRequest { session_id, signal, verify_hash, .. } = request;
    let malformed = |reason: &str| {
        if logs_refusal {
            log::malformed(host, session_id, reason);
        }
        Ok(Err((Refusal::Malformed, None)))
    };
    let (text, blob) = match reply {
        Reply::Text(text, blob) => (text, blob),
        Reply::Nil => return Ok(Err((Refusal::NoParkedEnvelope, None))),
        Reply::Number(_) => return Ok(Err((Refusal::SignalMismatch, None))),
        _ => return malformed("redis.get must resolve to a string or null"),
    };
    let (awaited, verify) = (signal.clone(), *verify_hash != VerifyHash::Off);
    let inspection = host.compute(text.len(), move || blob::inspect(&text, &awaited, verify, sealer.as_ref()));
    // The caller's value is made before any write, so that nothing can fail between the claim and the return.
    let parsed = host.parse(blob);
    let (inspection, wanted) = (inspection.await, &request.intent_hash);
    if wanted.is_some() && !matches!(&inspection, Inspection::Awaiting(intent) if intent.hash_in_keys == *wanted) {
        return Ok(Err((Refusal::NoParkedEnvelope, None)));
    }
    let (mut intent, parked) = match inspection {
        Inspection::Malformed(reason) => return malformed(&reason),
        Inspection::OtherSignal => return Ok(Err((Refusal::SignalMismatch, None))),
        Inspection::Awaiting(intent) => (intent, parsed?),
    };
    let subject = Subject { session_id, intent_hash: intent.hash.as_ref(), signal };
    if let Some(refusal) = distrust(host, &intent, subject, *verify_hash, pending, logs_refusal)? {
        return Ok(Err((refusal, Some(parked))));
    }
    match intent.hash_in_keys.take() {
        Some(hash) => Ok(Ok(Found { intent, hash, blob, parked })),
        None => malformed("envelope.intentHash must be a string"),
    }
}

/// The reason not to trust the blob, if the policy sees one.
fn distrust(
    host: &impl Host,
    intent: &Intent,
    subject: Subject,
    policy: VerifyHash,
    pending: ValueId,
    logs_refusal: bool,
) -> Result<Option<Refusal>, Failure> {
    let (derived, is_sound) = match &intent.verification {
        None => return Ok(None),
        Some(Verification::MissingFields) => (None, true),
        Some(Verification::Tampered { derived }) => (Some(derived), false),
        Some(Verification::Verified { derived }) => match &intent.session_in_keys {
            Some(owner) if *owner == subject.session_id.text() => (Some(derived), true),
            // `rk` may give two spellings of a session one key.
            Some(owner) => (Some(derived), host.text(host.key(keys::pending(owner))?)? == host.text(pending)?),
            None => (Some(derived), false),
        },
    };
    if !is_sound || intent.seal == Seal::Wrong {
        if logs_refusal {
            log::tampered(host, subject, derived);
        }
        return Ok(Some(Refusal::Tampered));
    }
    if derived.is_none() || intent.seal == Seal::Absent {
        let refused = policy == VerifyHash::Strict;
        if logs_refusal || !refused {
            log::unverifiable(host, subject, refused);
        }
        return Ok(refused.then_some(Refusal::Unverifiable));
    }
    Ok(None)
}
