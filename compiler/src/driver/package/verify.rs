//! Holding the plugins that a compilation found against `agentbake.lock`.

use std::collections::HashMap;
use std::path::Path;

use agentbake_ir::{Code, Diagnostic};

use super::installed::{State, folder_of};
use super::lock::{Entry, FILE, Lock, Source};
use crate::config::Config;
use crate::frontend::{Roster, Survey};
use crate::paths;

/// The faults of the locked plugins. One that is as it was locked costs no further read.
pub(crate) fn verify(project: &Path, config: &Config, survey: &mut Survey) -> Vec<Diagnostic> {
    let lock = match Lock::parse(project) {
        Ok(lock) => lock,
        Err(fault) => return vec![fault],
    };
    let digests: HashMap<&str, &str> =
        survey.project.plugins.iter().map(|plugin| (&*plugin.folder, &*plugin.digest)).collect();
    let mut faults = Vec::new();
    for (name, entry) in &lock.plugins {
        let folder = folder_of(name);
        let excluded = || config.exclude.iter().map(|path| path.value.as_str());
        if excluded().any(|path| paths::is_within(&folder, path)) {
            continue;
        }
        let (root, is_enabled) =
            (project.join(&folder), config.plugins.get(name).is_none_or(|settings| settings.enabled));
        let state = match digests.get(&*folder).map(|digest| State::of_digest(digest, entry)) {
            // The compiler's digest leaves out what is excluded or ignored, and the lock's does not.
            Some(State::Edited) => State::of_folder(&root, &folder, entry),
            Some(state) => state,
            None if !is_enabled && root.exists() => continue,
            None => State::of_folder(&root, &folder, entry),
        };
        if state == State::Missing {
            // Its settings and pins are no further faults: they hold again once it is back.
            survey.rosters.entry(Some(name.clone())).or_insert(Roster { partial: true, ..Roster::default() });
        }
        faults.extend(fault(name, &folder, entry, state).filter(|_| is_enabled));
    }
    faults
}

/// The folders of the installed packages; with a damaged lock, the one that holds them all.
pub(crate) fn locked_folders(project: &Path) -> Vec<String> {
    match Lock::parse(project) {
        Ok(lock) => lock.plugins.keys().map(|name| folder_of(name)).collect(),
        Err(_) => vec![folder_of("")],
    }
}

fn fault(name: &str, folder: &str, entry: &Entry, state: State) -> Option<Diagnostic> {
    let restore = |sync: &str| match entry.source {
        Source::Files => "install it again with `agentbake plugins install --force --files`".to_owned(),
        _ => format!("run `agentbake plugins {sync}`"),
    };
    let (code, predicate, help) = match state {
        State::Locked | State::Unlocked => return None,
        State::Missing => (
            Code::MissingPlugin,
            format!("is in {FILE}, but is missing"),
            format!(
                "to restore it, {}; to do without it, run `agentbake plugins remove {name}`",
                restore("sync")
            ),
        ),
        State::Outdated => {
            (Code::OutdatedPlugin, format!("is an earlier package than {FILE} records"), restore("sync"))
        }
        State::Edited => (
            Code::EditedPlugin,
            format!("differs from the package that {FILE} records"),
            format!(
                "to discard the edits, {}; to keep them as your own, delete the table of `{name}` from {FILE}",
                restore(&format!("sync --force {name}"))
            ),
        ),
    };
    Some(Diagnostic::about(code, folder, predicate).help(help))
}
