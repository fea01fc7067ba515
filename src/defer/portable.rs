//! The portable path: plain commands, which any adapter of the original can send.

use super::kept::{self, Displacement};
use super::plan::{Claim, CommitPlan, ParkPlan};
use super::reader::{Reader, Stored};
use super::{Counters, Park, RETENTION_SECONDS, keys};
use crate::host::{Command, Failure, Host, Operand, Reply, join};

/// Gives the slots that the session holds with this one, as an `Err` if the quota refuses it.
async fn take_slot(host: &impl Host, plan: &ParkPlan, has_incr_check: bool) -> Result<Result<f64, f64>, Failure> {
    let (key, limit) = (plan.counter, plan.limit);
    if has_incr_check {
        let reply = host.send(Command::IncrCheck { key, seconds: RETENTION_SECONDS, max: limit }).await?;
        return Ok(Some(reply.count("evalIncrCheck")?).filter(|&count| count != 0.0).ok_or(limit + 1.0));
    }
    let count = host.send(Command::Incr { key }).await?.count("incr")?;
    if count <= limit {
        return Ok(Ok(count));
    }
    let _ = host.send(Command::Decr { key }).await;
    // A refusal extends no counter's life, but must not leave a new counter for ever.
    if count == 1.0 {
        let _ = host.send(Command::Expire { key, seconds: RETENTION_SECONDS }).await;
    }
    Ok(Err(count))
}

pub(super) async fn park(
    host: &impl Host,
    reader: &Reader,
    plan: &ParkPlan,
    adapter: ParkAdapter,
) -> Result<Park, Failure> {
    let ParkPlan { counter, pending, limit, .. } = *plan;
    let read =
        async || match if adapter.get { reader.pair(host, [pending, plan.list]).await.map(Some) } else { Ok(None) } {
            Err(Failure::Thrown(refusal)) if refusal.message.starts_with("NOPERM") => Ok(None),
            stored => stored,
        };
    let (slot, stored) = join(take_slot(host, plan, adapter.incr_check), read()).await;
    let slot = slot?;
    // Before a refusal it reads again, since the parks that hold the slots may have been on their way.
    let stored = if slot.is_ok() { stored? } else { read().await? };
    let (taken, mut change) = (slot.unwrap_or_else(|observed| observed), Displacement::default());
    let mut count = taken;
    if let Some(stored) = &stored {
        change = kept::displace(host, reader, plan, stored, slot.is_err()).await?;
        count = change.slots(taken - 1.0, limit) + 1.0;
    }
    if count > limit {
        return Ok(Park::QuotaExceeded { observed: count, limit });
    }

    let set = |key, value: Operand, seconds| host.send(Command::Set { key, value, seconds });
    if let Some([Stored { reply: newest, .. }, list]) = &stored {
        if let (Some((key, seconds)), Reply::Text(_, blob)) = (change.keep, newest) {
            set(key, Operand::ValueId(*blob), seconds).await?;
        }
        match change.list {
            Some((text, seconds)) => _ = set(list.key, text.into(), seconds).await?,
            None if list.text().is_some() => _ = host.send(Command::Del { key: list.key }).await,
            None => {}
        }
    }
    let renewal = if count == taken {
        (!adapter.incr_check).then_some(Command::Expire { key: counter, seconds: RETENTION_SECONDS })
    } else {
        Some(Command::Set { key: counter, value: count.into(), seconds: RETENTION_SECONDS })
    };
    let note_key = (stored.is_some() && !plan.replaces).then(|| host.key(keys::expiry(&plan.session))).transpose()?;
    let note = note_key.map(|key| Command::Set { key, value: kept::expiry_note(plan).into(), seconds: plan.seconds });
    // A failed write keeps its slot: applications give it back themselves.
    join(set(pending, plan.blob.clone(), plan.seconds), send_all(host, renewal.into_iter().chain(note))).await.0?;
    if let Some(key) = change.discard {
        let _ = host.send(Command::Del { key }).await;
    }
    Ok(Park::Parked { count })
}

/// Which of its optional methods a park's adapter has.
#[derive(Clone, Copy, Debug)]
pub struct ParkAdapter {
    pub get: bool,
    pub incr_check: bool,
}

/// Only the delivery that wins the token counts a cycle, so duplicates use none up.
pub(super) async fn commit(host: &impl Host, plan: &CommitPlan, counters: Counters) -> Result<Claim, Failure> {
    let count = plan.cycle.map(|key| Command::Incr { key });
    let renewal = plan.cycle.filter(|_| counters.expire).map(|key| Command::Expire { key, seconds: RETENTION_SECONDS });
    if let Some(key) = plan.cycle
        && let cycles = host.send(Command::Get { key }).await?.number().unwrap_or_default() + 1.0
        && cycles > plan.cap
    {
        if matches!(host.send(Command::Get { key: plan.token.key }).await?, Reply::Text(..)) {
            return Ok(Claim::Duplicate);
        }
        send_all(host, count.into_iter().chain(renewal)).await;
        return Ok(Claim::Capped { cycles });
    }
    if !plan.token.claim(host).await? {
        return Ok(Claim::Duplicate);
    }

    let (stored, ()) = join(host.send(Command::Get { key: plan.source }), send_all(host, count)).await;
    // The caller must get the intent now, whatever fails here. If a park has displaced it, it is under its kept key.
    let is_there = matches!(&stored, Ok(Reply::Text(text, _)) if host.text(plan.blob).is_ok_and(|blob| blob == *text));
    let removal = if is_there { Some(plan.source) } else { host.key(plan.kept_key.clone()).ok() };
    let release = plan.counter.map(|key| Command::Decr { key });
    send_all(host, [renewal, removal.map(|key| Command::Del { key }), release].into_iter().flatten()).await;
    Ok(Claim::Won)
}

/// Their failures change no outcome.
async fn send_all<'a>(host: &impl Host, commands: impl IntoIterator<Item = Command<'a>>) {
    crate::host::join_all(commands.into_iter().map(|command| host.send(command))).await;
}
