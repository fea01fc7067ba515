//! A blob's seal: its last member, covering the rest of its exact text and the key that it is stored under.

use crate::canonical::Text;
use crate::envelope::SealKeys;
use crate::host::{Host, Thrown, ValueId};

const LABEL: &[u8] = b"adjudicate-seal-v1\n";
const OPENING: &[u8] = b",\"seal\":\"";
const CLOSING: &[u8] = b"\"}";

#[derive(Clone)]
pub(super) struct Sealer {
    keys: SealKeys,
    quoted_key: Text,
}

impl Sealer {
    pub fn new(host: &impl Host, keys: Option<SealKeys>, pending: ValueId) -> Result<Option<Self>, Thrown> {
        keys.map(|keys| Ok(Self { keys, quoted_key: host.text(pending)?.quoted() })).transpose()
    }

    /// `members` is the blob without its seal and its closing brace.
    fn message<'a>(&'a self, members: &'a [u8]) -> [&'a [u8]; 5] {
        [LABEL, self.quoted_key.as_bytes(), b"\n", members, b"}"]
    }

    pub fn seal(&self, blob: &Text) -> Text {
        let members = &blob.as_bytes()[..blob.len() - 1];
        Text::concat(&[members, OPENING, self.keys.seal(&self.message(members)).as_str().as_bytes(), CLOSING])
    }

    pub fn accepts(&self, blob: &Text) -> bool {
        let parts = blob.as_bytes().strip_suffix(CLOSING).and_then(<[u8]>::split_last_chunk::<64>);
        parts.is_some_and(|(rest, seal)| {
            rest.strip_suffix(OPENING).is_some_and(|members| self.keys.accepts(&self.message(members), seal))
        })
    }
}
