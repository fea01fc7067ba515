//! The atomic path: park is one script, and so is the commit of a resume.

use super::plan::{Claim, CommitPlan, ParkPlan};
use super::{Park, RETENTION_SECONDS};
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Operand, Reply, Script, ScriptError, Thrown, ValueId};

static PARK: Script = Script::new(concat!(include_str!("count.lua"), include_str!("park.lua")));
static COMMIT: Script = Script::new(concat!(include_str!("count.lua"), include_str!("commit.lua")));
static READ: Script = Script::new(include_str!("read.lua"));

/// The error of `count.lua`.
const NOT_A_COUNT: &str = "ERR value is not an integer";

pub static SCRIPTS: [&Script; 3] = [&PARK, &COMMIT, &READ];

/// What the caller asked for, and what is known of its client.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scripting {
    /// The `atomic` option.
    pub wanted: Option<bool>,
    /// The client has `evalSha` and `eval`.
    pub is_offered: bool,
    /// Scripts would not bypass a method of the adapter's own, and have not failed on this client.
    pub is_advisable: bool,
}

impl Scripting {
    pub(super) fn is_chosen(self) -> Result<bool, Failure> {
        match self.wanted {
            Some(true) if !self.is_offered => {
                Err(Code::AtomicUnavailable.with("atomic is true, but redis has no evalSha and eval methods"))
            }
            Some(wanted) => Ok(wanted),
            None => Ok(self.is_offered && self.is_advisable),
        }
    }

    /// Scripts turned out not to work: Redis refused one, or else the reply was not the script's. `Ok` means that the
    /// portable path may take over.
    fn give_up(self, host: &impl Host, refusal: Option<(Thrown, String)>) -> Result<(), Failure> {
        if self.wanted == Some(true) {
            let (cause, why) = match refusal {
                Some((cause, cure)) => (Some(cause), format!("Redis refused the script: {cure}")),
                None => (None, "redis.evalSha did not resolve to the script's reply".into()),
            };
            return Err(Code::AtomicUnavailable.caused_by(cause, format!("atomic is true, but {why}")));
        }
        host.forgo_scripts();
        Ok(())
    }
}

/// A script's reply: a word, and perhaps a count.
fn words(reply: &Reply) -> Option<(&str, Option<f64>)> {
    let Reply::Text(text, _) = reply else { return None };
    let text = text.as_str()?;
    Some(text.split_once(' ').map_or((text, None), |(word, count)| (word, count.parse().ok())))
}

/// A bound as Lua reads it, which has no word for infinity.
fn bound(number: f64) -> Operand {
    number.clamp(f64::MIN, f64::MAX).into()
}

/// `None` hands over to the portable path. An unanswered park is not sent again, which could take a second slot.
pub(super) async fn park(host: &impl Host, plan: &ParkPlan, scripting: Scripting) -> Result<Option<Park>, Failure> {
    let arguments = [plan.blob.clone(), plan.seconds.into(), bound(plan.limit), RETENTION_SECONDS.into()];
    let refusal = match PARK.run(host, &[plan.counter, plan.pending].map(Operand::ValueId), &arguments).await {
        Ok(reply) => match words(&reply) {
            Some(("parked", Some(count))) => return Ok(Some(Park::Parked { count })),
            Some(("refused", Some(observed))) => return Ok(Some(Park::QuotaExceeded { observed, limit: plan.limit })),
            _ => None,
        },
        Err(ScriptError::Unavailable { cause, cure }) => Some((cause, cure)),
        Err(error) => return Err(error.thrown().into()),
    };
    scripting.give_up(host, refusal).map(|()| None)
}

/// What the master holds under a key.
pub(super) enum Current {
    Absent,
    Stored { text: Text, digest: Option<Text> },
}

/// `None` if the reply is not the script's.
async fn read_current(host: &impl Host, key: ValueId, with_digest: bool) -> Result<Option<Current>, ScriptError> {
    let wanted = if with_digest { "digest" } else { "text" };
    let Reply::List(texts) = READ.run(host, &[Operand::ValueId(key)], &[wanted.into()]).await? else { return Ok(None) };
    let mut texts = texts.into_iter();
    Ok(match (texts.next().as_ref().map(Text::as_bytes), texts.next()) {
        (Some(b"absent"), None) => Some(Current::Absent),
        (Some(b"stored"), Some(text)) => Some(Current::Stored { text, digest: texts.next() }),
        _ => None,
    })
}

