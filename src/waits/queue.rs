//! A queue's settings and keys, and the one way in which its scripts are run.

use super::limits;
use super::seals::Seals;
use crate::canonical::Text;
use crate::envelope::SealKeys;
use crate::host::{Code, Failure, Host, Operand, Reply, Script, ScriptError};

pub const DEFAULT_NAME: &str = "default";
const FORMAT_VERSION: &str = "1";

/// In the order of their keys.
pub(super) const STATUSES: [&str; 6] = ["waiting", "ready", "running", "done", "dead", "cancelled"];

pub struct QueueOptions {
    pub name: Text,
    pub quota: Option<f64>,
    pub max_cycles: Option<f64>,
    pub retention_ms: Option<f64>,
    pub seal_keys: Option<SealKeys>,
}

pub struct Queue {
    pub(super) name: String,
    keys: Vec<Operand>,
    pub(super) quota: f64,
    pub(super) max_cycles: f64,
    pub(super) retention_ms: f64,
    pub(super) seals: Seals,
}

/// What a script does, which decides what it must agree with.
#[derive(Clone, Copy)]
pub(super) enum Access<'a> {
    Read,
    /// Changes a status, which needs no seal keys. The id names the call's receipt.
    Steer(&'a str),
    Write(&'a str),
}

/// A script's reply: a line of words, then any rows.
pub(super) struct Answer {
    head: String,
    pub rows: Vec<Text>,
}

impl Answer {
    pub fn words(&self) -> Vec<&str> {
        self.head.split(' ').collect()
    }
}

pub(super) fn foreign_reply() -> Failure {
    Code::AtomicUnavailable.with("redis.evalSha did not resolve to the script's reply")
}

impl Queue {
    /// The raw keys, in the order in which scripts take them.
    pub fn raw_keys(name: &Text) -> Result<Vec<String>, Failure> {
        let name = Self::checked_name(name)?;
        Ok(["records", "index", "chores"]
            .iter()
            .chain(&STATUSES)
            .map(|key| format!("waits:{{{name}}}:{key}"))
            .collect())
    }

    fn checked_name(name: &Text) -> Result<&str, Failure> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        name.as_str()
            .filter(|name| (1..=64).contains(&name.len()) && name.bytes().all(is_allowed))
            .ok_or_else(|| Code::InvalidArgValue.with("name must be 1 to 64 of A-Z, a-z, 0-9, \".\", \"_\" and \"-\""))
    }

    /// `keys` is what `rk` made of `raw_keys`.
    pub fn new(options: QueueOptions, keys: Vec<Text>) -> Result<Self, Failure> {
        Ok(Self {
            name: Self::checked_name(&options.name)?.into(),
            quota: limits::count("quotaPerSession", options.quota.unwrap_or(16.0), 0)?,
            max_cycles: limits::count("maxCycles", options.max_cycles.unwrap_or(3.0), 1)?,
            retention_ms: limits::span("retentionMs", options.retention_ms.unwrap_or(14.0 * 86_400_000.0))?,
            seals: Seals { keys: options.seal_keys, queue: keys[0].quoted() },
            keys: keys.into_iter().map(Operand::Text).collect(),
        })
    }

    pub(super) async fn run(
        &self,
        host: &impl Host,
        script: &'static Script,
        access: Access<'_>,
        arguments: impl IntoIterator<Item = Operand>,
    ) -> Result<Answer, Failure> {
        let mut keys = self.keys.clone();
        if let Access::Steer(id) | Access::Write(id) = access {
            keys.push(host.spell_key(format!("waits:{{{}}}:receipt:{id}", self.name).into())?.into());
        }
        let format = match access {
            Access::Write(_) if self.seals.keys.is_some() => format!("{FORMAT_VERSION} sealed"),
            Access::Write(_) => format!("{FORMAT_VERSION} plain"),
            Access::Read | Access::Steer(_) => FORMAT_VERSION.into(),
        };
        let arguments: Vec<Operand> = [Text::from(format).into()].into_iter().chain(arguments).collect();

        let mut texts = match script.run(host, &keys, &arguments).await {
            Ok(Reply::Text(head, _)) => vec![head],
            Ok(Reply::List(texts)) if !texts.is_empty() => texts,
            Ok(_) => return Err(foreign_reply()),
            Err(ScriptError::Unavailable { cause, cure }) => {
                let message = format!("Waits need Lua scripts, and Redis refused one: {cure}");
                return Err(Code::AtomicUnavailable.caused_by(Some(cause), message));
            }
            Err(error) => return Err(error.thrown().into()),
        };
        let head = texts.remove(0).to_utf8().into_owned();
        match head.strip_prefix("format ") {
            Some(stored) => Err(self.mismatch(stored)),
            None => Ok(Answer { head, rows: texts }),
        }
    }

    fn mismatch(&self, stored: &str) -> Failure {
        let problem = match stored.split_once(' ') {
            Some((FORMAT_VERSION, "sealed")) => "is sealed, so sealKeys must be given".into(),
            Some((FORMAT_VERSION, "plain")) => "is not sealed: leave sealKeys out, or use a new name".into(),
            _ => format!("has the format {stored:?}, and this release reads version {FORMAT_VERSION}"),
        };
        Code::QueueFormat.with(format!("The queue \"{}\" {problem}", self.name))
    }
}
