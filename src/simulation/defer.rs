//! Deliveries of a signal race each other and a newer park, on either path or on both.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::samples::{blob, resume_request, scripting};
use super::world::{Odds, Process, Request, Scene, Task, World, for_seeds, text_reply};
use crate::canonical::{Digest, Text};
use crate::defer::{Park, ParkRequest, Resume, SessionId, park, resume};
use crate::host::{Failure, Reply};

#[derive(Default)]
struct Redis {
    store: RefCell<HashMap<Text, Text>>,
    /// Whether a plain read of the pending key gives nothing or any blob of `parked`, whatever is stored.
    has_lagging_replica: Cell<bool>,
    parked: RefCell<Vec<Text>>,
    /// The processes that wrote a token.
    takers: RefCell<Vec<usize>>,
    /// Those of them that did so on the portable path.
    portable_takers: RefCell<Vec<usize>>,
}

impl Redis {
    fn get(&self, key: &Text) -> Option<Text> {
        self.store.borrow().get(key).cloned()
    }

    fn set(&self, key: &Text, value: &Text) {
        self.store.borrow_mut().insert(key.clone(), value.clone());
    }

    fn add(&self, key: &Text, step: i32) -> i32 {
        let count = self.get(key).map_or(0, |count| count.to_utf8().parse().unwrap()) + step;
        self.set(key, &count.to_string().into());
        count
    }

    fn commit(&self, Request { sender, keys, arguments, .. }: &Request) -> String {
        let ([pending, token_key, cycle, counter], [blob, token, ..]) = (&keys[..], &arguments[..]) else { panic!() };
        let holder = self.get(token_key);
        if holder.as_ref() == Some(token) {
            return "resumed".into();
        }
        let stored = self.get(pending).map(|text| if arguments.len() > 4 { digest(&text) } else { text });
        if stored.as_ref() != Some(blob) {
            return holder.map_or("missed", |_| stored.map_or("duplicate", |_| "superseded")).into();
        }
        match self.add(cycle, 1) {
            cycles @ 4.. => return format!("capped {cycles}"),
            _ if holder.is_some() => return "duplicate".into(),
            _ => self.takers.borrow_mut().push(*sender),
        }
        self.set(token_key, token);
        self.store.borrow_mut().remove(pending);
        self.add(counter, -1);
        "resumed".into()
    }
}

fn digest(text: &Text) -> Text {
    Digest::of(text.as_bytes()).as_str().into()
}

impl Scene for Redis {
    fn serve(&self, world: &World, request: &Request) -> Reply {
        let (key, arguments) = (&request.keys[0], &request.arguments);
        match request.name {
            "GET" if self.has_lagging_replica.get() && *key == "defer:pending:s".into() => {
                let past = self.parked.borrow();
                past.get(world.below(past.len() as u64 + 1) as usize).cloned().map_or(Reply::Nil, text_reply)
            }
            "GET" => self.get(key).map_or(Reply::Nil, text_reply),
            "SETNX" if self.get(key).is_some() => Reply::Nil,
            "SET" | "SETNX" => {
                for takers in [&self.takers, &self.portable_takers] {
                    takers.borrow_mut().extend((request.name == "SETNX").then_some(request.sender));
                }
                self.set(key, &arguments[0]);
                text_reply("OK")
            }
            "DEL" => Reply::Number(self.store.borrow_mut().remove(key).map_or(0.0, |_| 1.0)),
            "INCR" => Reply::Number(self.add(key, 1).into()),
            "DECR" => Reply::Number(self.add(key, -1).into()),
            "EXPIRE" => Reply::Number(1.0),
            source if source.contains("'parked '") => {
                self.set(&request.keys[1], &arguments[0]);
                self.parked.borrow_mut().push(arguments[0].clone());
                text_reply(format!("parked {}", self.add(key, 1)))
            }
            source if source.contains("'absent'") => Reply::List(match self.get(key) {
                Some(text) if arguments[0] == "digest".into() => vec!["stored".into(), text.clone(), digest(&text)],
                Some(text) => vec!["stored".into(), text],
                None => vec!["absent".into()],
            }),
            _ => text_reply(self.commit(request)),
        }
    }
}

