//! A reply that cannot be read is an error. To skip part of one could hide a lost lease or a claimed wait.

use std::cell::Cell;
use std::rc::Rc;

use super::process::Process;
use super::waits_api::{self as api, Call, QueueSetup};
use super::worker_host::{Application, Ending, Handling, WorkerSetup, work};
use super::world::{Request, Scene, World};
use crate::canonical::Text;
use crate::host::{Code, Failure};
use crate::store::Response;

struct Succeeding;

impl Application for Succeeding {
    fn handle(&self, _: &World, _: &WorkerSetup, _: u64, _: &Text) -> Handling {
        Handling::after(0, Ending::Returned("1".into()))
    }
}

type Garble = fn(Response) -> Response;

/// Damages the first reply.
struct Garbling(Cell<Option<Garble>>);

impl Scene for Garbling {
    fn serve(&self, world: &World, request: &Request) -> Response {
        self.0.take().unwrap_or(|response| response)(world.execute(&request.words))
    }
}

fn without_last_text(response: Response) -> Response {
    let Response::Array(mut items) = response else { panic!("the reply is not a list") };
    items.pop();
    Response::Array(items)
}

fn with_half_a_head(response: Response) -> Response {
    let Response::Array(mut items) = response else { panic!("the reply is not a list") };
    let Response::Bulk(head) = &mut items[0] else { panic!("the reply has no head") };
    head.truncate(head.len() / 2);
    Response::Array(items)
}

fn assert_refused(garble: Garble, call: impl AsyncFnOnce(Process, &str) -> Option<Failure>) {
    let world = World::new(0, Rc::new(Garbling(Some(garble).into())));
    let parked = QueueSetup::default().observe(&world, &Call::park("1", api::on("c", 1)));
    world.skip(10);
    let task = call(Process(&world, 0), parked["id"].as_str().unwrap());
    let failure = world.run(vec![(0, Box::pin(task))]).remove(0).flatten();
    assert!(matches!(failure, Some(Failure::Coded { code: Code::AtomicUnavailable, .. })), "{failure:?}");
}

#[test]
fn a_reply_that_is_cut_short_is_an_error() {
    let queue = QueueSetup::default();
    for garble in [without_last_text, with_half_a_head] {
        assert_refused(garble, async |process, id| queue.call(process, &Call::get(id)).await.err());
        assert_refused(garble, async |process, _| queue.call(process, &Call::list("waiting")).await.err());
        assert_refused(garble, async |process, _| work(process, &WorkerSetup::drain(), &Succeeding).await.err());
    }
}
