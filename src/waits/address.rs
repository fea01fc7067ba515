//! Addresses, and the digests by which Redis knows addresses, sessions, keys and waits.
//!
//! Digests are of JSON text, and not of bare UTF-8, which would merge two names that differ in a lone surrogate.

use serde::{Deserialize, Serialize};

use super::limits;
use crate::canonical::{Digest, Document, Text};
use crate::envelope::Envelope;
use crate::host::Failure;

/// The first digits of a text's SHA-256.
pub fn digest(text: impl AsRef<[u8]>, digits: usize) -> String {
    Digest::of(text.as_ref()).as_str()[..digits].into()
}

/// A user's text as a JSON string.
pub fn quoted(text: &Text) -> String {
    text.quoted().to_utf8().into_owned()
}

pub fn session_digest(session: &Text) -> String {
    digest(session.quoted(), 16)
}

pub fn correlation_digest(correlation_id: &Text) -> String {
    digest(correlation_id.quoted(), 8)
}

/// A string as the intent hash sees it, so that two spellings of one intent have one key.
pub fn canonical(text: &Text) -> Vec<u8> {
    Document::parse(&text.quoted()).and_then(|document| document.root().canonical()).unwrap_or_default()
}

pub fn key_prefix(key: &Text) -> String {
    digest(canonical(key), 11)
}

/// Names an envelope's session, kind and key. It begins with `key_prefix`, so that a key can be searched for alone.
pub fn key_digest(envelope: &Envelope) -> String {
    let parts = [envelope.session_id, envelope.kind, envelope.nonce];
    let [session, kind, key] = parts.map(|part| canonical(&part.and_then(|it| it.interpolated()).unwrap_or_default()));
    digest(&key, 11) + &digest([session, kind, key].concat(), 16)
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AddressArgs {
    pub signal: Text,
    pub correlation_id: Text,
}

/// A signal's name and a correlation id.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Address(pub Text, pub Text);

impl Address {
    /// `path` goes before the fields' names in an error.
    pub fn new(path: impl Fn(&str) -> String, args: &AddressArgs) -> Result<Self, Failure> {
        for (field, text) in [("signal", &args.signal), ("correlationId", &args.correlation_id)] {
            limits::name(field, text).or_else(|_| limits::name(&path(field), text))?;
        }
        Ok(Self(args.signal.clone(), args.correlation_id.clone()))
    }

    pub fn plain(args: &AddressArgs) -> Result<Self, Failure> {
        Self::new(|field| field.into(), args)
    }

    /// `JSON.stringify([signal, correlationId])`.
    pub fn name(&self) -> String {
        format!("[{},{}]", quoted(&self.0), quoted(&self.1))
    }

    /// It begins with `correlation_digest`, so that a correlation id can be searched for alone.
    pub fn digest(&self) -> String {
        correlation_digest(&self.1) + &digest(self.name(), 32)
    }
}

/// A text that cannot be an id is sent as the empty one, which no wait has.
pub fn checked_id(id: &Text) -> &str {
    id.as_str().filter(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).unwrap_or_default()
}
