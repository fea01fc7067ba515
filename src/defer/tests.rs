//! The protocols without Node: a store in memory, and calls stepped one command at a time in a seeded order.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::*;
use crate::canonical::{Document, Text};
use crate::envelope::Envelope;
use crate::host::{Command, Held, Host, Level, Operand, Reply, Thrown};

#[derive(Default)]
struct World {
    store: RefCell<HashMap<Text, Text>>,
    held: RefCell<Vec<Text>>,
    /// The command with this number runs, and then rejects.
    loses_reply: Option<u32>,
    commands: Cell<u32>,
}

impl World {
    fn hold(&self, text: Text) -> Held {
        self.held.borrow_mut().push(text);
        Held(self.held.borrow().len() as u32 - 1)
    }

    fn text(&self, held: Held) -> Text {
        self.held.borrow()[held.0 as usize].clone()
    }

    fn reply(&self, text: Text) -> Reply {
        Reply::Text(text.clone(), self.hold(text))
    }

    fn put(&self, key: Held, value: Operand) -> Reply {
        let value = match value {
            Operand::Text(text) => text,
            Operand::Held(held) => self.text(held),
        };
        self.store.borrow_mut().insert(self.text(key), value);
        self.reply("OK".into())
    }

    fn add(&self, key: Held, step: i32) -> Reply {
        let old = self.store.borrow().get(&self.text(key)).map_or(0, |count| count.to_utf8().parse().unwrap());
        self.put(key, Operand::Text((old + step).to_string().into()));
        Reply::Number((old + step).into())
    }

    fn run(&self, command: Command) -> Reply {
        let get = |key| self.store.borrow().get(&self.text(key)).cloned();
        match command {
            Command::Get { key } => get(key).map_or(Reply::Nil, |text| self.reply(text)),
            Command::SetIfAbsent { key, .. } if get(key).is_some() => Reply::Nil,
            Command::Set { key, value, .. } | Command::SetIfAbsent { key, value, .. } => self.put(key, value),
            Command::Del { key } => Reply::Number(self.store.borrow_mut().remove(&self.text(key)).map_or(0.0, |_| 1.0)),
            Command::Incr { key } => self.add(key, 1),
            Command::Decr { key } => self.add(key, -1),
            _ => Reply::Nil,
        }
    }
}

impl Host for World {
    fn send(&self, command: Command) -> impl Future<Output = Result<Reply, Thrown>> {
        let (reply, mut in_flight) = (self.run(command), true);
        let is_lost = self.loses_reply == Some(self.commands.replace(self.commands.get() + 1));
        poll_fn(move |_| match (std::mem::take(&mut in_flight), is_lost) {
            (true, _) => Poll::Pending,
            (_, true) => Poll::Ready(Err(Thrown { value: Held(0), message: String::new() })),
            _ => Poll::Ready(Ok(reply.clone())),
        })
    }

    fn compute<T: Send + 'static, Job: FnOnce() -> T>(&self, _: usize, job: Job) -> impl Future<Output = T> {
        std::future::ready(job())
    }

    fn key(&self, raw: Text) -> Result<Held, Thrown> {
        Ok(self.hold(raw))
    }

    fn key_text(&self, key: Held) -> Result<Text, Thrown> {
        Ok(self.text(key))
    }

    fn parse(&self, json: Held) -> Result<Held, Thrown> {
        Ok(json)
    }

    fn spell_key(&self, raw: Text) -> Result<Text, Thrown> {
        Ok(raw)
    }

    fn now(&self) -> f64 {
        0.0
    }

    fn forgo_scripts(&self) {}

    fn log(&self, _: Level, _: &str, _: &impl serde::Serialize) {}

    fn timestamp(&self) -> Result<Text, Thrown> {
        Ok("2026-01-01T00:00:00.000Z".into())
    }

    fn unique_id(&self) -> String {
        format!("{:032x}", self.hold(Text::default()).0)
    }
}

/// Polls the futures in an order drawn from the seed, until all have ended.
fn interleave<F: Future>(mut seed: u64, futures: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut running: Vec<Pin<Box<F>>> = futures.into_iter().map(Box::pin).collect();
    let mut outputs = Vec::new();
    while !running.is_empty() {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let turn = (seed >> 33) as usize % running.len();
        if let Poll::Ready(output) = running[turn].as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            outputs.push(output);
            running.swap_remove(turn);
        }
    }
    outputs
}

fn with_parked_intent(loses_reply: Option<u32>) -> World {
    let fields = r#""version":2,"kind":"k","nonce":"n","taint":"TRUSTED","actor":{"sessionId":"s","principal":"user"}"#;
    let unhashed = Text::from(format!("{{{fields}}}"));
    let hash = Envelope::read(Document::parse(&unhashed).unwrap().root()).intent_hash().unwrap();
    let blob = Text::from(format!(r#"{{"envelope":{{{fields},"intentHash":"{}"}},"signal":"go"}}"#, hash.as_str()));
    let world = World::default();
    let request = ParkRequest {
        held_blob: world.hold(blob.clone()),
        blob,
        is_flat: false,
        session_id: SessionId::Text("s".into()),
        intent_hash: hash.as_str().into(),
        signal: "go".into(),
        ttl_seconds: 60.0,
        quota: None,
        has_incr_check: false,
        scripting: Scripting::default(),
        seal_keys: None,
    };
    assert!(matches!(interleave(0, [park(&world, request)])[..], [Ok(Park::Parked { count: 1.0 })]));
    World { loses_reply, commands: Cell::new(0), ..world }
}

/// Whether each delivery of the signal got the intent.
fn deliver(world: &World, seed: u64, deliveries: usize) -> Vec<bool> {
    let request = || ResumeRequest {
        session_id: SessionId::Text("s".into()),
        signal: "go".into(),
        cycle_cap: None,
        verify_hash: VerifyHash::Strict,
        counters: Counters { incr: true, decr: true, expire: true },
        scripting: Scripting::default(),
        seal_keys: None,
    };
    let outcomes = interleave(seed, (0..deliveries).map(|_| resume(world, request())));
    outcomes.iter().map(|outcome| matches!(outcome, Ok(Resume::Resumed { .. }))).collect()
}

#[test]
fn one_of_many_deliveries_resumes_in_any_interleaving() {
    for seed in 0..500 {
        let world = with_parked_intent(None);
        assert_eq!(deliver(&world, seed, 5).into_iter().filter(|&resumed| resumed).count(), 1, "seed {seed}");
        assert_eq!(world.store.borrow()[&Text::from("defer:count:s")], "0".into(), "seed {seed}");
    }
}

#[test]
fn whichever_reply_is_lost_the_call_or_its_retry_resumes() {
    for lost in 0..6 {
        let world = with_parked_intent(Some(lost));
        assert_ne!(deliver(&world, 0, 1), deliver(&world, 0, 1), "reply {lost}");
    }
}
