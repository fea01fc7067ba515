//! Reads keys on either path. A script reads them at one moment, and on the master.

use std::cell::Cell;

use super::{Scripting, atomic};
use crate::canonical::Text;
use crate::host::{Command, Failure, Host, Reply, ValueId};

/// What a key holds.
pub(super) struct Stored {
    pub key: ValueId,
    pub reply: Reply,
    /// Its SHA-1, if a script read it. That still names the stored bytes when the client decodes them lossily.
    pub digest: Option<Text>,
}

impl Stored {
    pub fn text(&self) -> Option<&Text> {
        if let Reply::Text(text, _) = &self.reply { Some(text) } else { None }
    }
}

pub(super) struct Reader {
    pub scripting: Scripting,
    /// It is cleared if scripts turn out not to work.
    pub is_atomic: Cell<bool>,
}

impl Reader {
    pub fn new(scripting: Scripting) -> Result<Self, Failure> {
        Ok(Self { scripting, is_atomic: scripting.is_chosen()?.into() })
    }

    pub async fn pair(&self, host: &impl Host, keys: [ValueId; 2]) -> Result<[Stored; 2], Failure> {
        if self.is_atomic.get() {
            match atomic::read(host, keys, self.scripting).await? {
                Some(stored) => return Ok(stored),
                None => self.is_atomic.set(false),
            }
        }
        let [first, second] = keys.map(|key| {
            let reply = host.send(Command::Get { key });
            async move {
                // A key of another type holds no text, and a park may overwrite it.
                let reply =
                    reply.await.or_else(|it| if it.message.contains("WRONGTYPE") { Ok(Reply::Nil) } else { Err(it) });
                reply.map(|reply| Stored { key, reply, digest: None })
            }
        });
        let (first, second) = (first.await, second.await);
        Ok([first?, second?])
    }
}
