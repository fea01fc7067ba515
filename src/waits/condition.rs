//! What a wait listens for, and until when: the part that `park` and `defer` have in common.

use serde::Deserialize;

use super::address::{Address, AddressArgs, digest};
use super::approval::Approval;
use super::approval::policy::{Policy, PolicyArgs};
use super::limits::{self, Number};
use super::model::Slot;
use crate::canonical::Digest;
use crate::host::{Code, Failure};

const MAX_ADDRESSES: usize = 32;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Expiry {
    TimeoutMs(Number),
    /// In milliseconds since 1970.
    Deadline(Number),
}

impl Expiry {
    pub fn check(self) -> Result<Self, Failure> {
        match self {
            Self::TimeoutMs(Number(ms)) => limits::positive_span("timeoutMs", ms).map(|_| self),
            Self::Deadline(_) => Ok(self),
        }
    }

    pub fn deadline(self, now: u64) -> u64 {
        match self {
            Self::TimeoutMs(Number(ms)) => now + ms.ceil() as u64,
            Self::Deadline(Number(deadline)) => deadline as u64,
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
    approval: Option<PolicyArgs>,
    expiry: Expiry,
}

#[derive(Clone, Debug)]
pub struct Condition {
    on: Vec<Address>,
    pub(super) need: u32,
    unless: Vec<Address>,
    pub(super) policy: Option<Policy>,
    pub(super) expiry: Expiry,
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
        let policy = args.approval.as_ref().map(Policy::new).transpose()?;
        if on.is_empty() && policy.is_none() {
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
        if !(1.0..=on.len().max(1) as f64).contains(&need) || need.fract() != 0.0 {
            let expected = format!("a whole number from 1 to {}, the length of on", on.len());
            return Err(Code::OutOfRange.for_number("need", &expected, need));
        }
        let has_lists = args.on.is_some() || args.unless.is_some();
        Ok(Self { on, need: need as u32, unless, policy, expiry: args.expiry.check()?, has_lists })
    }

    /// The digest of `[intentHash, signal, correlationId]`, or with `on` or `unless` that of `[intentHash]`. With an
    /// approval it covers the whole condition, so that a park with another policy is never taken for a duplicate.
    pub(super) fn wait_id(&self, intent_hash: &Digest) -> String {
        let rest = match (&self.policy, self.on.first().filter(|_| !self.has_lists)) {
            (Some(policy), _) => {
                let mut unless: Vec<String> = self.unless.iter().map(Address::name).collect();
                unless.sort();
                format!(",{},[{}]]", policy.identity().to_utf8(), unless.join(","))
            }
            (None, Some(address)) => format!(",{}", &address.name()[1..]),
            (None, None) => "]".into(),
        };
        digest(format!("[\"{}\"{rest}", intent_hash.as_str()), 32)
    }

    pub(super) fn stored_need(&self) -> Option<u32> {
        Some(self.need).filter(|&need| need > 1)
    }

    pub(super) fn bytes(&self) -> usize {
        self.on.iter().chain(&self.unless).map(|address| address.0.len() + address.1.len()).sum::<usize>()
            + self.policy.as_ref().map_or(0, |policy| policy.identity().len())
    }

    pub(super) fn slots(&self) -> Vec<Slot> {
        let roles = self.on.iter().map(|address| (address, false)).chain(self.unless.iter().map(|it| (it, true)));
        let slot = |(address, is_veto): (&Address, _)| Slot {
            digest: address.digest(),
            address: Some(address.clone()),
            is_veto,
            is_past: false,
            signal: None,
        };
        roles.map(slot).collect()
    }
}

/// What a wait's seal covers of its condition. For one address alone, this is its name. An approval has a seal of its
/// own, so here it is only named.
pub(super) fn sealed_text<'a>(
    slots: impl Iterator<Item = &'a Slot> + Clone,
    need: u32,
    approval: Option<&Approval>,
) -> String {
    let names = |of_vetoes| -> Vec<String> {
        slots
            .clone()
            .filter(|slot| slot.is_veto == of_vetoes)
            .flat_map(|slot| &slot.address)
            .map(Address::name)
            .collect()
    };
    let addresses = match (&names(false)[..], &names(true)[..]) {
        ([name], []) if need == 1 => name.into(),
        (on, unless) => format!(r#"{{"on":[{}],"need":{need},"unless":[{}]}}"#, on.join(","), unless.join(",")),
    };
    let of_approval =
        |it: &Approval| format!("{} {} ", if it.ending.is_some() { "after" } else { "approval" }, it.first_revision);
    approval.map(of_approval).unwrap_or_default() + &addresses
}
