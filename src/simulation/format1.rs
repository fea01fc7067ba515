//! A queue as format 1 stored it.

use serde_json::{Value, json};

use super::samples::envelope;
use super::world::World;
use crate::canonical::Digest;

fn digest(value: &Value) -> String {
    Digest::of(value.to_string().as_bytes()).as_str()[..32].into()
}

/// Stores waits that are done, running, ready, waiting behind an unfinished fan-out, and waiting. Gives their ids.
pub fn fill(world: &World, payload: &str) -> Vec<String> {
    let put = |field: String, value: String| world.execute(&["HSET", "waits:{q}:records", &field, &value]);
    let add = |set: &str, score: u64, member: String| {
        world.execute(&["ZADD".into(), format!("waits:{{q}}:{set}"), score.to_string(), member])
    };
    let (now, envelope, session) = (world.now(), envelope(payload), digest(&json!("s")));
    let hash = serde_json::from_str::<Value>(&envelope).unwrap()["intentHash"].take();
    let (deadline, expiry) = (now + 1000, now + 60_000);
    put("format".into(), "1 plain".into());

    let store = |(correlation_id, status, score, state): (&str, &str, u64, &str)| {
        let name = json!(["go", correlation_id]);
        let (id, address) = (digest(&json!([hash, "go", correlation_id])), digest(&name));
        let round = format!("{address}0000000001");
        put(format!("s:{id}"), format!("{status} {session} {address} 1 {deadline} {now} 1 {state} 0 - {name}"));
        put(format!("b:{id}"), format!(r#"{{"envelope":{envelope}}}"#));
        add(status, score, id.clone());
        let place = if status == "done" { "z".into() } else { format!("{deadline:014}") };
        for entry in [format!("a{round}{deadline:014}{id}"), format!("s{session}{place}{id}"), format!("i{id}")] {
            add("index", 0, entry);
        }
        if status == "done" {
            put(format!("r:{id}"), "[1]".into());
        }
        if correlation_id != "waiting" {
            let cursor = if status == "waiting" { "0" } else { "" };
            put(format!("a:{address}"), format!("1 {expiry}"));
            put(format!("g:{round}"), format!("{now} {cursor}"));
            put(format!("d:{round}"), "- [1]".into());
            add("chores", expiry, format!("f{address}"));
        }
        if correlation_id == "signalled" {
            add("chores", now, format!("o{round}"));
        }
        id
    };
    // The last part is the attempt, the cause and the lease.
    let waits = [
        ("done", "done", expiry, "1 signal -"),
        ("running", "running", deadline, "1 signal 0123abcd"),
        ("ready", "ready", now, "0 signal -"),
        ("signalled", "waiting", deadline, "0 - -"),
        ("waiting", "waiting", deadline, "0 - -"),
    ];
    waits.map(store).into()
}
