//! The atomic path: park is one script, and so is the commit of a resume.

use super::plan::{Claim, CommitPlan, ParkPlan};
use super::{Park, RETENTION_SECONDS};
use crate::host::{Code, Failure, Held, Host, Operand, Reply, Script, ScriptError, Thrown};

static PARK: Script = Script::new(concat!(include_str!("count.lua"), include_str!("park.lua")));
static COMMIT: Script = Script::new(concat!(include_str!("count.lua"), include_str!("commit.lua")));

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

    /// Scripts turned out not to work. `Ok` means that the portable path may take over.
    fn give_up(self, host: &impl Host, cause: Option<Thrown>) -> Result<(), Failure> {
        if self.wanted == Some(true) {
            let why = match &cause {
                Some(_) => "Redis refused the script: allow EVALSHA and EVAL, and on a cluster put a hash tag in rk",
                None => "redis.evalSha did not resolve to the script's reply",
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

/// `None` hands over to the portable path. There is no retry, which could take a second slot.
pub(super) async fn park(host: &impl Host, plan: &ParkPlan, scripting: Scripting) -> Result<Option<Park>, Failure> {
    let arguments = [plan.blob.clone(), plan.seconds.into(), bound(plan.limit), RETENTION_SECONDS.into()];
    let cause = match PARK.run(host, &[plan.counter, plan.pending].map(Operand::Held), &arguments).await {
        Ok(reply) => match words(&reply) {
            Some(("parked", Some(count))) => return Ok(Some(Park::Parked { count })),
            Some(("refused", Some(observed))) => return Ok(Some(Park::QuotaExceeded { observed, limit: plan.limit })),
            _ => None,
        },
        Err(ScriptError::Unavailable(cause)) => Some(cause),
        Err(error) => return Err(error.thrown().into()),
    };
    scripting.give_up(host, cause).map(|()| None)
}

pub(super) enum Commit {
    Decided(Claim),
    /// The blob is gone or replaced, and nobody has its token. Nothing was written.
    Missed,
    /// The portable path must take over.
    Unavailable,
}

/// `parked` goes with the error if the outcome stays unknown, since the blob may be gone by then.
pub(super) async fn commit(
    host: &impl Host,
    plan: &CommitPlan,
    parked: Held,
    scripting: Scripting,
) -> Result<Commit, Failure> {
    let keys: Vec<Operand> =
        [plan.pending, plan.token.key].into_iter().chain(plan.cycle).chain(plan.counter).map(Operand::Held).collect();
    let cap = plan.cycle.map_or(Operand::Text("".into()), |_| bound(plan.cap));
    let arguments = [Operand::Held(plan.blob), Operand::Text(plan.token.text.clone()), RETENTION_SECONDS.into(), cap];
    let reply = match COMMIT.run(host, &keys, &arguments).await {
        Ok(reply) => reply,
        Err(ScriptError::Unavailable(cause)) => {
            return scripting.give_up(host, Some(cause)).map(|()| Commit::Unavailable);
        }
        Err(ScriptError::Refused(thrown)) => return Err(thrown.into()),
        Err(ScriptError::Unanswered(_)) => COMMIT
            .run(host, &keys, &arguments)
            .await
            .map_err(|error| Failure::OutcomeUnknown { cause: error.thrown().value, parked })?,
    };
    Ok(match words(&reply) {
        Some(("resumed", None)) => Commit::Decided(Claim::Won),
        Some(("duplicate", None)) => Commit::Decided(Claim::Duplicate),
        Some(("capped", Some(cycles))) => Commit::Decided(Claim::Capped { cycles }),
        Some(("missed", None)) => Commit::Missed,
        // An adapter may have run the script and dropped its reply.
        _ if plan.token.is_stored(host).await => {
            host.forgo_scripts();
            Commit::Decided(Claim::Won)
        }
        _ => scripting.give_up(host, None).map(|()| Commit::Unavailable)?,
    })
}
