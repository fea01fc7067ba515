//! A reply that cannot be read is an error. To skip part of one could hide a lost lease or a claimed wait.

use std::cell::Cell;
use std::rc::Rc;

use super::waits_api::{self as api, Application, Ending};
use super::world::{Process, Request, Scene, World};
use crate::canonical::Text;
use crate::host::{Code, Command, Failure, Reply};
use crate::store::Response;

struct Succeeding;

impl Application for Succeeding {
    fn handle(&self, _: &World, _: usize, _: u32, _: &Text) -> (u64, Ending) {
        (0, Ending::Returned("1".into()))
    }
}

type Garble = fn(Response) -> Response;

/// Damages the first reply.
struct Garbling(Cell<Option<Garble>>);

impl Scene for Garbling {
    fn serve(&self, world: &World, request: &Request) -> Response {
        self.0.take().unwrap_or(|response| response)(world.execute(&request.words))
    }

    fn attend(&self, world: &World, process: usize, command: Command) -> Option<(u64, Reply)> {
        Succeeding.attend(world, process, command)
    }
}

fn without_last_text(response: Response) -> Response {
    let Response::Array(mut items) = response else { panic!("the reply is not a list") };
    items.pop();
    Response::Array(items)
}

/// Its first text ends as a float does under Lua 5.4, before any trailing space.
fn with_a_float(response: Response) -> Response {
    match response {
        Response::Bulk(mut text) => {
            let at = text.len() - usize::from(text.ends_with(b" "));
            text.splice(at..at, *b"0.0");
            Response::Bulk(text)
        }
        Response::Array(mut items) => {
            items[0] = with_a_float(items[0].clone());
            Response::Array(items)
        }
        other => panic!("{other:?} holds no text"),
    }
}

fn assert_refused(garble: Garble, call: impl AsyncFnOnce(Process, &str) -> Option<Failure>) {
    let world = World::new(0, Rc::new(Garbling(Some(garble).into())));
    let id = world.observe(async |process| api::park(process, "1", "c", 1).await.unwrap().id);
    world.skip(10);
    let failure = world.run(vec![(0, Box::pin(call(Process(&world, 0), &id)))]).remove(0).flatten();
    assert!(matches!(failure, Some(Failure::Coded { code: Code::AtomicUnavailable, .. })), "{failure:?}");
}

#[test]
fn a_reply_that_is_cut_short_is_an_error() {
    assert_refused(without_last_text, async |process, id| api::get(process, id).await.err());
    assert_refused(without_last_text, async |process, _| api::list(process, "waiting").await.err());
    assert_refused(without_last_text, async |process, _| api::work(process, true).await.err());
}

#[test]
fn a_float_in_place_of_a_whole_number_is_an_error() {
    assert_refused(with_a_float, async |process, _| api::stats(process).await.err());
    assert_refused(with_a_float, async |process, _| api::work(process, true).await.err());
}
