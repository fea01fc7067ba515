//! A queue's settings and keys.

use std::cell::{Cell, RefCell};

use super::cipher::Cipher;
use super::limits;
use super::seals::Seals;
use crate::canonical::Text;
use crate::envelope::SealKeys;
use crate::host::{Code, Failure, Operand};

pub const DEFAULT_NAME: &str = "default";

/// In the order in which the script takes them.
const KEYS: [&str; 11] =
    ["records", "index", "chores", "waiting", "ready", "running", "done", "dead", "cancelled", "timedOut", "notices"];

#[derive(Default)]
pub struct QueueOptions {
    pub name: Text,
    pub quota: Option<f64>,
    pub max_cycles: Option<f64>,
    pub retention_ms: Option<f64>,
    pub max_request_bytes: Option<f64>,
    pub seal_keys: Option<SealKeys>,
    pub encryption_keys: Option<SealKeys>,
    /// Whether its client has replicas acknowledge each script that may write. `None` if it does so while the master has one.
    pub is_replicated: Option<bool>,
    pub allows_eviction: bool,
}

/// What the calls of a queue depend on. It can go to another thread.
#[derive(Clone)]
pub struct Settings {
    /// `None` if there is no limit.
    pub quota: Option<u32>,
    pub max_cycles: u32,
    pub retention_ms: u64,
    pub max_request_bytes: usize,
    pub seals: Seals,
    pub cipher: Cipher,
}

pub struct Queue {
    pub(super) name: String,
    pub(super) keys: Vec<Operand>,
    pub(super) settings: Settings,
    pub(super) is_replicated: Option<bool>,
    pub(super) allows_eviction: bool,
    /// When a script last asked Redis about its replicas and its eviction policy.
    pub(super) checked_at: Cell<Option<f64>>,
    /// The queue's format, as Redis last gave it.
    pub(super) format: RefCell<String>,
    /// Whether a seal stored in the queue has verified under this process's keys.
    pub(super) has_proven_keys: Cell<bool>,
    /// When a call of this object last began a batch of a migration that has not ended.
    pub(super) migrating_since: Cell<Option<f64>>,
}

impl Queue {
    /// The raw keys, in the order in which the script takes them.
    pub fn raw_keys(name: &Text) -> Result<Vec<String>, Failure> {
        let name = Self::checked_name(name)?;
        Ok(KEYS.iter().map(|key| format!("waits:{{{name}}}:{key}")).collect())
    }

    fn checked_name(name: &Text) -> Result<&str, Failure> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        name.as_str()
            .filter(|name| (1..=64).contains(&name.len()) && name.bytes().all(is_allowed))
            .ok_or_else(|| Code::InvalidArgValue.with("name must be 1 to 64 of A-Z, a-z, 0-9, \".\", \"_\" and \"-\""))
    }

    /// `keys` is what `rk` made of `raw_keys`.
    pub fn new(options: QueueOptions, keys: Vec<Text>) -> Result<Self, Failure> {
        let quota = limits::count("quotaPerSession", options.quota.unwrap_or(16.0), 0)?;
        let settings = Settings {
            quota: Some(quota).filter(|&quota| quota < u32::MAX),
            max_cycles: limits::count("maxCycles", options.max_cycles.unwrap_or(3.0), 1)?,
            retention_ms: limits::span("retentionMs", options.retention_ms.unwrap_or(14.0 * 86_400_000.0))?,
            max_request_bytes: limits::count("maxRequestBytes", options.max_request_bytes.unwrap_or(f64::INFINITY), 1)?
                as usize,
            seals: Seals::new(options.seal_keys, &keys[0]),
            cipher: Cipher::new(options.encryption_keys, &keys[0]),
        };
        let (name, keys) = (Self::checked_name(&options.name)?.into(), keys.into_iter().map(Operand::Text).collect());
        Ok(Self {
            name,
            keys,
            settings,
            is_replicated: options.is_replicated,
            allows_eviction: options.allows_eviction,
            checked_at: Cell::default(),
            format: RefCell::default(),
            has_proven_keys: false.into(),
            migrating_since: Cell::default(),
        })
    }

    pub(super) fn receipt_key(&self, script_id: &str) -> Text {
        format!("waits:{{{}}}:receipt:{script_id}", self.name).into()
    }

    /// Whether the queue, as last seen, takes only encrypted contents, and this process has no key.
    pub(super) fn lacks_cipher(&self) -> bool {
        self.format.borrow().ends_with(super::format::ENCRYPTED) && !self.settings.cipher.has_keys()
    }

    pub(super) fn mismatch(&self, problem: &str) -> Failure {
        Code::QueueFormat.with(format!("The queue \"{}\" {problem}", self.name))
    }
}
