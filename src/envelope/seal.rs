//! Seals: HMAC-SHA-256 under keys that Redis never sees. The intent hash has no key, so anyone can recompute it.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::canonical::Digest;

const MIN_KEY_BYTES: usize = 32;

/// No message shows a key, or its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SealKeyError {
    #[error("sealKeys must hold at least one key")]
    Empty,
    #[error("sealKeys[{0}] must be at least {MIN_KEY_BYTES} bytes long")]
    Short(usize),
}

/// The first key seals, and any of them opens. It has no `Debug`, so that it cannot be printed.
#[derive(Clone)]
pub struct SealKeys(Vec<Vec<u8>>);

impl SealKeys {
    pub fn new(keys: Vec<Vec<u8>>) -> Result<Self, SealKeyError> {
        match keys.iter().position(|key| key.len() < MIN_KEY_BYTES) {
            Some(index) => Err(SealKeyError::Short(index)),
            None if keys.is_empty() => Err(SealKeyError::Empty),
            None => Ok(Self(keys)),
        }
    }

    /// The seal of the pieces, joined.
    pub fn seal(&self, pieces: &[&[u8]]) -> Digest {
        sign(&self.0[0], pieces)
    }

    /// The seal of the pieces under each key in turn.
    pub fn seal_with_each(&self, pieces: &[&[u8]]) -> Vec<Digest> {
        self.0.iter().map(|key| sign(key, pieces)).collect()
    }

    pub fn accepts(&self, pieces: &[&[u8]], seal: &[u8]) -> bool {
        self.0.iter().any(|key| sign(key, pieces).matches(seal))
    }
}

fn sign(key: &[u8], pieces: &[&[u8]]) -> Digest {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    pieces.iter().for_each(|piece| mac.update(piece));
    Digest::from_raw(mac.finalize().into_bytes().into())
}
