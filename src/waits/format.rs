//! A queue's `format`: its version, whether it is sealed, the ids of its seal keys, and whether it is encrypted.
//!
//! An operation that needs the keys runs only if the stored text is one that this process has approved. So a process
//! whose keys are not the queue's stores and claims nothing.

use super::queue::Queue;
use crate::host::Failure;

const MAX_KEYS: usize = 32;

/// It ends the format from the first time that a process with `encryptionKeys` stores or claims anything.
pub const ENCRYPTED: &str = " encrypted";

pub const OTHER_KEYS: &str =
    "is sealed under a key that is not among this process's sealKeys: look for a stray space or newline";

/// Whether `migrate` must convert the queue before anything can be written to it.
pub fn is_old(format: &str) -> bool {
    matches!(format.split(' ').next(), Some("1" | "2" | "3-upgrading"))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Sealing {
    /// The first park or signal decides.
    #[default]
    Undecided,
    Plain,
    /// The ids of the keys in use, oldest first, and of those that have been rotated out, newest first. The first
    /// release stored no ids, so `keys` may be empty.
    Sealed {
        keys: Vec<String>,
        retired: Vec<String>,
    },
}

impl Sealing {
    /// `None` if this is not format 3.
    pub fn parse(format: &str) -> Option<Self> {
        let ids = |list: &str| list.split_terminator(',').map(String::from).collect();
        match format.trim_end_matches(ENCRYPTED).split(' ').collect::<Vec<_>>()[..] {
            [""] | ["3"] => Some(Self::Undecided),
            ["3", "plain"] => Some(Self::Plain),
            ["3", "sealed", keys, retired] => Some(Self::Sealed { keys: ids(keys), retired: ids(retired) }),
            _ => None,
        }
    }

    pub fn format(&self) -> String {
        match self {
            Self::Undecided => "3".into(),
            Self::Plain => "3 plain".into(),
            Self::Sealed { keys, retired } => format!("3 sealed {} {}", keys.join(","), retired.join(",")),
        }
    }

    /// Whether this process must verify a stored seal, because the queue has no ids to compare its keys with.
    pub fn needs_proof(&self, queue: &Queue) -> bool {
        matches!(self, Self::Sealed { keys, .. } if keys.is_empty())
            && queue.settings.seals.is_sealed()
            && !queue.has_proven_keys.get()
    }

    /// What the queue's sealing becomes when this process uses it, or why it may not.
    ///
    /// A process that holds one of the queue's keys is trusted to add its others, which is how a rotation brings in a
    /// new key. A worker also retires the keys that are older than all of its own, since it would take what they seal
    /// for a forgery. A retired key comes back only if a process seals with it.
    pub fn admit(self, queue: &Queue, is_worker: bool) -> Result<Self, Failure> {
        let is_unproven = self.needs_proof(queue);
        let (own, mut keys, mut retired) = match (queue.settings.seals.key_ids(), self) {
            (None, Self::Undecided | Self::Plain) => return Ok(Self::Plain),
            (None, Self::Sealed { .. }) => return Err(queue.mismatch("is sealed, so sealKeys must be given")),
            (Some(_), Self::Plain) => {
                return Err(queue.mismatch("is not sealed: leave sealKeys out, or use a new name"));
            }
            (Some(own), Self::Undecided) => (own, Vec::new(), Vec::new()),
            (Some(own), Self::Sealed { keys, retired }) => (own, keys, retired),
        };
        if is_unproven || !keys.is_empty() && !own.iter().any(|id| keys.contains(id)) {
            return Err(queue.mismatch(OTHER_KEYS));
        }
        for (at, id) in own.iter().enumerate().take(MAX_KEYS).rev() {
            if !keys.contains(id) && (at == 0 || !retired.contains(id)) {
                keys.push(id.clone());
            }
        }
        keys.drain(..keys.len().saturating_sub(MAX_KEYS));
        while is_worker && keys.len() > 1 && !own.contains(&keys[0]) {
            retired.insert(0, keys.remove(0));
        }
        retired.truncate(MAX_KEYS);
        Ok(Self::Sealed { keys, retired })
    }

    /// Whether the queue has a key that this process lacks, and that is newer than one of its own.
    pub fn is_ahead_of(&self, own: &[String]) -> bool {
        let Self::Sealed { keys, .. } = self else { return false };
        keys.iter().skip_while(|id| !own.contains(id)).any(|id| !own.contains(id))
    }
}
