//! Addresses, and the digests by which Redis knows addresses, sessions and waits.
//!
//! Digests are of JSON text, and not of the canonical form or of bare UTF-8, either of which would merge two names.

use serde::Deserialize;

use super::limits;
use crate::canonical::{Digest, Text};
use crate::host::Failure;

pub fn short_digest(json: &str) -> String {
    Digest::of(json.as_bytes()).as_str()[..32].into()
}

/// A user's text as a JSON string. The script takes it in this form, and never looks inside.
pub fn quoted(text: &Text) -> String {
    text.quoted().to_utf8().into_owned()
}

pub fn session_digest(field: &str, session: &Text) -> Result<String, Failure> {
    limits::name(field, session)?;
    Ok(short_digest(&quoted(session)))
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AddressArgs {
    pub signal: Text,
    pub correlation_id: Text,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// `JSON.stringify([signal, correlationId])`.
    pub name: String,
    pub digest: String,
}

impl Address {
    /// `path` goes before the fields' names in an error.
    pub fn new(path: impl Fn(&str) -> String, args: &AddressArgs) -> Result<Self, Failure> {
        for (field, text) in [("signal", &args.signal), ("correlationId", &args.correlation_id)] {
            limits::name(field, text).or_else(|_| limits::name(&path(field), text))?;
        }
        let name = format!("[{},{}]", quoted(&args.signal), quoted(&args.correlation_id));
        Ok(Self { digest: short_digest(&name), name })
    }

    pub fn plain(args: &AddressArgs) -> Result<Self, Failure> {
        Self::new(|field| field.into(), args)
    }
}

/// The digest of `[intentHash, signal, correlationId]`, or without an address that of `[intentHash]`.
pub fn wait_id(intent_hash: &Digest, address: Option<&Address>) -> String {
    let hash = intent_hash.as_str();
    short_digest(&address.map_or_else(|| format!("[\"{hash}\"]"), |it| format!("[\"{hash}\",{}", &it.name[1..])))
}
