//! The portable path: plain commands, which any adapter of the original can send.

use super::plan::{Claim, CommitPlan, ParkPlan};
use super::{Counters, Park, RETENTION_SECONDS};
use crate::host::{Command, Failure, Host};

pub(super) async fn park(host: &impl Host, plan: ParkPlan) -> Result<Park, Failure> {
    let ParkPlan { counter, pending, blob, seconds, limit } = plan;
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

pub(super) async fn park_with_incr_check(host: &impl Host, plan: ParkPlan) -> Result<Park, Failure> {
    let ParkPlan { counter, pending, blob, seconds, limit } = plan;
    let reply = host.send(Command::IncrCheck { key: counter, seconds: RETENTION_SECONDS, max: limit }).await?;
    let count = reply.count("evalIncrCheck")?;
    if count == 0.0 {
        return Ok(Park::QuotaExceeded { observed: limit + 1.0, limit });
    }
    host.send(Command::Set { key: pending, value: blob, seconds }).await?;
    Ok(Park::Parked { count })
}

pub(super) async fn commit(host: &impl Host, plan: &CommitPlan, counters: Counters) -> Result<Claim, Failure> {
    let claim = claim(host, plan, counters).await?;
    if claim == Claim::Won {
        // The caller must get the intent now, whatever fails here.
        let removal = host.send(Command::Del { key: plan.pending });
        if let Some(counter) = plan.counter {
            let _ = host.send(Command::Decr { key: counter }).await;
        }
        let _ = removal.await;
    }
    Ok(claim)
}

async fn claim(host: &impl Host, plan: &CommitPlan, counters: Counters) -> Result<Claim, Failure> {
    let verdict = |won| if won { Claim::Won } else { Claim::Duplicate };
    let Some(cycle) = plan.cycle else { return Ok(verdict(plan.token.claim(host).await?)) };

    let cycles = host.send(Command::Incr { key: cycle }).await?.count("incr")?;
    let renewal = counters.expire.then(|| host.send(Command::Expire { key: cycle, seconds: RETENTION_SECONDS }));
    let claim =
        if cycles > plan.cap { Ok(Claim::Capped { cycles }) } else { plan.token.claim(host).await.map(verdict) };
    if let Some(renewal) = renewal {
        let _ = renewal.await;
    }
    if claim.is_err() && counters.decr {
        let _ = host.send(Command::Decr { key: cycle }).await;
    }
    Ok(claim?)
}
