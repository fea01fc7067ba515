//! Sends a signal, and sees its fan-out through.

use serde::{Deserialize, Serialize};

use super::address::{Address, AddressArgs, checked_id, quoted};
use super::batch::Caller;
use super::limits::{self, Number};
use super::model::SignalNote;
use super::queue::Settings;
use super::script::{Access, Operation};
use super::seals::{Sealed, data_digest};
use crate::canonical::Text;
use crate::host::{Failure, Host, to_json};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignalArgs {
    address: AddressArgs,
    retain_ms: Option<Number>,
    wait_id: Option<Text>,
    by: Option<Text>,
    once_among: Option<Vec<AddressArgs>>,
}

#[derive(Serialize)]
struct SignalResult {
    released: u64,
    duplicate: bool,
}

/// `data` is empty if the signal has none.
pub async fn signal(caller: &Caller<'_, impl Host>, args: SignalArgs, data: Text) -> Result<Text, Failure> {
    let settings = caller.batch.queue.settings.clone();
    let (digest, operation) = caller.compute(data.len(), move || prepare(args, data, &settings)).await?;
    let mut answer = caller.send(operation).await?;
    let mut released = answer.count();
    while let [_, name] = answer.words()
        && !name.is_empty()
    {
        // The signal is stored, so a failure of its fan-out is not the caller's: workers finish what is left.
        let batch = Operation::new("fan_out", Access::Change, (&digest, name), Vec::new());
        // It goes last in its script, so that it holds up no other call.
        answer = Caller { place: usize::MAX, ..*caller }.send(batch).await.unwrap_or_default();
        released = released.max(answer.count());
    }
    Ok(to_json(&SignalResult { released, duplicate: answer.line == "duplicate" }))
}

/// Gives the address's digest too.
fn prepare(args: SignalArgs, data: Text, settings: &Settings) -> Result<(String, Operation), Failure> {
    let address = Address::plain(&args.address)?;
    let retain_ms = args.retain_ms.map_or(Ok(settings.retention_ms), |Number(ms)| limits::span("retainMs", ms))?;
    args.by.iter().try_for_each(|by| limits::name("by", by))?;
    if !data.is_empty() {
        limits::json("data", &data)?;
    }
    // The seal has the digest of the data as it is stored, which tells nothing of encrypted data.
    let digest = address.digest();
    let data = settings.cipher.encrypt(&digest, "data", data);
    limits::request("data", data.len(), settings.max_request_bytes)?;
    let wait_id = args.wait_id.as_ref().map(checked_id);
    let seal = || {
        let (by, data_digest) = (&args.by.as_ref().map(quoted).unwrap_or_default(), &data_digest(data.as_bytes()));
        let sealed = Sealed::Signal { address: &address.name(), wait_id: wait_id.unwrap_or_default(), by, data_digest };
        Some(settings.seals.seal(sealed)? + data_digest)
    };
    let seal = settings.seals.is_sealed().then(seal).flatten().unwrap_or_default();
    let rivals = args.once_among.iter().flatten().map(|it| Ok(Address::plain(it)?.digest()));
    let (rivals, by) = (rivals.collect::<Result<Vec<_>, Failure>>()?.join(" "), args.by.as_ref().map(quoted));
    let sender = format!(" {{\"by\":{}", by.unwrap_or_default());
    let note = SignalNote { by: args.by, seal, direct: wait_id.is_some(), ..SignalNote::default() }.to_string();
    let operation = match wait_id {
        Some(id) => Operation::new("signal_one", Access::Add, (&digest, id, note, rivals, sender), vec![data]),
        None => Operation::new("signal", Access::Add, (&digest, retain_ms, note), vec![data]),
    };
    Ok((digest, operation))
}
