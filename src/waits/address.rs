//! Where a wait listens, and the digests by which Redis knows addresses, sessions and waits.
//!
//! Digests are of JSON text, and not of the canonical form or of bare UTF-8, either of which would merge two names.

use super::limits;
use crate::canonical::{Digest, Text};
use crate::host::Failure;

fn short_digest(pieces: &[&[u8]]) -> Text {
    Digest::of(&pieces.concat()).as_str()[..32].into()
}

pub fn session_digest(session: &Text) -> Text {
    short_digest(&[session.quoted().as_bytes()])
}

#[derive(Clone, Debug)]
pub struct Address {
    /// `JSON.stringify([signal, correlationId])`.
    pub json: Text,
}

impl Address {
    pub fn new(signal: &Text, correlation_id: &Text) -> Result<Self, Failure> {
        limits::name("signal", signal)?;
        limits::name("correlationId", correlation_id)?;
        Ok(Self {
            json: Text::concat(&[b"[", signal.quoted().as_bytes(), b",", correlation_id.quoted().as_bytes(), b"]"]),
        })
    }

    pub fn digest(&self) -> Text {
        short_digest(&[self.json.as_bytes()])
    }

    /// The id of the wait that parks this intent here: the digest of `[intentHash, signal, correlationId]`.
    pub fn wait_id(&self, intent_hash: &Digest) -> Text {
        short_digest(&[b"[\"", intent_hash.as_str().as_bytes(), b"\",", &self.json.as_bytes()[1..]])
    }
}

/// What `park` and `defer` are given: an address, and how long to listen on it.
#[derive(Clone, Debug)]
pub struct Listen {
    pub(super) address: Address,
    pub(super) timeout_ms: f64,
}

impl Listen {
    pub fn new(signal: &Text, correlation_id: &Text, timeout_ms: f64) -> Result<Self, Failure> {
        Ok(Self {
            address: Address::new(signal, correlation_id)?,
            timeout_ms: limits::positive_span("timeoutMs", timeout_ms)?,
        })
    }
}
