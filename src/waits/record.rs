//! A wait's record, as the script stores it. Times are milliseconds by Redis's clock.
//!
//! Users' text is stored as JSON inside a string, so the script can copy it without parsing it. The fields that only
//! the script reads are in `docs/waits-format.md`.

use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Signal,
    Timeout,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub status: String,
    /// Those of this cycle, `on` before `unless`, and then those of earlier cycles whose signals the wait has heard.
    #[serde(deserialize_with = "lua_list")]
    pub addresses: Vec<AddressRecord>,
    /// 1 if it is absent.
    pub need: Option<f64>,
    pub seal: String,
    pub parked_at: f64,
    pub deadline: f64,
    /// 1 if it is absent.
    pub cycle: Option<f64>,
    pub attempt: f64,
    pub cause: Option<Cause>,
    pub vetoed: bool,
    pub interrupted: bool,
    /// How many leases this cycle has lost.
    pub lost_leases: f64,
    pub erased: Option<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AddressRecord {
    /// `JSON.stringify([signal, correlationId])`.
    pub name: String,
    pub digest: String,
    /// With a signal, round 0 means that the signal was for this wait alone.
    pub round: f64,
    pub veto: bool,
    /// The wait does not listen on this address in its current cycle. It is kept for a signal of an earlier one.
    pub past: bool,
    /// The number of the signal that the wait heard here. The fields from here on are that signal's.
    pub seq: Option<f64>,
    /// The signal was heard in an earlier cycle, and does not count in this one.
    pub earlier: bool,
    pub at: f64,
    /// The bytes of its data, if it has any.
    pub size: Option<f64>,
    pub by: Option<String>,
    pub seal: String,
    /// Its data is stored as "<seal> <data>".
    pub format1: bool,
    /// It is a veto whose contents were erased.
    pub erased: bool,
}

impl Record {
    pub fn current_addresses(&self) -> impl Iterator<Item = &AddressRecord> + Clone {
        self.addresses.iter().filter(|address| !address.past)
    }

    pub fn need(&self) -> f64 {
        self.need.unwrap_or(1.0)
    }
}

impl AddressRecord {
    /// Whether the wait has heard this address in its current cycle.
    pub fn counts(&self) -> bool {
        self.seq.is_some() && !self.earlier && !self.past
    }
}

/// Lua writes an empty list as `{}`.
fn lua_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<AddressRecord>, D::Error> {
    struct ListVisitor;

    impl<'de> Visitor<'de> for ListVisitor {
        type Value = Vec<AddressRecord>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| items.next_element().transpose()).collect()
        }

        fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Self::Value, A::Error> {
            IgnoredAny.visit_map(members).map(|_| Vec::new())
        }
    }

    deserializer.deserialize_any(ListVisitor)
}
