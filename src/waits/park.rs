//! Prepares a park, once its envelope has verified.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::address::{session_digest, wait_id};
use super::condition::{Condition, ConditionArgs, EncodedCondition};
use super::limits;
use super::operation::{Access, Operation, Reading, decode, foreign_reply};
use super::queue::Settings;
use super::seals::Sealed;
use crate::canonical::{Text, Value};
use crate::envelope::Envelope;
use crate::host::{Code, Failure, to_json};

#[skip_serializing_none]
#[derive(Serialize)]
struct Arguments<'a> {
    id: &'a str,
    session: String,
    condition: EncodedCondition,
    quota: Option<u32>,
}

pub fn prepare(condition: &ConditionArgs, texts: &[Text], settings: &Settings) -> Result<Operation, Failure> {
    let condition = Condition::new(condition)?;
    let [envelope, meta @ ..] = texts else { return Err(Code::InvalidArgType.with("envelope must be an object")) };
    let document = limits::json("envelope", envelope)?;
    let fields = Envelope::read(document.root());
    let hash = fields.intent_hash()?;
    if !fields.intent_hash.and_then(Value::text).is_some_and(|stored| hash.matches(stored.as_bytes())) {
        return Err(
            Code::InvalidArgValue.with("envelope.intentHash does not match the envelope: see computeIntentHash")
        );
    }
    let session = fields.session_id.and_then(Value::interpolated).unwrap_or_default();
    let session = session_digest("envelope.actor.sessionId", &session)?;

    let mut body: Vec<&[u8]> = vec![b"{\"envelope\":", envelope.as_bytes()];
    if let [meta] = meta {
        limits::json("meta", meta)?;
        body.extend([b",\"meta\":", meta.as_bytes()]);
    }
    body.push(b"}");
    let (id, body) = (wait_id(&hash, condition.id_address()), Text::concat(&body));
    let condition =
        condition.encode(|condition| settings.seals.seal(Sealed::Wait { id: &id, condition, body: body.as_bytes() }));
    let operation =
        Operation::new("park", Access::Add, Arguments { id: &id, session, condition, quota: settings.quota });
    Ok(operation.with(vec![body], Reading::Park { id }))
}

#[derive(Serialize)]
#[serde(untagged)]
enum ParkResult<'a> {
    Parked { parked: bool, id: &'a str, status: &'a str, duplicate: bool },
    Refused { parked: bool, reason: &'a str, observed: f64, limit: Option<u32> },
}

pub fn read(result: &str, id: &str, settings: &Settings) -> Result<Text, Failure> {
    #[derive(Deserialize)]
    struct Stored {
        status: Option<String>,
        #[serde(default)]
        duplicate: bool,
        observed: Option<f64>,
    }
    let Stored { status, duplicate, observed } = decode(result)?;
    Ok(to_json(&match (&status, observed) {
        (Some(status), _) => ParkResult::Parked { parked: true, id, status, duplicate },
        (_, Some(observed)) => {
            ParkResult::Refused { parked: false, reason: "quota_exceeded", observed, limit: settings.quota }
        }
        (None, None) => return Err(foreign_reply()),
    }))
}
