//! The calls of a queue as `lib/waits/` sends them, and the operation that each becomes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::address::{Address, AddressArgs, quoted, session_digest};
use super::condition::{ConditionArgs, Expiry, ExpiryArgs};
use super::limits::{self, Number};
use super::operation::{Access, Operation, Reading};
use super::queue::{STATUSES, Settings};
use super::signal::SignalArgs;
use super::{park, signal};
use crate::canonical::Text;
use crate::host::{Code, Failure};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    /// Its texts are the envelope, and perhaps `meta`.
    Park(ConditionArgs),
    /// Its text, if it has one, is the data.
    Signal(SignalArgs),
    Get {
        id: Text,
    },
    History {
        id: Text,
    },
    List {
        filter: Filter,
        limit: u32,
        cursor: Option<Cursor>,
    },
    Stats {},
    Health {},
    Watch {
        ids: Vec<Text>,
        sleep: Option<Sleep>,
    },
    Cancel {
        id: Text,
        interrupt: bool,
        note: Note,
    },
    Retry {
        id: Text,
        note: Note,
    },
    Reschedule {
        id: Text,
        expiry: ExpiryArgs,
        note: Note,
    },
    Pause {
        paused: bool,
    },
    Erase {
        filter: Filter,
        note: Note,
        cursor: Option<Cursor>,
    },
}

/// Who did it, and why.
#[derive(Debug, Deserialize)]
pub struct Note {
    by: Option<Text>,
    reason: Option<Text>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    id: Option<Text>,
    id_prefix: Option<String>,
    session_id: Option<Text>,
    status: Option<Text>,
    address: Option<AddressArgs>,
    ended_before: Option<Number>,
}

/// Where the next batch of a listing or an erasure starts. The script makes it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cursor {
    seq: f64,
    max_score: Option<f64>,
    place: Option<String>,
    again: Option<bool>,
}

/// Asks for a message on `channel`, by a caller that will otherwise sleep for `ms`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Sleep {
    pub channel: String,
    pub ms: u64,
}

impl Request {
    pub fn prepare(self, texts: Vec<Text>, settings: &Settings) -> Result<Operation, Failure> {
        use Access::{Change, Read};
        let retention = json!({ "retentionMs": settings.retention_ms });
        Ok(match self {
            Self::Park(condition) => park::prepare(&condition, &texts, settings)?,
            Self::Signal(args) => signal::prepare(&args, texts, settings)?,
            Self::Get { id } => operation("get", Read, [by_id(&id)]),
            Self::History { id } => operation("history", Read, [by_id(&id)]).with(Vec::new(), Reading::History),
            Self::List { filter, limit, cursor } => {
                operation("list", Read, [filter.encode()?, json!({ "limit": limit, "cursor": cursor })])
            }
            Self::Stats {} => operation("stats", Read, []),
            Self::Health {} => operation("health", Read, []),
            Self::Watch { ids, sleep } => {
                let (access, ids) = (if sleep.is_some() { Change } else { Read }, ids.iter().map(checked_id));
                operation("watch", access, [json!({ "ids": ids.collect::<Vec<_>>(), "sleep": sleep })])
            }
            Self::Cancel { id, interrupt, note } => {
                operation("cancel", Change, [by_id(&id), note.encode()?, retention, json!({ "interrupt": interrupt })])
            }
            Self::Retry { id, note } => operation("retry", Change, [by_id(&id), note.encode()?]),
            Self::Reschedule { id, expiry, note } => {
                operation("reschedule", Change, [by_id(&id), json!(Expiry::new(expiry)?), note.encode()?])
            }
            Self::Pause { paused } => operation("pause", Change, [json!({ "paused": paused })]),
            Self::Erase { filter, note, cursor } => {
                operation("erase", Change, [filter.encode()?, note.encode()?, retention, json!({ "cursor": cursor })])
            }
        })
    }
}

/// Its arguments are the members of these objects, but for those that are `null`.
fn operation<const N: usize>(op: &str, access: Access, objects: [Value; N]) -> Operation {
    let members = objects.iter().filter_map(Value::as_object).flatten().filter(|(_, value)| !value.is_null());
    Operation::new(op, access, members.collect::<std::collections::BTreeMap<_, _>>())
}

/// A text that cannot be an id is sent as the empty one, which no wait has.
pub(super) fn checked_id(id: &Text) -> &str {
    id.as_str().filter(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).unwrap_or_default()
}

fn by_id(id: &Text) -> Value {
    json!({ "id": checked_id(id) })
}

/// A `by` or a `reason`, as the script takes it.
pub(super) fn note_text(field: &str, text: Option<&Text>) -> Result<Option<String>, Failure> {
    text.map(|text| limits::name(field, text).map(|()| quoted(text))).transpose()
}

impl Note {
    fn encode(&self) -> Result<Value, Failure> {
        Ok(json!({ "by": note_text("by", self.by.as_ref())?, "reason": note_text("reason", self.reason.as_ref())? }))
    }
}

impl Filter {
    fn encode(&self) -> Result<Value, Failure> {
        if self.status.as_ref().is_some_and(|status| !STATUSES.contains(&&*status.to_utf8())) {
            return Err(Code::InvalidArgValue.with(format!("status must be one of {STATUSES:?}")));
        }
        Ok(json!({
            "id": self.id.as_ref().map(checked_id),
            "idPrefix": self.id_prefix,
            "session": self.session_id.as_ref().map(|session| session_digest("sessionId", session)).transpose()?,
            "status": self.status,
            "address": self.address.as_ref().map(Address::plain).transpose()?.map(|address| address.digest),
            "endedBefore": self.ended_before.map(|Number(time)| time as u64),
        }))
    }
}
