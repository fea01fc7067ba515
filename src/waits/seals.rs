//! A queue's two seals. Each is stored before what it guards, with a space between; an unsealed queue stores "-".

use super::address::Address;
use crate::canonical::Text;
use crate::envelope::SealKeys;

#[derive(Clone)]
pub struct Seals {
    pub keys: Option<SealKeys>,
    /// The key of the queue's records, JSON-quoted.
    pub queue: Text,
}

/// What a seal covers, besides the queue.
#[derive(Clone, Copy)]
pub enum Sealed<'a> {
    Wait { id: &'a Text, address: &'a Address, body: &'a Text },
    Signal { address: &'a Address, data: &'a [u8] },
}

impl Seals {
    /// One field a line. Only the last is free text.
    fn message<'a>(&'a self, sealed: Sealed<'a>) -> Vec<&'a [u8]> {
        let queue = self.queue.as_bytes();
        match sealed {
            Sealed::Wait { id, address, body } => {
                vec![
                    b"adjudicate-wait-v1\n",
                    queue,
                    b"\n",
                    id.as_bytes(),
                    b"\n",
                    address.json.as_bytes(),
                    b"\n",
                    body.as_bytes(),
                ]
            }
            Sealed::Signal { address, data } => {
                vec![b"adjudicate-signal-v1\n", queue, b"\n", address.json.as_bytes(), b"\n", data]
            }
        }
    }

    /// The stored form: a wait's seal and its address, or a signal's seal and its data.
    pub fn stamp(&self, sealed: Sealed) -> Text {
        let seal = self.keys.as_ref().map(|keys| keys.seal(&self.message(sealed)));
        let guarded = match sealed {
            Sealed::Wait { address, .. } => address.json.as_bytes(),
            Sealed::Signal { data, .. } => data,
        };
        Text::concat(&[seal.as_ref().map_or("-", |seal| seal.as_str()).as_bytes(), b" ", guarded])
    }

    pub fn accepts(&self, sealed: Sealed, seal: &str) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.accepts(&self.message(sealed), seal.as_bytes()))
    }
}
