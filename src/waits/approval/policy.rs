//! Who must approve, as a caller gives it and as it is stored.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use unicode_normalization::UnicodeNormalization;

use crate::canonical::Text;
use crate::host::{Code, Failure, to_json};
use crate::waits::limits::{self, Number};

const MAX_STEPS: usize = 8;
const MAX_PEOPLE: usize = 256;
const MAX_GROUPS: usize = 32;
const MAX_EDITABLE: usize = 32;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub requested_by: Option<Text>,
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub editable: Vec<(Text, EditRule)>,
    pub remind_every_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EditRule {
    Lower,
    Any,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Step {
    pub people: Vec<Text>,
    pub groups: Vec<Text>,
    pub need: u32,
    pub escalate: Option<Escalation>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Escalation {
    pub after_ms: u64,
    pub people: Vec<Text>,
    pub groups: Vec<Text>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicyArgs {
    requested_by: Option<Text>,
    steps: Vec<StepArgs>,
    editable: Vec<(Text, EditRule)>,
    remind_every_ms: Option<Number>,
}

/// A step with its `need`, or an escalation with its `after_ms`. `path` names it in an error.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StepArgs {
    path: String,
    people: Vec<Text>,
    groups: Vec<Text>,
    need: Option<Number>,
    after_ms: Option<Number>,
    escalate: Option<Box<StepArgs>>,
}

/// Names that differ only in letter case, outer spaces or Unicode form are one person.
pub fn folded(name: &Text) -> String {
    name.to_utf8()
        .trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
        .to_lowercase()
        .to_uppercase()
        .nfc()
        .collect()
}

pub fn same_person(a: &Text, b: &Text) -> bool {
    a == b || folded(a) == folded(b)
}

pub fn check_name(field: &str, name: &Text) -> Result<(), Failure> {
    limits::name(field, name)?;
    if folded(name).is_empty() { Err(Code::InvalidArgValue.with(format!("{field} must not be empty"))) } else { Ok(()) }
}

pub fn without_repeats<'a>(names: impl IntoIterator<Item = &'a Text>) -> Vec<&'a Text> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().filter(|name| seen.insert(*name)).collect()
}

impl StepArgs {
    fn members(&self) -> Result<(Vec<Text>, Vec<Text>), Failure> {
        let list = |field: &str, names: &[Text], most: usize| {
            let field = format!("{}.{field}", self.path);
            if names.len() > most {
                return Err(Code::LimitExceeded.with(format!("{field} may hold {most} names")));
            }
            names.iter().try_for_each(|name| check_name(&field, name))?;
            Ok(without_repeats(names).into_iter().cloned().collect())
        };
        if self.people.is_empty() && self.groups.is_empty() {
            return Err(Code::InvalidArgValue.with(format!("{} must name people or groups", self.path)));
        }
        Ok((list("people", &self.people, MAX_PEOPLE)?, list("groups", &self.groups, MAX_GROUPS)?))
    }

    fn step(&self) -> Result<Step, Failure> {
        let (people, groups) = self.members()?;
        let need = limits::count_up_to(
            &format!("{}.need", self.path),
            self.need.map_or(1.0, |Number(it)| it),
            MAX_PEOPLE as u32,
        )?;
        let escalation = |args: &Self| {
            let after_ms = args.after_ms.map_or(f64::NAN, |Number(ms)| ms);
            let (after_ms, (people, groups)) =
                (limits::span(&format!("{}.afterMs", args.path), after_ms)?, args.members()?);
            Ok::<_, Failure>(Escalation { after_ms, people, groups })
        };
        Ok(Step { people, groups, need, escalate: self.escalate.as_deref().map(escalation).transpose()? })
    }
}

