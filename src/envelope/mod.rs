//! What makes an envelope trustworthy: the recipe of its hash, the check of a stored one, and seals.

mod binding;
mod recipe;
mod seal;

pub use binding::Binding;
pub use recipe::{Envelope, EnvelopeError, Verification};
pub use seal::{SealKeyError, SealKeys};
