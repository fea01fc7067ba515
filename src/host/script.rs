//! Runs a Lua script by its digest.

use std::sync::OnceLock;

use sha1::{Digest, Sha1};

use super::script_error::is_slot_migrating;
use super::{Command, Host, Operand, Reply, ScriptError, Thrown};

/// How often a call sends the digest again because another call has sent the source. After that it sends the source
/// itself, since the other may have gone to another node, or been lost.
const MAX_RESENDS_BY_DIGEST: u32 = 8;

const MIGRATION_PATIENCE_MS: f64 = 3000.0;
const FIRST_PAUSE_MS: f64 = 20.0;
const LONGEST_PAUSE_MS: f64 = 250.0;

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

    /// While the keys' slot moves between a cluster's nodes, the script is tried again for a few seconds.
    pub async fn run(
        &'static self,
        host: &impl Host,
        keys: &[Operand],
        arguments: &[Operand],
    ) -> Result<Reply, ScriptError> {
        let (mut deadline, mut pause) = (None, FIRST_PAUSE_MS);
        loop {
            let thrown = match self.send(host, keys, arguments).await {
                Ok(reply) => return Ok(reply),
                Err(thrown) => thrown,
            };
            let now = host.now();
            if !is_slot_migrating(&thrown) || now >= *deadline.get_or_insert(now + MIGRATION_PATIENCE_MS) {
                return Err(ScriptError::new(thrown, self.source));
            }
            let _ = host.send(Command::Pause { ms: pause }).await;
            pause = (pause * 2.0).min(LONGEST_PAUSE_MS);
        }
    }

    /// A server that lacks the script is sent its source, which also caches it. In a burst one call does that, and the
    /// rest send the digest again behind it. No call waits for another, so one that is never answered delays none.
    async fn send(&'static self, host: &impl Host, keys: &[Operand], arguments: &[Operand]) -> Result<Reply, Thrown> {
        let send = |by_source| host.send(Command::Script { script: self, by_source, keys, arguments });
        for _ in 0..=MAX_RESENDS_BY_DIGEST {
            match send(false).await {
                Err(thrown) if thrown.message.starts_with("NOSCRIPT") => {}
                answer => return answer,
            }
            if host.claim_source(self) {
                break;
            }
        }
        send(true).await
    }
}
