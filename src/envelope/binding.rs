//! The resource binding: the kernel's own hash of a live envelope. Unlike the stored recipe, it covers the whole actor.

use crate::canonical::{Digest, Document, JsonError, Text};

#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Bound,
    Unbound { derived: Digest },
}

impl Binding {
    /// `fields` is the JSON of an object that holds the hashed fields and no others.
    pub fn check(fields: &Text, stored: &Text) -> Result<Self, JsonError> {
        let derived = Digest::of(&Document::parse(fields)?.root().canonical()?);
        Ok(if derived.matches(stored.as_bytes()) { Self::Bound } else { Self::Unbound { derived } })
    }
}
