//! What came, went or changed between two artifacts, the riskiest first.

mod facts;
mod risk;
mod view;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use agentbake_ir::secret::prose;
use serde::Serialize;

use self::facts::{Fields, Key};
pub use self::view::{markdown, text};
use crate::artifact::Baked;

/// Within one risk, changes are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Approval,
    Host,
    Command,
    Variable,
    Server,
    Plugin,
    Tool,
    Skill,
    Skipped,
    Project,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    /// The model reads something else.
    Medium,
    /// The agent can run, reach or do something that it could not.
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Added,
    Removed,
    Changed,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub risk: Risk,
    pub action: Action,
    pub kind: Kind,
    pub name: String,
    /// Whose tool or approval it is.
    pub server: Option<String>,
    /// Why the risk is high.
    pub reason: Option<&'static str>,
    pub details: Vec<Detail>,
}

/// A file has neither value: only its hash is known.
#[derive(Debug, Serialize)]
pub struct Detail {
    pub field: String,
    pub action: Action,
    pub old: Option<String>,
    pub new: Option<String>,
}

pub fn changes(old: &Baked, new: &Baked) -> Vec<Change> {
    let (before, after) = (facts::of(old), facts::of(new));
    let none = Fields::new();
    let change = |key: &Key| {
        let (was, is) = (before.get(key), after.get(key));
        let action = Action::between(was.is_some(), is.is_some());
        let details = details(was.unwrap_or(&none), is.unwrap_or(&none), action);
        if action == Action::Changed && details.is_empty() {
            return None;
        }
        let (risk, reason) = risk::judge(key, action, &details, old, new)?;
        let name = prose(&key.name).into_owned();
        let server = key.server.as_ref().map(|id| prose(id).into_owned());
        Some(Change { risk, action, kind: key.kind, name, server, reason, details })
    };
    let keys: BTreeSet<&Key> = before.keys().chain(after.keys()).collect();
    let mut changes: Vec<Change> = keys.into_iter().filter_map(change).collect();
    changes.sort_by_key(|change| Reverse(change.risk));
    changes
}

impl Action {
    fn between(was: bool, is: bool) -> Self {
        match (was, is) {
            (false, _) => Self::Added,
            (_, false) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

fn details(before: &Fields, after: &Fields, whole: Action) -> Vec<Detail> {
    let detail = |name: &String| {
        let (old, new) = (before.get(name), after.get(name));
        let matters = match whole {
            Action::Added => new?.introduces,
            Action::Removed => false,
            Action::Changed => old.map(|field| &field.identity) != new.map(|field| &field.identity),
        };
        matters.then(|| Detail {
            field: prose(name).into_owned(),
            action: Action::between(old.is_some(), new.is_some()),
            old: old.and_then(|field| field.shown.as_deref().cloned()),
            new: new.and_then(|field| field.shown.as_deref().cloned()),
        })
    };
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let mut details: Vec<Detail> = names.into_iter().filter_map(detail).collect();
    // Files can be many, and must not push the rest out of view.
    details.sort_by_key(|detail| detail.field.starts_with(facts::FILE));
    details
}
