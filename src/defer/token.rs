//! The resume token. Whoever writes it first gets the intent.

use serde::Serialize;

use super::blob::StoredHash;
use super::log::Subject;
use super::{RETENTION_SECONDS, SessionId};
use crate::canonical::Text;
use crate::host::{Command, Host, Operand, Reply, Thrown, ValueId, to_json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    at: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    intent_hash: Option<&'a StoredHash>,
    signal: &'a Text,
    session_id: &'a SessionId,
    attempt: &'a str,
}

pub(super) struct Token {
    pub key: ValueId,
    pub text: Text,
    /// A random id. If the reply to the token's write is lost, it tells whether the stored token is this call's.
    attempt: String,
}

impl Token {
    pub fn new(host: &impl Host, key: ValueId, subject: Subject) -> Result<Self, Thrown> {
        let Subject { session_id, intent_hash, signal } = subject;
        let attempt = host.unique_id();
        let text = to_json(&Record { at: host.timestamp()?, intent_hash, signal, session_id, attempt: &attempt });
        Ok(Self { key, text, attempt })
    }

    /// Writes the token, and gives whether this call holds it. A write can take effect and still reject. A client can
    /// also send it twice, and report that the second copy found the key taken. So any reply but "OK" is checked by a
    /// read.
    pub async fn claim(&self, host: &impl Host) -> Result<bool, Thrown> {
        let value = Operand::Text(self.text.clone());
        let answer = host.send(Command::SetIfAbsent { key: self.key, value, seconds: RETENTION_SECONDS }).await;
        if answer.as_ref().is_ok_and(Reply::is_ok) || self.is_stored(host).await {
            Ok(true)
        } else {
            answer.map(|_| false)
        }
    }

    /// Whether Redis holds this call's token. It is false also if the read fails.
    pub async fn is_stored(&self, host: &impl Host) -> bool {
        let stored = host.send(Command::Get { key: self.key }).await;
        matches!(stored, Ok(Reply::Text(stored, _)) if stored.to_utf8().contains(&self.attempt))
    }
}
