//! An approver's changes to a payload. The stored body never changes: the edits are applied whenever it is read.

use std::borrow::Cow;

use super::Approval;
use super::policy::EditRule;
use crate::canonical::{Document, Kind, Text, Value};
use crate::waits::row::envelope_in;

/// Paths in the payload, each with the JSON of its new value.
pub type Edit = Vec<(Text, String)>;

fn value_at<'a>(body: &'a Document, path: &Text) -> Option<Value<'a>> {
    path.as_str()?.split('.').try_fold(envelope_in(body)?.payload?, |value, name| match value.kind() {
        Kind::Array => value.elements().nth(name.parse().ok().filter(|index: &usize| index.to_string() == name)?),
        _ => value.members([name])[0],
    })
}

fn replaced(text: &Text, old: Value, new: &[u8]) -> Text {
    Text::concat(&[&text.as_bytes()[..old.span().start], new, &text.as_bytes()[old.span().end..]])
}

/// The body with the edit's values, and a hash that fits them. `None` if the edit does not suit the body.
pub fn edited_body<'a>(body: &'a Text, edit: &Edit) -> Option<Cow<'a, Text>> {
    let mut body = Cow::Borrowed(body);
    for (path, json) in edit {
        let json = Document::parse_str(json).ok()?;
        let new = replaced(&body, value_at(&Document::parse(&body).ok()?, path)?, json.root().source());
        body = Cow::Owned(new);
    }
    if edit.is_empty() {
        return Some(body);
    }
    let document = Document::parse(&body).ok()?;
    let envelope = envelope_in(&document)?;
    let hash = format!("\"{}\"", envelope.intent_hash().ok()?.as_str());
    Some(Cow::Owned(replaced(&body, envelope.intent_hash?, hash.as_bytes())))
}

/// The part of an edit that changes the payload as it was after this many approvals. A value that is equal to the
/// current one is no edit.
pub fn changes(approval: &Approval, approvals: usize, body: &Text, edit: &Edit) -> Edit {
    if edit.is_empty() {
        return Vec::new();
    }
    let body = edited_body(body, &approval.edit(approvals)).unwrap_or_default();
    let document = Document::parse(&body).ok();
    let is_change = |(path, json): &&(Text, String)| {
        let old = document.as_ref().and_then(|document| value_at(document, path)?.canonical().ok());
        old.is_none() || old != canonical(json)
    };
    edit.iter().filter(is_change).cloned().collect()
}

fn canonical(json: &str) -> Option<Vec<u8>> {
    Document::parse_str(json).ok()?.root().canonical().ok()
}

pub fn is_same(a: &Edit, b: &Edit) -> bool {
    let has = |(path, json): &(Text, String)| {
        b.iter().any(|other| other.0 == *path && canonical(&other.1) == canonical(json))
    };
    a.len() == b.len() && a.iter().all(has)
}

/// Gives the body after these changes, or says why `editable` does not allow them. It quotes no value.
pub fn apply(approval: &Approval, body: &Text, changes: &Edit) -> Result<Text, String> {
    let unreadable = || "the payload cannot take this edit".to_string();
    let current = edited_body(body, &approval.edit(usize::MAX)).ok_or_else(unreadable)?;
    let document = Document::parse(&current).map_err(|_| unreadable())?;
    for (path, json) in changes {
        let refuse = |why: &str| Err(format!("{} {why}", path.quoted().to_utf8()));
        let Some((_, rule)) = approval.policy.editable.iter().find(|(editable, _)| editable == path) else {
            return refuse("is not editable");
        };
        let Some(old) = value_at(&document, path) else { return refuse("is not in the payload") };
        let new = Document::parse_str(json).map_err(|_| unreadable())?;
        let number = |value: Value| str::from_utf8(value.source()).ok()?.parse::<f64>().ok();
        match (rule, number(old).zip(number(new.root()))) {
            (EditRule::Lower, None) => return refuse("must be a number"),
            (EditRule::Lower, Some((old, new))) if !(0.0..=old).contains(&new) => {
                return refuse("can only be lowered, to 0 at the least");
            }
            (EditRule::Lower, Some((old, new))) if old.fract() == 0.0 && new.fract() != 0.0 => {
                return refuse("must be a whole number");
            }
            (EditRule::Any, _) if old.kind() != new.root().kind() => return refuse("must keep its type"),
            (EditRule::Any, _) if !approval.approvals.is_empty() => {
                return refuse("can no longer be changed, since someone has approved");
            }
            _ => {}
        }
    }
    edited_body(&current, changes).map(Cow::into_owned).ok_or_else(unreadable)
}
