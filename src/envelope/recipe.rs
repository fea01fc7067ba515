//! The fields that the intent hash covers, and how they are hashed.
//!
//! The kernel nests the actor's `principal` and `role` under `actor`. The stored, flat form has them as
//! `actorPrincipal` and `actorRole`.

use crate::canonical::{Digest, JsonError, Kind, Text, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnvelopeError {
    #[error("envelope.{field} must be {expected}")]
    Field { field: &'static str, expected: &'static str },
    #[error("envelope.actor.{nested} and envelope.{flat} must agree")]
    Conflict { nested: &'static str, flat: &'static str },
    #[error("envelope {0}")]
    Json(#[from] JsonError),
}

#[derive(Clone, Copy, Debug)]
pub enum Verification {
    Verified { derived: Digest },
    Tampered { derived: Digest },
    MissingFields,
}

#[derive(Clone, Copy)]
pub struct Envelope<'a> {
    pub whole: Value<'a>,
    pub intent_hash: Option<Value<'a>>,
    pub session_id: Option<Value<'a>>,
    version: Option<Value<'a>>,
    pub kind: Option<Value<'a>>,
    pub payload: Option<Value<'a>>,
    pub nonce: Option<Value<'a>>,
    taint: Option<Value<'a>>,
    origin: Option<Value<'a>>,
    resource_refs: Option<Value<'a>>,
    actor: Option<Value<'a>>,
    principal: FlatOrNested<'a>,
    role: FlatOrNested<'a>,
}

/// A field that the flat form and the kernel's form keep in different places.
#[derive(Clone, Copy)]
struct FlatOrNested<'a> {
    flat: Option<Value<'a>>,
    nested: Option<Value<'a>>,
}

impl<'a> FlatOrNested<'a> {
    fn value(self) -> Option<Value<'a>> {
        self.flat.or(self.nested)
    }

    fn disagrees(self) -> bool {
        self.flat.zip(self.nested).is_some_and(|(flat, nested)| flat.canonical() != nested.canonical())
    }
}

fn is(value: Option<Value>, kind: Kind) -> bool {
    value.is_some_and(|value| value.kind() == kind)
}

fn require(holds: bool, field: &'static str, expected: &'static str) -> Result<(), EnvelopeError> {
    if holds { Ok(()) } else { Err(EnvelopeError::Field { field, expected }) }
}

impl<'a> Envelope<'a> {
    pub fn read(whole: Value<'a>) -> Self {
        let [intent_hash, version, kind, payload, nonce, taint, origin, resource_refs, actor, principal, role] = whole
            .members([
                "intentHash",
                "version",
                "kind",
                "payload",
                "nonce",
                "taint",
                "origin",
                "resourceRefs",
                "actor",
                "actorPrincipal",
                "actorRole",
            ]);
        let [session_id, nested_principal, nested_role] =
            actor.map_or([None; 3], |actor| actor.members(["sessionId", "principal", "role"]));
        Self {
            whole,
            intent_hash,
            session_id,
            version,
            kind,
            payload,
            nonce,
            taint,
            origin,
            resource_refs,
            actor,
            principal: FlatOrNested { flat: principal, nested: nested_principal },
            role: FlatOrNested { flat: role, nested: nested_role },
        }
    }

    /// Checks the flat form against its `intentHash`.
    pub fn verify(&self) -> Result<Verification, EnvelopeError> {
        if self.principal.flat.is_none() { Ok(Verification::MissingFields) } else { self.verify_either_form() }
    }

    pub fn verify_either_form(&self) -> Result<Verification, EnvelopeError> {
        if self.require_verification_fields().is_err() {
            return Ok(Verification::MissingFields);
        }
        let derived = self.digest()?;
        let matches = self.intent_hash.and_then(Value::text).is_some_and(|stored| derived.matches(stored.as_bytes()));
        Ok(if matches && self.require_agreement().is_ok() {
            Verification::Verified { derived }
        } else {
            Verification::Tampered { derived }
        })
    }

    /// The hash of a complete envelope in either form.
    pub fn intent_hash(&self) -> Result<Digest, EnvelopeError> {
        require(is(self.kind, Kind::String), "kind", "a string")?;
        require(is(self.actor, Kind::Object), "actor", "an object")?;
        require(is(self.session_id, Kind::String) || is(self.session_id, Kind::Number), "actor.sessionId", "a string")?;
        self.require_verification_fields()?;
        self.require_agreement()?;
        self.digest()
    }

    /// The members that turn the kernel's form into the flat one, each after a comma. `None` if it is flat
    /// already, or would not verify.
    pub fn flattening(&self) -> Option<Text> {
        let (None, Some(principal)) = (self.principal.flat, self.principal.nested) else { return None };
        let Ok(Verification::Verified { .. }) = self.verify_either_form() else { return None };
        let mut members: Vec<&[u8]> = vec![b",\"actorPrincipal\":", principal.source()];
        if let (None, Some(role)) = (self.role.flat, self.role.nested) {
            members.extend([b",\"actorRole\":", role.source()]);
        }
        Some(Text::concat(&members))
    }

    fn require_verification_fields(&self) -> Result<(), EnvelopeError> {
        require(is(self.version, Kind::Number), "version", "a number")?;
        require(is(self.nonce, Kind::String), "nonce", "a string")?;
        require(is(self.taint, Kind::String), "taint", "a string")?;
        require(
            is(self.principal.value(), Kind::String),
            "actorPrincipal",
            "a string (or set envelope.actor.principal)",
        )
    }

    /// Only one of the two places is hashed, and an application may read the other.
    fn require_agreement(&self) -> Result<(), EnvelopeError> {
        if self.principal.disagrees() {
            return Err(EnvelopeError::Conflict { nested: "principal", flat: "actorPrincipal" });
        }
        if self.role.disagrees() {
            return Err(EnvelopeError::Conflict { nested: "role", flat: "actorRole" });
        }
        Ok(())
    }

    /// The members are listed in canonical order. `principal` is known to be present.
    fn digest(&self) -> Result<Digest, EnvelopeError> {
        require(self.actor.is_some() && !is(self.actor, Kind::Null), "actor", "an object")?;
        let mut text = Vec::with_capacity(self.whole.span().len() + 64);
        write_members(
            &mut text,
            &[
                ("{\"actor\":{\"principal\":", self.principal.value()),
                (",\"role\":", self.role.value()),
                (",\"sessionId\":", self.session_id),
            ],
        )?;
        write_members(
            &mut text,
            &[
                (",\"kind\":", self.kind),
                (",\"nonce\":", self.nonce),
                (",\"origin\":", self.origin),
                (",\"payload\":", self.payload),
                (",\"resourceRefs\":", self.resource_refs),
                (",\"taint\":", self.taint),
                (",\"version\":", self.version),
            ],
        )?;
        Ok(Digest::of(&text))
    }
}

/// Writes those that are present, and closes their object.
fn write_members(out: &mut Vec<u8>, members: &[(&str, Option<Value>)]) -> Result<(), JsonError> {
    for (lead, value) in members {
        if let Some(value) = value {
            out.extend_from_slice(lead.as_bytes());
            value.write_canonical(out)?;
        }
    }
    out.push(b'}');
    Ok(())
}