/// Reads past any cache or replica. `None` hands over to the portable path.
pub(super) async fn read(
    host: &impl Host,
    key: ValueId,
    with_digest: bool,
    scripting: Scripting,
) -> Result<Option<Current>, Failure> {
    let refusal = match read_current(host, key, with_digest).await {
        Ok(Some(current)) => return Ok(Some(current)),
        Ok(None) => None,
        Err(ScriptError::Unavailable { cause, cure }) => Some((cause, cure)),
        Err(error) => return Err(error.thrown().into()),
    };
    scripting.give_up(host, refusal).map(|()| None)
}

pub(super) enum Commit {
    Decided(Claim),
    /// The blob is gone or replaced, and nobody has its token. Nothing was written.
    Missed,
    /// Another call has the token, and another blob is parked. Nothing was written.
    Superseded,
    /// The portable path must take over.
    Unavailable,
}

/// Commits a resume. If its outcome stays unknown, the error carries `parked`, since Redis may have deleted the blob.
pub(super) async fn commit(
    host: &impl Host,
    plan: &CommitPlan,
    parked: ValueId,
    scripting: Scripting,
) -> Result<Commit, Failure> {
    let keys: Vec<Operand> = [plan.pending, plan.token.key]
        .into_iter()
        .chain(plan.cycle)
        .chain(plan.counter)
        .map(Operand::ValueId)
        .collect();
    let cap = plan.cycle.map_or(Operand::Text("".into()), |_| bound(plan.cap));
    let (blob, form) = match &plan.digest {
        Some(digest) => (digest.clone().into(), Some("digest".into())),
        None => (Operand::ValueId(plan.blob), None),
    };
    let arguments: Vec<Operand> =
        [blob, plan.token.text.clone().into(), RETENTION_SECONDS.into(), cap].into_iter().chain(form).collect();
    let unknown = |cause: Thrown| Failure::OutcomeUnknown { cause: cause.value, parked };
    let answer = match COMMIT.run(host, &keys, &arguments).await {
        Ok(reply) => Ok(reply),
        Err(ScriptError::Unavailable { cause, cure }) => Err((cause, cure)),
        // The script gives this error only after it has found that its token is not stored, so no copy of it resumed.
        Err(ScriptError::Refused(thrown)) if thrown.message.starts_with(NOT_A_COUNT) => return Err(thrown.into()),
        // The client may have sent the commit twice, so only the token tells whether it ran. One key can be read even
        // while its slot migrates.
        Err(ScriptError::Refused(thrown)) => {
            return match read_current(host, plan.token.key, false).await {
                Ok(Some(Current::Stored { text, .. })) if text == plan.token.text => Ok(Commit::Decided(Claim::Won)),
                Ok(Some(_)) => Err(thrown.into()),
                Ok(None) | Err(_) => Err(unknown(thrown)),
            };
        }
        Err(ScriptError::Unanswered(_)) => {
            Ok(COMMIT.run(host, &keys, &arguments).await.map_err(|error| unknown(error.thrown()))?)
        }
    };
    Ok(match answer.as_ref().ok().and_then(words) {
        Some(("resumed", None)) => Commit::Decided(Claim::Won),
        Some(("duplicate", None)) => Commit::Decided(Claim::Duplicate),
        Some(("capped", Some(cycles))) => Commit::Decided(Claim::Capped { cycles }),
        Some(("missed", None)) => Commit::Missed,
        Some(("superseded", None)) => Commit::Superseded,
        // An adapter may have run the script and dropped its reply, or only a second copy may have been refused.
        _ if plan.token.is_stored(host).await => {
            host.forgo_scripts();
            Commit::Decided(Claim::Won)
        }
        _ => scripting.give_up(host, answer.err()).map(|()| Commit::Unavailable)?,
    })
}