impl Step {
    /// Its people and its groups.
    pub fn members(&self, is_escalated: bool) -> (Vec<&Text>, Vec<&Text>) {
        let added = self.escalate.as_ref().filter(|_| is_escalated);
        let (people, groups) = (added.iter().flat_map(|it| &it.people), added.iter().flat_map(|it| &it.groups));
        (without_repeats(self.people.iter().chain(people)), without_repeats(self.groups.iter().chain(groups)))
    }
}

impl Policy {
    pub fn new(args: &PolicyArgs) -> Result<Self, Failure> {
        args.requested_by.iter().try_for_each(|name| check_name("approval.requestedBy", name))?;
        if args.steps.len() > MAX_STEPS || args.editable.len() > MAX_EDITABLE {
            let message = format!("approval may have {MAX_STEPS} steps and {MAX_EDITABLE} editable paths");
            return Err(Code::LimitExceeded.with(message));
        }
        for (path, _) in &args.editable {
            limits::name("a path of approval.editable", path)?;
            let is_inside =
                |outer: &Text| path.as_bytes().strip_prefix(outer.as_bytes()).is_some_and(|it| it.starts_with(b"."));
            if path.to_utf8().split('.').any(str::is_empty) || args.editable.iter().any(|(other, _)| is_inside(other)) {
                let message = "approval.editable takes paths such as \"items.0.note\", and none inside another";
                return Err(Code::InvalidArgValue.with(message));
            }
        }
        let remind_every_ms =
            args.remind_every_ms.map(|Number(ms)| limits::positive_span("approval.remindEveryMs", ms));
        let policy = Self {
            requested_by: args.requested_by.clone(),
            steps: args.steps.iter().map(StepArgs::step).collect::<Result<_, _>>()?,
            editable: args.editable.clone(),
            remind_every_ms: remind_every_ms.transpose()?,
        };
        policy.check().map(|()| policy)
    }

    pub fn is_requester(&self, person: &Text) -> bool {
        self.requested_by.as_ref().is_some_and(|requester| same_person(requester, person))
    }

    /// Refuses a policy that cannot be met. A person counts once, so any choice of steps must list as many people as
    /// those steps need together. A step with a group may always find its people there.
    pub fn check(&self) -> Result<(), Failure> {
        if !(1..=MAX_STEPS).contains(&self.steps.len()) || self.steps.iter().any(|step| step.need == 0) {
            return Err(Code::InvalidArgValue.with("approval.steps must hold at least one step"));
        }
        let listed = self.steps.iter().map(|step| (step.need as usize, step.members(true)));
        let listed: Vec<_> = listed.filter(|(_, (_, groups))| groups.is_empty()).collect();
        let mut steps_of = HashMap::<String, usize>::new();
        for (at, (_, (people, _))) in listed.iter().enumerate() {
            people.iter().for_each(|person| *steps_of.entry(folded(person)).or_default() |= 1 << at);
        }
        self.requested_by.iter().for_each(|requester| _ = steps_of.remove(&folded(requester)));
        let is_short = |choice: usize| {
            let needs = listed.iter().enumerate().filter(|(at, _)| choice >> at & 1 == 1).map(|(_, (need, _))| need);
            steps_of.values().filter(|steps| *steps & choice != 0).count() < needs.sum()
        };
        if (1..1 << listed.len()).any(is_short) {
            let message =
                "approval lists too few people to be met: each counts once over all steps, and the requester never";
            return Err(Code::InvalidArgValue.with(message));
        }
        Ok(())
    }

    /// The same for two policies that differ only in the order of their lists.
    pub fn identity(&self) -> Text {
        let mut policy = self.clone();
        policy.editable.sort_by(|(a, _), (b, _)| a.as_bytes().cmp(b.as_bytes()));
        for Step { people, groups, escalate, .. } in &mut policy.steps {
            let added = escalate.iter_mut().flat_map(|it| [&mut it.people, &mut it.groups]);
            [people, groups]
                .into_iter()
                .chain(added)
                .for_each(|names| names.sort_by(|a, b| a.as_bytes().cmp(b.as_bytes())));
        }
        to_json(&policy)
    }
}
