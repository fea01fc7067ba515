//! A queue's calls, in the form that `lib/waits/` gives them. Every wait is of one session, and every address has the
//! signal "go".

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::process::Process;
use super::samples::envelope;
use super::world::World;
use crate::canonical::Text;
use crate::envelope::SealKeys;
use crate::host::Failure;
use crate::waits::{self, Answer, Queue, QueueOptions, Submission};

pub const MAX_CYCLES: u64 = 2;
pub const RETENTION_MS: u64 = 14 * 86_400_000;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub id: String,
    pub status: String,
    pub correlation_id: String,
    #[serde(default)]
    pub envelope: Value,
    #[serde(deserialize_with = "whole")]
    pub parked_at: u64,
    #[serde(deserialize_with = "whole")]
    pub deadline: u64,
    #[serde(deserialize_with = "whole")]
    pub cycle: u64,
    #[serde(deserialize_with = "whole")]
    pub attempt: u64,
    pub cause: Option<String>,
    #[serde(default)]
    pub vetoed: bool,
    #[serde(default)]
    pub interrupted: bool,
    #[serde(default)]
    pub erased: bool,
    pub signals: Vec<Value>,
    pub data: Option<Value>,
    pub result: Option<Value>,
    pub error: Option<String>,
}

fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    f64::deserialize(deserializer).map(|number| number as u64)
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

    pub fn park(payload: &str, condition: Value) -> Self {
        Self { request: json!({ "park": condition }), texts: vec![envelope(payload)] }
    }

    pub fn signal(correlation_id: &str, data: &str) -> Self {
        Self { request: json!({ "signal": { "address": address(correlation_id) } }), texts: vec![data.into()] }
    }

    pub fn get(id: &str) -> Self {
        Self::new(json!({ "get": { "id": id } }))
    }

    /// The first page.
    pub fn list(status: &str) -> Self {
        Self::new(json!({ "list": { "filter": { "status": status }, "limit": 100 } }))
    }

    pub fn cancel(id: &str, interrupt: bool) -> Self {
        Self::new(json!({ "cancel": { "id": id, "interrupt": interrupt, "note": {} } }))
    }

    pub fn retry(id: &str) -> Self {
        Self::new(json!({ "retry": { "id": id, "note": {} } }))
    }

    pub fn reschedule(id: &str, timeout_ms: u64) -> Self {
        Self::new(json!({ "reschedule": { "id": id, "expiry": { "timeoutMs": timeout_ms }, "note": {} } }))
    }

    pub fn pause(paused: bool) -> Self {
        Self::new(json!({ "pause": { "paused": paused } }))
    }

    pub fn erase(id: &str) -> Self {
        Self::new(json!({ "erase": { "filter": { "id": id }, "note": {} } }))
    }

    pub fn submission(&self) -> Submission {
        let texts = self.texts.iter().map(|text| text.as_str().into()).collect();
        Submission::Call(serde_json::from_str(&self.request.to_string()).unwrap(), texts)
    }
}

/// The options with which a process opens a queue.
#[derive(Clone, Copy)]
pub struct QueueSetup {
    pub name: &'static str,
    pub retention_ms: u64,
    /// Each byte stands for a key.
    pub seal_keys: &'static [u8],
}

impl Default for QueueSetup {
    fn default() -> Self {
        Self { name: "q", retention_ms: RETENTION_MS, seal_keys: b"" }
    }
}

impl QueueSetup {
    pub fn open(self) -> Queue {
        let keys = Queue::raw_keys(&self.name.into()).unwrap().into_iter().map(Into::into).collect();
        let options = QueueOptions {
            name: self.name.into(),
            is_replicated: false,
            quota: Some(f64::INFINITY),
            max_cycles: Some(MAX_CYCLES as f64),
            retention_ms: Some(self.retention_ms as f64),
            seal_keys: SealKeys::new(self.seal_keys.iter().map(|&byte| vec![byte; 32]).collect()).ok(),
        };
        Queue::new(options, keys).unwrap()
    }

    /// Gives the answer's JSON.
    pub async fn call(self, process: Process<'_>, call: &Call) -> Result<Text, Failure> {
        let mut outcome = None;
        waits::run(&process, &self.open(), vec![call.submission()], |_, answer| outcome = Some(answer)).await;
        let Answer::Json(json) = outcome.expect("a call got no answer")? else {
            panic!("a call got a worker's answer")
        };
        Ok(json)
    }

    /// Makes a call that takes no time and cannot fail.
    pub fn observe(self, world: &World, call: &Call) -> Value {
        parse(&world.observe(async |process| self.call(process, call).await.unwrap()))
    }

    pub fn get(self, world: &World, id: &str) -> Option<Wait> {
        serde_json::from_value::<Vec<Wait>>(self.observe(world, &Call::get(id))["waits"].take()).unwrap().pop()
    }

    /// The count of each status.
    pub fn stats(self, world: &World) -> Value {
        self.observe(world, &Call::new(json!({ "stats": {} })))["result"].take()
    }
}
