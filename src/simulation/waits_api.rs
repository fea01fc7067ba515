//! A queue's calls, in the form that `lib/waits/` gives them. Every wait is of one session, and every address has the
//! signal "go".

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::process::Process;
use super::samples::envelope;
use super::world::World;
use crate::canonical::Text;
use crate::envelope::SealKeys;
use crate::host::Failure;
use crate::waits::{self, Queue, QueueOptions, Response, Submission};

pub const MAX_CYCLES: u64 = 2;
pub const RETENTION_MS: u64 = 14 * 86_400_000;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Wait {
    pub id: String,
    pub status: String,
    pub correlation_id: String,
    pub envelope: Value,
    pub parked_at: u64,
    pub deadline: u64,
    pub cycle: u64,
    pub attempt: u64,
    pub cause: Option<String>,
    pub vetoed: bool,
    pub interrupted: bool,
    pub erased: bool,
    pub signals: Vec<Value>,
    pub data: Option<Value>,
    pub result: Option<Value>,
    pub error: Option<String>,
}

pub fn parse<T: DeserializeOwned>(json: &Text) -> T {
    serde_json::from_slice(json.as_bytes()).unwrap()
}

fn address(correlation_id: &str) -> Value {
    json!({ "signal": "go", "correlationId": correlation_id })
}

/// The condition of a wait on one address.
pub fn on(correlation_id: &str, timeout_ms: u64) -> Value {
    json!({ "address": address(correlation_id), "expiry": { "timeoutMs": timeout_ms } })
}

pub fn condition(on: &[&str], need: usize, unless: &[&str], timeout_ms: u64) -> Value {
    let [on, unless] = [on, unless].map(|ids| ids.iter().map(|id| address(id)).collect::<Vec<_>>());
    json!({ "on": on, "need": need, "unless": unless, "expiry": { "timeoutMs": timeout_ms } })
}

#[derive(Clone, Debug)]
pub struct Call {
    pub request: Value,
    pub texts: Vec<String>,
}

impl Call {
    pub fn new(request: Value) -> Self {
        Self { request, texts: Vec::new() }
    }

    pub fn park(payload: &str, nonce: &str, condition: Value) -> Self {
        Self { request: json!({ "park": condition }), texts: vec![envelope(payload, nonce)] }
    }

    pub fn signal(correlation_id: &str, data: &str) -> Self {
        Self { request: json!({ "signal": { "address": address(correlation_id) } }), texts: vec![data.into()] }
    }

    pub fn get(id: &str) -> Self {
        Self::new(json!({ "get": { "id": id } }))
    }

    /// The first page.
    pub fn list(status: &str) -> Self {
        Self::new(json!({ "list": { "filter": { "status": status }, "limit": 100, "brief": false } }))
    }

    pub fn steer(id: &str, command: Value) -> Self {
        Self::new(json!({ "steer": { "id": id, "command": command, "note": {} } }))
    }

    pub fn cancel(id: &str, interrupt: bool) -> Self {
        Self::steer(id, json!({ "cancel": { "interrupt": interrupt } }))
    }

    pub fn pause(paused: bool) -> Self {
        Self::new(json!({ "pause": { "paused": paused } }))
    }

    pub fn erase(id: &str) -> Self {
        Self::new(json!({ "erase": { "filter": { "id": id }, "note": {} } }))
    }

    /// Whether it is this operation or steering command, on this wait or on any.
    pub fn is(&self, name: &str, id: Option<&str>) -> bool {
        let Self { request, .. } = self;
        (request.get(name).is_some() || request["steer"]["command"].get(name).is_some())
            && id.is_none_or(|id| request["steer"]["id"] == id || request["erase"]["filter"]["id"] == id)
    }

    pub fn submission(&self) -> Submission {
        let texts = self.texts.iter().map(|text| text.as_str().into()).collect();
        Submission::Call(serde_json::from_str(&self.request.to_string()).unwrap(), texts)
    }
}

/// The options with which a process opens a queue.
#[derive(Clone, Copy, Default)]
pub struct QueueSetup {
    pub is_sealed: bool,
}

impl QueueSetup {
    pub fn open(self) -> Queue {
        let keys = Queue::raw_keys(&"q".into()).unwrap().into_iter().map(Into::into).collect();
        let options = QueueOptions {
            name: "q".into(),
            quota: Some(f64::INFINITY),
            max_cycles: Some(MAX_CYCLES as f64),
            seal_keys: SealKeys::new(vec![vec![1; 32]]).ok().filter(|_| self.is_sealed),
            ..QueueOptions::default()
        };
        Queue::new(options, keys).unwrap()
    }

    /// Gives the answer's JSON.
    pub async fn call(self, process: Process<'_>, call: &Call) -> Result<Text, Failure> {
        let mut outcome = None;
        waits::run(&process, &self.open(), vec![call.submission()], |_, answer| outcome = Some(answer)).await;
        let Response::Json(json) = outcome.expect("a call got no answer")? else {
            panic!("a call got a worker's answer")
        };
        Ok(json)
    }

    /// Makes a call that takes no time and cannot fail.
    pub fn observe(self, world: &World, call: &Call) -> Value {
        parse(&world.observe(async |process| self.call(process, call).await.unwrap()))
    }

    pub fn get(self, world: &World, id: &str) -> Option<Wait> {
        serde_json::from_value(self.observe(world, &Call::get(id))).unwrap()
    }

    /// The count of each status.
    pub fn stats(self, world: &World) -> Value {
        self.observe(world, &Call::new(json!({ "stats": {} })))
    }
}
