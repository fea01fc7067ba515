//! The raw keys. Applications read and write them too, so their names are fixed.

use serde::{Serialize, Serializer};

use crate::canonical::{Digest, Text};
use crate::host::Verbatim;

/// A number works as a session id, and stays a number in tokens and logs.
#[derive(Clone, Debug)]
pub enum SessionId {
    Text(Text),
    Number(f64),
}

impl SessionId {
    pub fn text(&self) -> Text {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => Text::of_number(*number),
        }
    }
}

impl Serialize for SessionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(serializer),
            Self::Number(_) => Verbatim(self.text()).serialize(serializer),
        }
    }
}

pub fn pending(session: &Text) -> Text {
    Text::concat(&[b"defer:pending:", session.as_bytes()])
}

pub fn counter(session: &Text) -> Text {
    Text::concat(&[b"defer:count:", session.as_bytes()])
}

pub fn cycle(intent_hash: &Text) -> Text {
    Text::concat(&[b"defer:cycle:", intent_hash.as_bytes()])
}

/// `name` is a `resume_hash`.
pub fn token_named(name: &str) -> Text {
    Text::concat(&[b"defer:resumed:", name.as_bytes()])
}

pub fn kept(name: &str, session: &Text) -> Text {
    Text::concat(&[b"defer:kept:", name.as_bytes(), b":", session.as_bytes()])
}

pub fn displaced(session: &Text) -> Text {
    Text::concat(&[b"defer:displaced:", session.as_bytes()])
}

pub fn resume_hash(intent_hash: &Text, signal: &Text) -> Digest {
    Digest::of(Text::concat(&[intent_hash.as_bytes(), b":", signal.as_bytes()]).to_utf8().as_bytes())
}

pub fn expiry(session: &Text) -> Text {
    Text::concat(&[b"defer:expiry:", session.as_bytes()])
}
