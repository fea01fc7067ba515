//! Deliveries of a signal race each other and a newer park, on either path or on both.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::process::Process;
use super::samples::{blob, resume_request, scripting};
use super::world::{Odds, Request, Scene, Task, World, for_seeds, texts};
use crate::canonical::Text;
use crate::defer::{Park, ParkAdapter, ParkRequest, Resume, SessionId, park, resume};
use crate::host::Failure;
use crate::store::Response;

const READ_PENDING: [&str; 2] = ["GET", "defer:pending:s"];

/// Stands before the store, and notes who changed what.
#[derive(Default)]
struct Redis {
    /// Whether a plain read of the pending key gives any of `past`, whatever is stored.
    has_lagging_replica: Cell<bool>,
    /// All that the pending key has held.
    past: RefCell<Vec<Response>>,
    /// The processes that wrote a token.
    takers: RefCell<Vec<usize>>,
    /// Those of them that did so on the portable path.
    portable_takers: RefCell<Vec<usize>>,
}

fn count_tokens(world: &World) -> usize {
    texts(world.execute(&["KEYS", "*"])).iter().filter(|key| key.starts_with(b"defer:resumed:")).count()
}

impl Scene for Redis {
    fn serve(&self, world: &World, Request { sender, words }: &Request) -> Response {
        let (mut past, pending) = (self.past.borrow_mut(), world.execute(&READ_PENDING));
        if !past.contains(&pending) {
            past.push(pending);
        }
        if self.has_lagging_replica.get() && *words == READ_PENDING {
            return past[world.below(past.len() as u64) as usize].clone();
        }
        let (tokens, response) = (count_tokens(world), world.execute(words));
        if count_tokens(world) > tokens {
            self.takers.borrow_mut().push(*sender);
            self.portable_takers.borrow_mut().extend((words[0] == "SET").then_some(*sender));
        }
        response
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
        blob: process.0.store_text(blob.clone()),
        blob_length: blob.to_utf16().len(),
        is_flat: true,
        session_id: SessionId::Text("s".into()),
        intent_hash: "h".into(),
        stored_hash: None,
        signal: "go".into(),
        ttl_seconds: 60.0,
        quota: None,
        replaces: true,
        now: 0.0,
        adapter: ParkAdapter { get: true, incr_check: false },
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
    let world = World::new(seed, redis.clone());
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
        assert_eq!(texts(world.execute(&["GET", "defer:count:s"])), [b"0"], "the slot was not given back once");
    }
}

#[test]
fn no_intent_is_doubled_and_the_atomic_path_loses_none() {
    for_seeds(2000, run);
}

#[test]
#[ignore = "the long form"]
fn no_intent_is_doubled_in_a_hundred_thousand_runs() {
    for_seeds(100_000, run);
}
