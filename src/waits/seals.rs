//! A queue's seals. The text that a seal covers has one field on each line. Only the last field can hold a newline, so
//! two different sets of fields never give the same text.

use std::collections::HashMap;
use std::sync::Arc;

use super::address::quoted;
use super::approval::Approval;
use crate::canonical::{Digest, Text};
use crate::envelope::SealKeys;

/// An unsealed queue makes no seal, and accepts whatever is stored.
#[derive(Clone)]
pub struct Seals(Option<Arc<Sealer>>);

struct Sealer {
    keys: SealKeys,
    /// The key of the queue's records, JSON-quoted.
    queue: String,
    key_ids: Vec<String>,
}

/// The seals of a wait that defers, and by name those of the signals that it has heard. The first key makes them, so
/// after a deferral the wait no longer depends on a key that is being retired.
#[derive(Clone, Debug, Default)]
pub struct Resealed {
    pub wait: Option<String>,
    pub signals: HashMap<String, String>,
    /// The wait's approval from now on, and its seal.
    pub approval: Option<Box<Approval>>,
    pub approval_seal: Option<String>,
}

/// What a seal covers, besides the queue.
#[derive(Clone, Copy)]
pub enum Sealed<'a> {
    Wait {
        id: &'a str,
        condition: &'a str,
        body: &'a [u8],
    },
    /// It covers the digest of the data, so it can be checked when the data is left out. An absent part is empty.
    Signal {
        address: &'a str,
        wait_id: &'a str,
        by: &'a str,
        data_digest: &'a str,
    },
    /// A signal that a wait had heard when it deferred. `place` is that of `Sealed::place`, so the signal cannot be
    /// given to another wait, or to this one twice.
    KeptSignal {
        address: &'a str,
        place: &'a str,
        by: &'a str,
        data_digest: &'a str,
    },
    Approval {
        id: &'a str,
        json: &'a [u8],
    },
    /// As the first release sealed it.
    PrefixedSignal {
        address: &'a str,
        data: &'a str,
    },
}

impl Sealed<'_> {
    /// The wait's id and the signal's number. An erased veto is marked, so that it cannot pass for a vote.
    pub fn place(wait_id: &str, seq: i64, is_erased: bool) -> String {
        format!("{wait_id} {seq}{}", if is_erased { " erased" } else { "" })
    }
}

impl Sealer {
    fn message<'a>(&'a self, sealed: Sealed<'a>) -> Vec<&'a [u8]> {
        let (label, lines): (&str, &[&[u8]]) = match sealed {
            Sealed::Wait { id, condition, body } => {
                ("adjudicate-wait-v1", &[id.as_bytes(), condition.as_bytes(), body])
            }
            Sealed::Signal { address, wait_id, by, data_digest } => {
                ("adjudicate-signal-v2", &[address, wait_id, by, data_digest].map(str::as_bytes))
            }
            Sealed::KeptSignal { address, place, by, data_digest } => {
                ("adjudicate-kept-signal-v2", &[address, place, by, data_digest].map(str::as_bytes))
            }
            Sealed::Approval { id, json } => ("adjudicate-approval-v1", &[id.as_bytes(), json]),
            Sealed::PrefixedSignal { address, data } => ("adjudicate-signal-v1", &[address, data].map(str::as_bytes)),
        };
        let lines = [self.queue.as_bytes()].into_iter().chain(lines.iter().copied());
        [label.as_bytes()].into_iter().chain(lines.flat_map(|line| [&b"\n"[..], line])).collect()
    }
}

impl Seals {
    pub fn new(keys: Option<SealKeys>, records_key: &Text) -> Self {
        Self(keys.map(|keys| {
            let queue = quoted(records_key);
            let ids = keys.seal_with_each(&[b"adjudicate-key-v1\n", queue.as_bytes()]);
            let key_ids = ids.iter().map(|id| id.as_str()[..16].into()).collect();
            Arc::new(Sealer { keys, queue, key_ids })
        }))
    }

    /// A name for each key, which tells nothing of the key. `None` if the queue is not sealed.
    pub fn key_ids(&self) -> Option<&[String]> {
        self.0.as_ref().map(|sealer| &sealer.key_ids[..])
    }

    pub fn is_sealed(&self) -> bool {
        self.0.is_some()
    }

    pub fn seal(&self, sealed: Sealed) -> Option<String> {
        self.0.as_ref().map(|sealer| sealer.keys.seal(&sealer.message(sealed)).as_str().into())
    }

    pub fn accepts(&self, sealed: Sealed, seal: &str) -> bool {
        self.0.as_ref().is_none_or(|sealer| sealer.keys.accepts(&sealer.message(sealed), seal.as_bytes()))
    }
}

/// Empty if there is no data.
pub fn data_digest(data: &[u8]) -> String {
    if data.is_empty() { String::new() } else { Digest::of(data).as_str().into() }
}
