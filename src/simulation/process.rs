//! A process of the world, as the host of the protocols.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use super::network::Place;
use super::world::{Request, World};
use crate::canonical::Text;
use crate::host::{Command, Host, Level, Operand, Reply, Script, Thrown, ValueId};

/// The process whose commands take no time and never fail.
pub const OBSERVER: usize = usize::MAX;

#[derive(Clone, Copy)]
pub struct Process<'a>(pub &'a World, pub usize);

impl Process<'_> {
    pub async fn pause(self, ms: u64) {
        let _ = self.send(Command::Pause { ms: ms as f64 }).await;
    }

    /// `None` if the command is not for Redis.
    fn request(self, command: &Command) -> Option<Request> {
        let text_of = |value_id: &ValueId| self.0.text(*value_id).to_utf8().into_owned();
        let encode = |operand: &Operand| match operand {
            Operand::Text(text) => text.to_utf8().into_owned(),
            Operand::ValueId(value_id) => text_of(value_id),
        };
        let set = |key, value, seconds: &f64| {
            vec!["SET".into(), text_of(key), encode(value), "EX".into(), seconds.to_string()]
        };
        let words = match command {
            Command::Script { script, keys, arguments, .. } => {
                let head = ["EVALSHA".into(), script.sha().into(), keys.len().to_string()];
                head.into_iter().chain(keys.iter().chain(*arguments).map(encode)).collect()
            }
            Command::Get { key } => vec!["GET".into(), text_of(key)],
            Command::Set { key, value, seconds } => set(key, value, seconds),
            Command::SetIfAbsent { key, value, seconds } => [set(key, value, seconds), vec!["NX".into()]].concat(),
            Command::Del { key } => vec!["DEL".into(), text_of(key)],
            Command::Incr { key } => vec!["INCR".into(), text_of(key)],
            Command::Decr { key } => vec!["DECR".into(), text_of(key)],
            Command::Expire { key, seconds } => vec!["EXPIRE".into(), text_of(key), seconds.to_string()],
            _ => return None,
        };
        Some(Request { sender: self.1, words })
    }
}

impl Host for Process<'_> {
    fn send(&self, command: Command) -> impl Future<Output = Result<Reply, Thrown>> {
        let (Self(world, process), place) = (*self, Place::default());
        let answered = Rc::clone(&place);
        if process == OBSERVER {
            let reply = self.request(&command).map_or(Reply::Nil, |request| world.reply(world.execute(&request.words)));
            answered.set(Some(Ok(reply)));
        } else if let Some(request) = self.request(&command) {
            world.transmit(request, answered);
        } else if let Command::Pause { ms } = command {
            world.schedule(ms as u64, process, move |_| answered.set(Some(Ok(Reply::Nil))));
        } else {
            answered.set(Some(Ok(Reply::Nil)));
        }
        poll_fn(move |_| place.take().map_or(Poll::Pending, Poll::Ready))
    }

    fn compute<T: Send + 'static, Job: FnOnce() -> T>(&self, _: usize, job: Job) -> impl Future<Output = T> {
        let (result, pause) = (job(), self.send(Command::Pause { ms: self.0.below(3) as f64 }));
        async move {
            let _ = pause.await;
            result
        }
    }

    fn key(&self, raw: Text) -> Result<ValueId, Thrown> {
        Ok(self.0.store_text(raw))
    }

    fn text(&self, value_id: ValueId) -> Result<Text, Thrown> {
        Ok(self.0.text(value_id))
    }

    fn key_text(&self, raw: Text) -> Result<Text, Thrown> {
        Ok(raw)
    }

    fn store_text(&self, text: Text) -> Result<ValueId, Thrown> {
        Ok(self.0.store_text(text))
    }

    fn parse(&self, json: ValueId) -> Result<ValueId, Thrown> {
        Ok(json)
    }

    fn forgo_scripts(&self) {}

    fn claim_source(&self, _: &Script) -> bool {
        true
    }

    fn log(&self, _: Level, _: &str, fields: &impl serde::Serialize) {
        crate::host::to_json(fields);
    }

    fn timestamp(&self) -> Result<Text, Thrown> {
        Ok("2026-01-01T00:00:00.000Z".into())
    }

    fn now(&self) -> f64 {
        self.0.now() as f64
    }

    fn unique_id(&self) -> String {
        format!("{:016x}{:016x}", self.0.below(1 << 40), self.0.below(1 << 40))
    }
}
