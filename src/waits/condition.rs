//! What a wait listens for, and until when: the part that `park` and `defer` have in common.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::address::{Address, AddressArgs};
use super::limits::{self, Number};
use crate::host::{Code, Failure};

const MAX_ADDRESSES: usize = 32;

/// One of these is given.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExpiryArgs {
    timeout_ms: Option<Number>,
    deadline: Option<Number>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Expiry {
    TimeoutMs(u64),
    /// In milliseconds since 1970.
    Deadline(u64),
}

impl Expiry {
    pub fn new(args: ExpiryArgs) -> Result<Self, Failure> {
        match (args.timeout_ms, args.deadline) {
            (None, Some(Number(deadline))) => Ok(Self::Deadline(deadline as u64)),
            (timeout, _) => {
                limits::positive_span("timeoutMs", timeout.map_or(f64::NAN, |Number(ms)| ms)).map(Self::TimeoutMs)
            }
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConditionArgs {
    /// The one address, if the caller gave no `on`.
    address: Option<AddressArgs>,
    on: Option<Vec<AddressArgs>>,
    need: Option<Number>,
    unless: Option<Vec<AddressArgs>>,
    expiry: ExpiryArgs,
}

#[derive(Clone, Debug)]
pub struct Condition {
    on: Vec<Address>,
    need: usize,
    unless: Vec<Address>,
    expiry: Expiry,
    /// Whether the caller gave `on` or `unless`, even an empty one.
    has_lists: bool,
}

impl Condition {
    pub fn new(args: &ConditionArgs) -> Result<Self, Failure> {
        let list = |field: &str, items: &Option<Vec<AddressArgs>>| -> Result<Vec<Address>, Failure> {
            let items = items.iter().flatten().enumerate();
            items.map(|(at, item)| Address::new(|part| format!("{field}[{at}].{part}"), item)).collect()
        };
        let on = args.address.as_ref().map_or_else(|| list("on", &args.on), |it| Ok(vec![Address::plain(it)?]))?;
        let unless = list("unless", &args.unless)?;
        if on.is_empty() {
            return Err(Code::InvalidArgValue.with("on must hold at least one address"));
        }
        if on.len() + unless.len() > MAX_ADDRESSES {
            return Err(Code::LimitExceeded.with(format!("on and unless may hold {MAX_ADDRESSES} addresses in all")));
        }
        for (at, address) in on.iter().chain(&unless).enumerate() {
            if on.iter().chain(&unless).take(at).any(|earlier| earlier == address) {
                let (field, at) = at.checked_sub(on.len()).map_or(("on", at), |at| ("unless", at));
                return Err(Code::InvalidArgValue.with(format!("{field}[{at}] is an address that is given twice")));
            }
        }
        let Number(need) = args.need.unwrap_or(Number(1.0));
        if !(1.0..=on.len() as f64).contains(&need) || need.fract() != 0.0 {
            let expected = format!("a whole number from 1 to {}, the length of on", on.len());
            return Err(Code::OutOfRange.for_number("need", &expected, need));
        }
        let has_lists = args.on.is_some() || args.unless.is_some();
        Ok(Self { on, need: need as usize, unless, expiry: Expiry::new(args.expiry)?, has_lists })
    }

    /// The address that is part of the wait's id. With `on` or `unless`, the id comes from the intent alone.
    pub(super) fn id_address(&self) -> Option<&Address> {
        self.on.first().filter(|_| !self.has_lists)
    }

    /// As the script takes it. `seal` is given the condition's text.
    pub(super) fn encode(self, seal: impl FnOnce(&str) -> Option<String>) -> EncodedCondition {
        let on = self.on.into_iter().map(|address| (address, None));
        let addresses: Vec<EncodedAddress> = (on.chain(self.unless.into_iter().map(|address| (address, Some(true)))))
            .map(|(Address { name, digest }, veto)| EncodedAddress { name, digest, veto })
            .collect();
        let text = sealed_text(addresses.iter().map(|it| (it.name.as_str(), it.veto.is_some())), self.need as f64);
        EncodedCondition {
            seal: seal(&text),
            need: Some(self.need).filter(|&need| need > 1),
            addresses,
            expiry: self.expiry,
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct EncodedCondition {
    addresses: Vec<EncodedAddress>,
    need: Option<usize>,
    seal: Option<String>,
    #[serde(flatten)]
    expiry: Expiry,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
struct EncodedAddress {
    name: String,
    digest: String,
    veto: Option<bool>,
}

/// What a wait's seal covers of its condition. Each address is its name, and whether it is a veto. For one address
/// alone this is its name, as it was in format 1.
pub(super) fn sealed_text<'a>(addresses: impl Iterator<Item = (&'a str, bool)> + Clone, need: f64) -> String {
    let names = |of_vetoes| -> Vec<&str> {
        addresses.clone().filter(|&(_, is_veto)| is_veto == of_vetoes).map(|(name, _)| name).collect()
    };
    match (&names(false)[..], &names(true)[..]) {
        ([name], []) if need == 1.0 => (*name).into(),
        (on, unless) => format!(r#"{{"on":[{}],"need":{need},"unless":[{}]}}"#, on.join(","), unless.join(",")),
    }
}
