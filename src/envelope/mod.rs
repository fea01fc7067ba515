//! What makes an envelope trustworthy: the recipe of its hash, the check of a stored one, and seals.

mod recipe;
mod seal;

pub use recipe::{Envelope, EnvelopeError, Verification};
pub use seal::{SealKeyError, SealKeys};