/// What a call's caller learnt.
#[derive(Debug, PartialEq)]
enum Learnt {
    Parked,
    Resumed(Text),
    MayHaveResumed(Text),
    Nothing,
}

fn parking<'a>(process: Process<'a>, blob: &Text, is_atomic: bool) -> Task<'a, Learnt> {
    let request = ParkRequest {
        held_blob: process.0.hold(blob.clone()),
        blob: blob.clone(),
        is_flat: true,
        session_id: SessionId::Text("s".into()),
        intent_hash: "h".into(),
        signal: "go".into(),
        ttl_seconds: 60.0,
        quota: None,
        has_incr_check: false,
        scripting: scripting(is_atomic),
        seal_keys: None,
    };
    let task = async move {
        if let Ok(Park::Parked { .. }) = park(&process, request).await { Learnt::Parked } else { Learnt::Nothing }
    };
    (process.1, Box::pin(task))
}

fn resuming(process: Process<'_>, is_atomic: bool) -> Task<'_, Learnt> {
    let task = async move {
        match resume(&process, resume_request(is_atomic)).await {
            Ok(Resume::Resumed { parked }) => Learnt::Resumed(process.0.text(parked)),
            Err(Failure::OutcomeUnknown { parked, .. }) => Learnt::MayHaveResumed(process.0.text(parked)),
            _ => Learnt::Nothing,
        }
    };
    (process.1, Box::pin(task))
}

fn run(seed: u64) {
    let redis = Rc::new(Redis::default());
    let world = World::new(seed, Odds::default(), redis.clone());
    let [older, newer] = ["1", "2"].map(|payload| Text::from(blob(payload)));
    world.run(vec![parking(Process(&world, 8), &older, true)]);

    let (is_calm, has_newer, share) = (world.below(5) == 0, world.below(2) == 0, world.below(3));
    redis.has_lagging_replica.set(share == 2 && world.below(2) == 0);
    let paths = [(); 4].map(|()| world.below(2) < share);
    world.odds.set(if is_calm { Odds::default() } else { Odds { fault: 80, crash: world.below(2) * 40 } });
    let mut tasks: Vec<Task<Learnt>> = (0..3).map(|id| resuming(Process(&world, id), paths[id])).collect();
    tasks.extend(has_newer.then(|| parking(Process(&world, 3), &newer, paths[3])));
    let mut learnt = world.run(tasks);

    for &taker in redis.takers.borrow().iter() {
        let failures = world.failures.borrow().iter().filter(|&&process| process == taker).count();
        match &learnt[taker] {
            None | Some(Learnt::Resumed(_)) => {}
            Some(Learnt::MayHaveResumed(_)) => assert!(failures >= 2, "one failure left the outcome unknown"),
            _ => assert!(
                redis.portable_takers.borrow().contains(&taker) && failures >= 2,
                "a call took the token, and did not tell its caller"
            ),
        }
    }

    assert!(share < 2 || redis.portable_takers.borrow().is_empty(), "an atomic call sent plain writes");

    world.odds.set(Odds::default());
    learnt.extend(world.run(vec![resuming(Process(&world, 9), true)]));
    let resumes = |blob: &Text| learnt.iter().filter(|it| **it == Some(Learnt::Resumed(blob.clone()))).count();
    assert!(resumes(&older) <= 1 && resumes(&newer) <= 1, "an intent resumed twice");

    let is_newer_parked = has_newer && learnt[3] == Some(Learnt::Parked);
    let owed = if is_newer_parked { Some(&newer) } else { (!has_newer).then_some(&older) };
    if let Some(owed) = owed.filter(|_| share == 2 || is_calm && !has_newer) {
        let is_excused = |&taker: &usize| taker < 3 && matches!(learnt[taker], None | Some(Learnt::MayHaveResumed(_)));
        assert!(resumes(owed) == 1 || redis.takers.borrow().iter().any(is_excused), "an intent was lost");
    }
    if is_calm && !has_newer {
        assert_eq!(redis.get(&"defer:count:s".into()), Some("0".into()), "the slot was not given back once");
    }
}

#[test]
fn no_intent_is_doubled_and_the_atomic_path_loses_none() {
    for_seeds(3000, run);
}

#[test]
#[ignore = "the long form"]
fn no_intent_is_doubled_in_a_hundred_thousand_runs() {
    for_seeds(100_000, run);
}
