//! The atomic path: park is one script, and so is the commit of a resume.

use super::plan::{Claim, CommitPlan, ParkPlan};
use super::reader::{Reader, Stored};
use super::{Park, RETENTION_SECONDS, kept};
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Operand, Reply, Script, ScriptError, Thrown, ValueId};

static PARK: Script = Script::new(concat!(include_str!("values.lua"), include_str!("park.lua")));
static COMMIT: Script = Script::new(concat!(include_str!("values.lua"), include_str!("commit.lua")));
static READ: Script = Script::new(concat!(include_str!("values.lua"), include_str!("read.lua")));

/// The error of `values.lua`.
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
pub(super) async fn park(host: &impl Host, reader: &Reader, plan: &ParkPlan) -> Result<Option<Park>, Failure> {
    let ParkPlan { counter, pending, list, limit, .. } = *plan;
    let mut keys = [counter, pending, list].map(Operand::ValueId).to_vec();
    let mode = if plan.replaces { "replace" } else { "keep" };
    let mut arguments =
        vec![plan.blob.clone(), plan.seconds.into(), bound(limit), RETENTION_SECONDS.into(), mode.into()];
    // A second run is crowded only if another call has changed the session, so some call always gets on.
    while reader.is_atomic.get() {
        let refusal = match PARK.run(host, &keys, &arguments).await {
            Ok(reply) => match words(&reply) {
                Some(("parked", Some(count))) => return Ok(Some(Park::Parked { count })),
                Some(("refused", Some(observed))) => return Ok(Some(Park::QuotaExceeded { observed, limit })),
                Some(("crowded", Some(slots))) => {
                    let (more_keys, more_arguments) = Box::pin(second_run(host, reader, plan, slots)).await?;
                    keys.splice(3.., more_keys);
                    arguments.splice(4.., more_arguments);
                    continue;
                }
                _ => None,
            },
            Err(ScriptError::Unavailable { cause, cure }) => Some((cause, cure)),
            Err(error) => return Err(error.thrown().into()),
        };
        reader.scripting.give_up(host, refusal)?;
        reader.is_atomic.set(false);
    }
    Ok(None)
}

/// The keys and arguments that `park.lua` takes only in a second run.
async fn second_run(
    host: &impl Host,
    reader: &Reader,
    plan: &ParkPlan,
    slots: f64,
) -> Result<([Operand; 2], [Operand; 5]), Failure> {
    let stored = reader.pair(host, [plan.pending, plan.list]).await?;
    let change = kept::displace(host, reader, plan, &stored, slots + 1.0 > plan.limit).await?;
    let digests = Text::concat(&stored.each_ref().map(|it| it.digest.as_ref().map_or(&b""[..], Text::as_bytes)));
    let keys =
        [change.keep.map(|(key, _)| key), change.discard].map(|key| Operand::ValueId(key.unwrap_or(plan.pending)));
    let (list, seconds) = change.list.unwrap_or_default();
    Ok((keys, [digests.into(), list.into(), seconds.into(), change.expired.into(), change.live.into()]))
}

/// Each key's text and digest. `None` if the reply is not the script's.
async fn read_texts(host: &impl Host, keys: [ValueId; 2]) -> Result<Option<[Text; 4]>, ScriptError> {
    let Reply::List(texts) = READ.run(host, &keys.map(Operand::ValueId), &[]).await? else { return Ok(None) };
    Ok(<[Text; 5]>::try_from(texts).ok().and_then(|[word, rest @ ..]| (word.as_bytes() == b"read").then_some(rest)))
}

/// Reads past any cache or replica. `None` hands over to the portable path.
pub(super) async fn read(
    host: &impl Host,
    keys: [ValueId; 2],
    scripting: Scripting,
) -> Result<Option<[Stored; 2]>, Failure> {
    let stored = |key, text: Text, digest: Text| {
        let reply = if digest.is_empty() { Reply::Nil } else { Reply::Text(text.clone(), host.store_text(text)?) };
        Ok::<_, Failure>(Stored { key, reply, digest: Some(digest) })
    };
    let refusal = match read_texts(host, keys).await {
        Ok(Some([a, b, c, d])) => return Ok(Some([stored(keys[0], a, b)?, stored(keys[1], c, d)?])),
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
    let keys: Vec<Operand> =
        [plan.source, plan.token.key].into_iter().chain(plan.cycle).chain(plan.counter).map(Operand::ValueId).collect();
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
            return match read_texts(host, [plan.token.key; 2]).await {
                Ok(Some([text, ..])) if text == plan.token.text => Ok(Commit::Decided(Claim::Won)),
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
