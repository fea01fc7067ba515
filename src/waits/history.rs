//! A wait's history, as the script stores it and as the caller gets it.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::operation::decode;
use super::view::{AddressView, Json, stored_json};
use crate::canonical::Text;
use crate::host::{Failure, to_json};

/// The last four are users' text, so each is JSON inside a string.
#[derive(Deserialize)]
struct Entry {
    at: f64,
    event: String,
    attempt: Option<f64>,
    deadline: Option<f64>,
    address: Option<String>,
    by: Option<String>,
    reason: Option<String>,
    error: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct EntryView<'a> {
    at: f64,
    event: &'a str,
    attempt: Option<f64>,
    deadline: Option<f64>,
    #[serde(flatten)]
    address: Option<AddressView<'a>>,
    by: Option<Json<'a>>,
    reason: Option<Json<'a>>,
    error: Option<Json<'a>>,
}

impl Entry {
    fn view(&self) -> EntryView<'_> {
        let Self { at, attempt, deadline, .. } = *self;
        let [by, reason, error] = [&self.by, &self.reason, &self.error].map(|json| stored_json(json.as_deref())?);
        let address = self.address.as_deref().and_then(AddressView::read);
        EntryView { at, event: &self.event, attempt, deadline, address, by, reason, error }
    }
}

/// The JSON of the entries, or `null` if there is no such wait. An entry that someone has damaged is left out.
pub fn read(result: &str, texts: &[Text]) -> Result<Text, Failure> {
    #[derive(Deserialize)]
    struct HistoryResult {
        found: bool,
    }
    let HistoryResult { found } = decode(result)?;
    let entries: Vec<Entry> = texts.iter().filter_map(|text| serde_json::from_slice(text.as_bytes()).ok()).collect();
    Ok(to_json(&found.then(|| entries.iter().map(Entry::view).collect::<Vec<_>>())))
}
