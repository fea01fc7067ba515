//! The stored blob, `{envelope, signal, parkedAt}`: what park does to it, and what resume finds in it.
//!
//! These functions touch nothing but their text, so they can run off the event loop.

use super::keys;
use super::seal::Sealer;
use crate::canonical::{Document, JsonError, Kind, MAX_DEPTH, Text, Value};
use crate::envelope::{Envelope, EnvelopeError, Verification};
use crate::host::{Code, Failure, Verbatim};

/// Park refuses more. A larger blob that is already stored still resumes.
const MAX_BLOB_BYTES: usize = 32 << 20;

/// JSON of this many code units is neither too large nor too deep, since each level takes two.
pub(super) const SURELY_WITHIN_LIMITS: usize = 2 * MAX_DEPTH;

pub(super) fn check_size(bytes: usize) -> Result<(), Failure> {
    if bytes <= MAX_BLOB_BYTES {
        return Ok(());
    }
    Err(Code::LimitExceeded.with(format!("envelope makes a blob over the limit of {} MiB", MAX_BLOB_BYTES >> 20)))
}

/// Checks a blob's limits. Gives the text to store in its place, if it gains the flat fields or a seal.
pub(super) fn prepare(blob: &Text, is_flat: bool, sealer: Option<&Sealer>) -> Result<Option<Text>, Failure> {
    let within_limit = |blob: &Text| check_size(blob.len());
    within_limit(blob)?;
    let flattened = if is_flat { Document::check_depth(blob).map(|()| None) } else { flatten(blob) };
    let flattened = flattened.map_err(EnvelopeError::from)?;
    let rewritten = sealer.map(|sealer| sealer.seal(flattened.as_ref().unwrap_or(blob))).or(flattened);
    rewritten.as_ref().map_or(Ok(()), within_limit)?;
    Ok(rewritten)
}

fn flatten(blob: &Text) -> Result<Option<Text>, JsonError> {
    let document = Document::parse(blob)?;
    let [Some(envelope)] = document.root().members(["envelope"]) else { return Ok(None) };
    let (head, tail) = blob.as_bytes().split_at(envelope.span().end - 1);
    Ok(Envelope::read(envelope).flattening().map(|members| Text::concat(&[head, members.as_bytes(), tail])))
}

/// What a park must know of the blob that it displaces.
pub(super) struct Identity {
    /// Its `resume_hash`.
    pub name: String,
    pub signal: Text,
}

/// `None` if the text is not a blob.
pub(super) fn identify(blob: &Text) -> Option<Identity> {
    let document = Document::parse(blob).ok()?;
    let [envelope, signal] = document.root().members(["envelope", "signal"]);
    let (hash, signal) = (in_keys(Envelope::read(envelope?).intent_hash)?, signal?.text()?);
    Some(Identity { name: keys::resume_hash(&hash, &signal).as_str().into(), signal })
}

fn in_keys(field: Option<Value>) -> Option<Text> {
    field.map_or_else(|| Some("undefined".into()), Value::interpolated)
}

/// A stored `intentHash`. Park once took any value for it, or none.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(untagged)]
pub(super) enum StoredHash {
    Text(Text),
    Other(Verbatim<Text>),
}

pub(super) struct Intent {
    pub hash: Option<StoredHash>,
    /// The hash and the session as they are written in a key. An array or an object has no such form.
    pub hash_in_keys: Option<Text>,
    pub session_in_keys: Option<Text>,
    /// `None` if it was not asked for.
    pub verification: Option<Verification>,
    pub seal: Seal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Seal {
    /// It is right, or the caller has no keys.
    Accepted,
    Absent,
    Wrong,
}

pub(super) enum Inspection {
    Malformed(String),
    OtherSignal,
    Awaiting(Intent),
}

pub(super) fn inspect(blob: &Text, signal: &Text, verify: bool, sealer: Option<&Sealer>) -> Inspection {
    let document = match Document::parse(blob) {
        Ok(document) => document,
        Err(error) => return Inspection::Malformed(format!("the blob {error}")),
    };
    if document.root().kind() == Kind::Null {
        return Inspection::Malformed("the blob is null".into());
    }
    let [envelope, awaited, seal] = document.root().members(["envelope", "signal", "seal"]);
    if awaited.and_then(Value::text).as_ref() != Some(signal) {
        return Inspection::OtherSignal;
    }
    let Some(envelope) = envelope.filter(|envelope| envelope.kind() != Kind::Null).map(Envelope::read) else {
        return Inspection::Malformed("the blob has no envelope".into());
    };
    let verification = match verify.then(|| envelope.verify()).transpose() {
        Ok(verification) => verification,
        Err(error) => return Inspection::Malformed(error.to_string()),
    };
    let hash = envelope.intent_hash.map(|hash| {
        hash.text().map_or_else(|| StoredHash::Other(Verbatim(Text::concat(&[hash.source()]))), StoredHash::Text)
    });
    Inspection::Awaiting(Intent {
        hash,
        hash_in_keys: in_keys(envelope.intent_hash),
        session_in_keys: in_keys(envelope.session_id),
        verification,
        seal: match sealer {
            Some(_) if seal.is_none() => Seal::Absent,
            Some(sealer) if !sealer.accepts(blob) => Seal::Wrong,
            _ => Seal::Accepted,
        },
    })
}
