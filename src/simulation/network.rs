//! What lies between a process and the store: its client, and a link that fails.

use std::cell::Cell;
use std::rc::Rc;

use super::world::{Request, World};
use crate::canonical::Text;
use crate::host::{Reply, Thrown, ValueId};
use crate::store::Response;

/// The lasting faults of one process's link. A request meets them as they are when it is sent.
#[derive(Clone, Copy, Default)]
pub struct Network {
    pub max_request_bytes: Option<usize>,
    pub max_reply_bytes: Option<usize>,
    /// What is too large gets no answer, in place of an error.
    pub drops_silently: bool,
    /// Every request fails unsent.
    pub is_down: bool,
    /// Added to each direction.
    pub latency_ms: u64,
    /// No request arrives before this time: Redis is frozen, or the client queues it.
    pub held_until: u64,
}

pub(super) type Place = Rc<Cell<Option<Result<Reply, Thrown>>>>;

fn bytes(reply: &Reply) -> usize {
    if let Reply::List(texts) = reply { texts.iter().map(Text::len).sum() } else { 0 }
}

impl World {
    /// Commands of one process may overtake each other, as they do through a pool of connections.
    pub(super) fn transmit(&self, request: Request, place: Place) {
        let (sender, network) = (request.sender, self.machine(request.sender).network);
        let happens = || self.below(1000) < self.odds.get().fault;
        let delay = || network.latency_ms + 1 + self.below(4) + if happens() { self.below(1500) } else { 0 };
        let is_too_large = network.max_request_bytes.is_some_and(|max| request.words.concat().len() > max);
        let (is_unsent, is_lost, is_doubled) = (happens() || network.is_down || is_too_large, happens(), happens());
        let (request, back) = (Rc::new(request), delay());
        let mut arrival = network.held_until.saturating_sub(self.now()) + delay();
        if is_doubled && !is_unsent {
            // A client sends a command again after it has reconnected, so others may come between the two.
            let request = Rc::clone(&request);
            self.schedule(arrival, sender, move |world| drop(world.scene.serve(world, &request)));
            arrival += delay();
        }
        self.schedule(arrival, sender, move |world| {
            let reply = (!is_unsent).then(|| world.reply(world.scene.serve(world, &request)));
            let is_cut = reply.as_ref().zip(network.max_reply_bytes).is_some_and(|(reply, max)| bytes(reply) > max);
            if is_unsent || is_lost || is_doubled || is_cut {
                world.failures.borrow_mut().push(sender);
            }
            if network.drops_silently && (is_too_large || is_cut) {
                return;
            }
            let thrown = Thrown { value: ValueId(0), message: "Socket closed".into() };
            let answer = reply.filter(|_| !is_lost && !is_cut).ok_or(thrown);
            world.schedule(back, sender, move |_| place.set(Some(answer)));
        });
    }

    /// What a client makes of a response.
    pub(super) fn reply(&self, response: Response) -> Reply {
        let decode = |response| match response {
            Response::Ok => Text::from("OK"),
            Response::Bulk(bytes) => String::from_utf8_lossy(&bytes).as_ref().into(),
            other => panic!("a script's list holds {other:?}, which is not a text"),
        };
        match response {
            Response::Nil => Reply::Nil,
            Response::Integer(integer) => Reply::Number(integer as f64),
            Response::Array(items) => Reply::List(items.into_iter().map(decode).collect()),
            response => {
                let text = decode(response);
                Reply::Text(text.clone(), self.store_text(text))
            }
        }
    }
}
