//! An approval's JSON, as callers get it in `wait.approval`.

use serde::{Serialize, Serializer};
use serde_with::skip_serializing_none;

use super::Answer;
use super::policy::{EditRule, Step};
use crate::canonical::{Document, Text};
use crate::host::Verbatim;
use crate::waits::cipher::Content;
use crate::waits::model::{Status, Wait};
use crate::waits::view::{AddressView, Json};

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalView<'a> {
    requested_by: Option<&'a Text>,
    steps: Vec<StepView<'a>>,
    #[serialize_always]
    step: Option<usize>,
    revision: u32,
    editable: Option<Members<'a, EditRule>>,
    unless: Option<Vec<AddressView<'a>>>,
    rejected_by: Option<AnswerView<'a>>,
    requested_payload: Option<Json<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepView<'a> {
    #[serde(flatten)]
    policy: &'a Step,
    approved_by: Vec<AnswerView<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct AnswerView<'a> {
    by: &'a Text,
    at: u64,
    revision: u32,
    comment: Option<&'a Content>,
    edit: Option<Members<'a, Json<'a>>>,
}

/// An object whose keys are paths.
struct Members<'a, T>(Vec<(&'a Text, T)>);

impl<T: Serialize> Serialize for Members<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(path, value)| (path.to_utf8(), value)))
    }
}

fn members<'a, T>(members: impl Iterator<Item = (&'a Text, T)>) -> Option<Members<'a, T>> {
    Some(Members(members.collect())).filter(|members| !members.0.is_empty())
}

impl<'a> ApprovalView<'a> {
    /// `requested_payload` is the payload as it was parked, if that has been edited. Without `has_values`, the edits
    /// are left out.
    pub fn of(wait: &'a Wait, requested_payload: Option<Json<'a>>, has_values: bool) -> Option<Self> {
        let (approval, is_current) = (wait.record.approval.as_deref()?, wait.current_approval().is_some());
        let answer = |answer: &'a Answer| {
            let values = answer.edit.iter().filter(|(_, json)| has_values && Document::parse_str(json).is_ok());
            let Answer { ref by, at, revision, ref comment, .. } = *answer;
            let edit = members(values.map(|(path, json)| (path, Verbatim(json.as_bytes()))));
            AnswerView { by, at, revision, comment: comment.as_ref(), edit }
        };
        let unless: Vec<_> = wait.current_slots().filter(|_| is_current).filter_map(AddressView::of).collect();
        Some(Self {
            requested_by: approval.policy.requested_by.as_ref(),
            steps: (approval.steps())
                .map(|(policy, approvals)| StepView { policy, approved_by: approvals.iter().map(answer).collect() })
                .collect(),
            step: approval.current_step().filter(|_| is_current && wait.status == Status::Waiting),
            revision: approval.revision(),
            editable: members(approval.policy.editable.iter().map(|(path, rule)| (path, *rule))),
            unless: Some(unless).filter(|unless| !unless.is_empty()),
            rejected_by: approval.rejection.as_ref().map(answer),
            requested_payload,
        })
    }
}
