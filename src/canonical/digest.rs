//! A SHA-256 digest in lower-case hex, the form in which every digest is stored.

use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;

#[derive(Clone, Copy, Debug)]
pub struct Digest([u8; 64]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::from_raw(Sha256::digest(bytes).into())
    }

    pub fn from_raw(raw: [u8; 32]) -> Self {
        let mut digits = [0; 64];
        hex::encode_to_slice(raw, &mut digits).expect("32 bytes are 64 digits");
        Self(digits)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hex is ASCII")
    }

    /// Compares exactly, and in constant time.
    pub fn matches(&self, stored: &[u8]) -> bool {
        self.0.ct_eq(stored).into()
    }
}
