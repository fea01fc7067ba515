//! Parks a wait, once its envelope has verified.

use serde::Serialize;

use super::address::{Address, Listen, session_digest};
use super::queue::{Access, Queue, foreign_reply};
use super::seals::{Sealed, Seals};
use super::{limits, script};
use crate::canonical::{Text, Value};
use crate::envelope::Envelope;
use crate::host::{Code, Failure, Host, Script, report_limit};

pub static PARK: Script = script!("state", "rounds", "park");

#[derive(Serialize)]
#[serde(untagged)]
pub enum Park {
    Parked { parked: bool, id: Text, status: String, duplicate: bool },
    Refused { parked: bool, reason: &'static str, observed: f64, limit: f64 },
}

struct Prepared {
    id: Text,
    session: Text,
    body: Text,
    listening: Text,
}

fn prepare(envelope: &Text, meta: Option<&Text>, address: &Address, seals: &Seals) -> Result<Prepared, Failure> {
    let document = limits::json("envelope", envelope)?;
    let fields = Envelope::read(document.root());
    let hash = fields.intent_hash()?;
    if !fields.intent_hash.and_then(Value::text).is_some_and(|stored| hash.matches(stored.as_bytes())) {
        return Err(
            Code::InvalidArgValue.with("envelope.intentHash does not match the envelope: see computeIntentHash")
        );
    }
    let session = fields.session_id.and_then(Value::interpolated).unwrap_or_default();
    limits::name("envelope.actor.sessionId", &session)?;

    let mut body: Vec<&[u8]> = vec![b"{\"envelope\":", envelope.as_bytes()];
    if let Some(meta) = meta {
        limits::json("meta", meta)?;
        body.extend([b",\"meta\":", meta.as_bytes()]);
    }
    body.push(b"}");
    let (id, body) = (address.wait_id(&hash), Text::concat(&body));
    Ok(Prepared { listening: seals.stamp(Sealed::Wait { id: &id, address, body: &body }), id, session, body })
}

pub async fn park(
    host: &impl Host,
    queue: &Queue,
    envelope: Text,
    meta: Option<Text>,
    listen: Listen,
) -> Result<Park, Failure> {
    let (Listen { address, timeout_ms }, seals) = (listen, queue.seals.clone());
    let (digest, bytes) = (address.digest(), envelope.len() + meta.as_ref().map_or(0, Text::len));
    let Prepared { id, session, body, listening } =
        host.compute(bytes, move || prepare(&envelope, meta.as_ref(), &address, &seals)).await?;

    let texts = [id.clone(), session_digest(&session), digest, listening, body].map(Into::into);
    let numbers = [timeout_ms, queue.quota, queue.retention_ms].map(Into::into);
    let answer = queue.run(host, &PARK, Access::Write(&host.unique_id()), texts.into_iter().chain(numbers)).await?;
    match answer.words()[..] {
        [word @ ("parked" | "duplicate"), status] => {
            Ok(Park::Parked { parked: true, id, status: status.into(), duplicate: word == "duplicate" })
        }
        ["refused", observed] => {
            let (observed, limit) = (observed.parse().map_err(|_| foreign_reply())?, queue.quota);
            report_limit(host, &session, limit, observed).await;
            Ok(Park::Refused { parked: false, reason: "quota_exceeded", observed, limit })
        }
        _ => Err(foreign_reply()),
    }
}
