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

pub fn token(intent_hash: &Text, signal: &Text) -> Text {
    Text::concat(&[b"defer:resumed:", resume_hash(intent_hash, signal).as_str().as_bytes()])
}

pub fn resume_hash(intent_hash: &Text, signal: &Text) -> Digest {
    Digest::of(Text::concat(&[intent_hash.as_bytes(), b":", signal.as_bytes()]).to_utf8().as_bytes())
}
