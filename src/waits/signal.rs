//! Prepares a signal, and sees its fan-out through.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;

use super::address::{Address, AddressArgs};
use super::limits::{self, Number};
use super::operation::{Access, Operation, Reading, decode, foreign_reply};
use super::queue::Settings;
use super::request::{checked_id, note_text};
use super::seals::{Sealed, data_digest};
use crate::canonical::Text;
use crate::host::{Failure, to_json};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignalArgs {
    address: AddressArgs,
    retain_ms: Option<Number>,
    wait_id: Option<Text>,
    by: Option<Text>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Arguments<'a> {
    digest: &'a str,
    retain_ms: u64,
    wait_id: Option<&'a str>,
    by: Option<&'a str>,
    /// The data's place among the operation's texts.
    data: Option<u8>,
    /// The seal, and then the digest of the data if there is any.
    seal: Option<String>,
}

pub fn prepare(args: &SignalArgs, texts: Vec<Text>, settings: &Settings) -> Result<Operation, Failure> {
    let address = Address::plain(&args.address)?;
    let retain_ms = args.retain_ms.map_or(Ok(settings.retention_ms), |Number(ms)| limits::span("retainMs", ms))?;
    let (by, wait_id) = (note_text("by", args.by.as_ref())?, args.wait_id.as_ref().map(checked_id));
    let data = texts.first();
    data.map(|data| limits::json("data", data)).transpose()?;

    let data_digest = data_digest(data.filter(|_| settings.seals.is_sealed()).map(Text::as_bytes));
    let seal = settings.seals.seal(Sealed::Signal {
        address: &address.name,
        wait_id: wait_id.unwrap_or_default(),
        by: by.as_deref().unwrap_or_default(),
        data_digest: &data_digest,
    });
    let (seal, data) = (seal.map(|seal| seal + &data_digest), data.map(|_| 1));
    let arguments = Arguments { digest: &address.digest, retain_ms, wait_id, by: by.as_deref(), data, seal };
    Ok(Operation::new("signal", Access::Add, arguments).with(texts, Reading::Signal { delivered: None }))
}

/// Gives the caller's result, and the next batch of the fan-out if it is unfinished.
pub fn read(result: &str, delivered: Option<Text>) -> Result<(Text, Option<Operation>), Failure> {
    #[derive(Deserialize, Serialize)]
    struct SignalResult {
        released: Option<f64>,
        #[serde(default)]
        duplicate: bool,
        #[serde(skip_serializing)]
        unfinished: Option<String>,
    }
    let result: SignalResult = decode(result)?;
    let delivered = delivered.or_else(|| result.released.map(|_| to_json(&result))).ok_or_else(foreign_reply)?;
    let next = result.unfinished.map(|round| {
        let reading = Reading::Signal { delivered: Some(delivered.clone()) };
        Operation::new("fan_out", Access::Change, json!({ "round": round })).with(Vec::new(), reading)
    });
    Ok((delivered, next))
}
