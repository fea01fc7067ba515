//! What makes an envelope trustworthy: the recipe of its hash, and the check of a stored one.

mod recipe;

pub use recipe::{Envelope, EnvelopeError, Verification};
