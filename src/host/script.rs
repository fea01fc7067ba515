//! Runs a Lua script by its digest, and tells from an error what Redis did with it.

use std::sync::OnceLock;

use sha1::{Digest, Sha1};

use super::{Command, Host, Operand, Reply, Thrown};

#[derive(Debug)]
pub struct Script {
    pub source: &'static str,
    sha: OnceLock<String>,
}

impl Script {
    pub const fn new(source: &'static str) -> Self {
        Self { source, sha: OnceLock::new() }
    }

    pub fn sha(&self) -> &str {
        self.sha.get_or_init(|| hex::encode(Sha1::digest(self.source)))
    }

    /// A server that lacks the script is sent its source, which also caches it.
    pub async fn run(
        &'static self,
        host: &impl Host,
        keys: &[Operand],
        arguments: &[Operand],
    ) -> Result<Reply, ScriptError> {
        let send = |by_source| host.send(Command::Script { script: self, by_source, keys, arguments });
        match send(false).await {
            Err(thrown) if thrown.message.starts_with("NOSCRIPT") => send(true).await,
            answer => answer,
        }
        .map_err(ScriptError::from)
    }
}

#[derive(Clone, Debug)]
pub enum ScriptError {
    /// Scripts cannot run here, or not on these keys together. Nothing changed.
    Unavailable(Thrown),
    /// Redis answered with an error. Nothing changed.
    Refused(Thrown),
    /// No answer came, so the script may have run.
    Unanswered(Thrown),
}

/// The words with which Redis begins an error. Clients' error classes differ, and wrappers lose them. An unlisted
/// word counts as no answer, which is the safe mistake.
const ERROR_WORDS: [&str; 16] = [
    "ASK",
    "BUSY",
    "CLUSTERDOWN",
    "CROSSSLOT",
    "ERR",
    "LOADING",
    "MASTERDOWN",
    "MISCONF",
    "MOVED",
    "NOAUTH",
    "NOPERM",
    "NOREPLICAS",
    "OOM",
    "READONLY",
    "TRYAGAIN",
    "WRONGTYPE",
];

/// In lower case, as Redis 6.2 to 8 and Valkey word them.
const SIGNS_OF_NO_SCRIPTING: [&str; 5] = [
    "crossslot",
    "unknown command",
    "no permissions to run the 'eval",
    "the user executing the script can't run this command",
    "acl failure in script",
];

impl From<Thrown> for ScriptError {
    fn from(thrown: Thrown) -> Self {
        let word = thrown.message.split(' ').next().unwrap_or_default();
        if !ERROR_WORDS.contains(&word) {
            return Self::Unanswered(thrown);
        }
        let message = thrown.message.to_ascii_lowercase();
        if SIGNS_OF_NO_SCRIPTING.iter().any(|sign| message.contains(sign)) {
            Self::Unavailable(thrown)
        } else {
            Self::Refused(thrown)
        }
    }
}

impl ScriptError {
    pub fn thrown(self) -> Thrown {
        let (Self::Unavailable(thrown) | Self::Refused(thrown) | Self::Unanswered(thrown)) = self;
        thrown
    }
}
