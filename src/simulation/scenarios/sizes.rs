//! Requests and replies that are too large for a link, and outages that must not be taken for those.

use super::*;
use crate::simulation::world::{Request, Scene};
use crate::store::Response;

const LIMIT: usize = 20_000;

fn returning_text(ms: u64, bytes: usize) -> Handling {
    Handling::after(ms, Ending::Returned(text_of(bytes)))
}

#[test]
fn a_result_that_cannot_get_through_is_done_with_an_error_and_the_rest_go_on() {
    for drops_silently in [false, true] {
        let stage = Stage::new(|wait| returning_text(0, if wait.envelope["payload"] == 0 { LIMIT } else { LIMIT / 3 }));
        let ids = stage.park(8);
        stage.set_network(0, Network { max_request_bytes: Some(LIMIT), drops_silently, ..Network::default() });
        assert_eq!(stage.work(drain(lease(3000))).1.unwrap(), 8);
        let large = stage.get(&ids[0]);
        assert!(large.status == "done" && large.error.unwrap().contains("could not be sent"));
        stage.assert_all(&ids[1..], "done", 1);
    }
}

#[test]
fn a_result_that_is_never_answered_costs_no_other_handler_its_lease() {
    let stage = Stage::new(|wait| match wait.envelope["payload"].as_u64() {
        Some(0 | 1) => returning_text(10, LIMIT),
        _ => returning_after(20_000),
    });
    stage.park(16);
    stage.set_network(0, Network { max_request_bytes: Some(LIMIT), drops_silently: true, ..Network::default() });
    assert_eq!(stage.work(drain(lease(3000))).1.unwrap(), 16);
    assert_eq!(stage.aborts.take(), []);
}

#[test]
fn claims_shrink_until_their_replies_get_through() {
    let stage = Stage::new(|_| returning_after(0));
    let park = |number| stage.park_in(QueueSetup::default(), &text_of(LIMIT / 3 + number));
    let ids: Vec<_> = (0..8).map(park).collect();
    stage.set_network(0, Network { max_reply_bytes: Some(LIMIT), ..Network::default() });
    assert_eq!(stage.work(drain(one_attempt(lease(3000)))).1.unwrap(), 8);
    stage.assert_all(&ids, "done", 1);
}

#[test]
fn a_wait_too_large_for_any_reply_keeps_its_attempts_and_holds_up_no_other() {
    let stage = Stage::new(|_| returning_after(0));
    let large = stage.park_in(QueueSetup::default(), &text_of(LIMIT));
    stage.world.skip(1);
    let ids = stage.park(3);
    stage.set_network(0, Network { max_reply_bytes: Some(LIMIT), ..Network::default() });
    assert_eq!(stage.work(worker_for(3000, one_attempt(lease(3000)))).1.unwrap(), 3);
    stage.assert_all(&ids, "done", 1);
    stage.assert_all(&[large], "ready", 0);
    assert!(stage.warned_at("a wait may be too large").is_some());
    assert!(stage.world.failures.take().len() < 15, "the wait is claimed again and again, with no delay");
}

#[test]
fn an_outage_costs_no_large_result() {
    let stage = Stage::new(|_| returning_text(100, LIMIT));
    let ids = stage.park(2);
    stage.set_network(50, Network { is_down: true, ..Network::default() });
    stage.set_network(20_000, Network::default());
    assert_eq!(stage.work(worker_for(21_000, lease(1000))).1.unwrap(), 2);
    stage.assert_all(&ids, "done", 1);
}

/// It answers renewals, and the first claim. To any other claim, and to a result, it gives a reply that the link cuts off.
struct RenewalsOnly;

impl Scene for RenewalsOnly {
    fn serve(&self, world: &World, request: &Request) -> Response {
        let has = |words: &str| request.words.iter().any(|word| word.contains(words));
        let is_spoilt = has(r#""kind":"done""#) || !has(r#""capacity":0"#) && !has(r#""number":1,"#);
        if is_spoilt {
            Response::Array(vec![Response::Bulk(vec![b' '; LIMIT + 1])])
        } else {
            world.execute(&request.words)
        }
    }
}

#[test]
fn a_worker_closes_though_only_its_renewals_get_through() {
    let stage = Stage::of(World::new(0, Rc::new(RenewalsOnly)), |_| returning_after(0));
    stage.set_network(0, Network { max_reply_bytes: Some(LIMIT), ..Network::default() });
    stage.park(1);
    assert!(stage.work(worker_for(500, lease(1000))).0 < 5000);
    assert!(stage.warned_at("cannot work the queue").is_some());
}

#[test]
fn a_drain_rejects_if_only_its_renewals_get_through() {
    let stage = Stage::of(World::new(0, Rc::new(RenewalsOnly)), |_| returning_after(0));
    stage.set_network(0, Network { max_reply_bytes: Some(LIMIT), ..Network::default() });
    stage.park(1);
    let (ended_at, outcome) = stage.work(drain(lease(1000)));
    assert!(ended_at < 10_000 && outcome.is_err());
}

#[test]
fn even_a_small_result_that_cannot_get_through_is_done_with_an_error() {
    let stage = Stage::new(|_| returning_text(0, 2000));
    let ids = stage.park(1);
    stage.set_network(0, Network { max_request_bytes: Some(2000), ..Network::default() });
    assert_eq!(stage.work(drain(lease(1000))).1.unwrap(), 1);
    let wait = stage.get(&ids[0]);
    assert!(wait.status == "done" && wait.error.is_some());
}
