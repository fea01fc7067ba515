//! Delivers a signal, and sees its fan-out through.

use serde::Serialize;

use super::address::Address;
use super::queue::{Access, Queue, foreign_reply};
use super::seals::Sealed;
use super::{limits, script};
use crate::canonical::Text;
use crate::host::{Failure, Host, Script};

pub static SIGNAL: Script = script!("state", "rounds", "signal");
pub static FAN_OUT: Script = script!("state", "rounds", "fan_out");

#[derive(Serialize)]
pub struct Delivery {
    released: u64,
    duplicate: bool,
}

pub async fn signal(
    host: &impl Host,
    queue: &Queue,
    [name, correlation_id]: [Text; 2],
    data: Option<Text>,
    retain_ms: Option<f64>,
) -> Result<Delivery, Failure> {
    let address = Address::new(&name, &correlation_id)?;
    let retain_ms = limits::span("retainMs", retain_ms.unwrap_or(queue.retention_ms))?;
    let (digest, seals) = (address.digest(), queue.seals.clone());
    let stamp = host.compute(data.as_ref().map_or(0, Text::len), move || {
        data.as_ref().map(|data| limits::json("data", data)).transpose()?;
        Ok::<_, Failure>(
            seals.stamp(Sealed::Signal { address: &address, data: data.as_ref().map_or(b"", Text::as_bytes) }),
        )
    });

    let arguments = [digest.into(), stamp.await?.into(), retain_ms.into()];
    let answer = queue.run(host, &SIGNAL, Access::Write(&host.unique_id()), arguments).await?;
    match answer.words()[..] {
        ["duplicate"] => Ok(Delivery { released: 0, duplicate: true }),
        ["released", count, ref unfinished @ ..] => {
            if let [round] = unfinished {
                fan_out(host, queue, round).await;
            }
            Ok(Delivery { released: count.parse().map_err(|_| foreign_reply())?, duplicate: false })
        }
        _ => Err(foreign_reply()),
    }
}

/// The signal is stored, so a failure here is not the caller's: workers finish what is left.
async fn fan_out(host: &impl Host, queue: &Queue, round: &str) {
    loop {
        let answer = queue.run(host, &FAN_OUT, Access::Write(&host.unique_id()), [round.into()]).await;
        if !answer.is_ok_and(|answer| answer.words() == ["more"]) {
            return;
        }
    }
}
