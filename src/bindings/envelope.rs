//! The synchronous functions of an envelope. Each takes JSON.

use napi::Either;
use napi_derive::napi;

use super::value::{Fault, or_fault};
use crate::canonical::{Document, Text};
use crate::envelope::{Binding, Envelope, EnvelopeError, Verification};

/// An envelope counts as nested in its blob, so that these functions and resume agree on the limit.
fn with_envelope<T>(json: &Text, read: impl FnOnce(&Envelope) -> Result<T, EnvelopeError>) -> Either<T, Fault> {
    let result =
        Document::parse_inside(json, 1).map_err(Into::into).and_then(|json| read(&Envelope::read(json.root())));
    or_fault(result.map_err(Into::into))
}

/// `true` if it verifies, `false` if it lacks the fields, and else the hash that it should have had.
#[napi(catch_unwind)]
pub fn verify_envelope(json: Text) -> Either<Either<bool, Text>, Fault> {
    with_envelope(&json, |envelope| {
        Ok(match envelope.verify()? {
            Verification::Verified { .. } => Either::A(true),
            Verification::MissingFields => Either::A(false),
            Verification::Tampered { derived } => Either::B(derived.as_str().into()),
        })
    })
}

#[napi(catch_unwind)]
pub fn intent_hash(json: Text) -> Either<Text, Fault> {
    with_envelope(&json, |envelope| Ok(envelope.intent_hash()?.as_str().into()))
}

/// `true` if the fields hash to `stored`, and else the hash that they have.
#[napi(catch_unwind)]
pub fn verify_binding(fields: Text, stored: Text) -> Either<Either<bool, Text>, Fault> {
    or_fault(match Binding::check(&fields, &stored) {
        Ok(Binding::Bound) => Ok(Either::A(true)),
        Ok(Binding::Unbound { derived }) => Ok(Either::B(derived.as_str().into())),
        Err(error) => Err(EnvelopeError::from(error).into()),
    })
}
