//! Holding the plugins that a compilation found against `agentbake.lock`.

use std::collections::HashMap;

use agentbake_ir::{Code, Diagnostic};

use super::Resolved;
use crate::config::Config;
use crate::frontend::Package;
use crate::lock::{Entry, FILE, Lock, Source, State, folder_of};
use crate::source::Folder;

/// The faults of the locked plugins. One that is as it was locked costs no further read.
pub fn verify(project: &Folder<'_>, config: &Config, resolved: &mut Resolved) -> Vec<Diagnostic> {
    let lock = match Lock::parse(project) {
        Ok(lock) => lock,
        Err(fault) => return vec![fault],
    };
    let digests: HashMap<&str, &str> =
        resolved.project.plugins.iter().map(|plugin| (&*plugin.folder, &*plugin.digest)).collect();
    let mut faults = Vec::new();
    for (name, entry) in &lock.plugins {
        let folder = folder_of(name);
        if config.excludes(&folder) {
            continue;
        }
        let (root, is_enabled) = (project.path.join(&folder), config.enables(name));
        let state = match digests.get(&*folder).map(|digest| State::of_digest(digest, entry)) {
            // The compiler's digest leaves out what is excluded or ignored, and the lock's does not.
            Some(State::Edited) => State::of_folder(project.fs, &root, &folder, entry),
            Some(state) => state,
            None if !is_enabled && project.exists(&folder) => continue,
            None => State::of_folder(project.fs, &root, &folder, entry),
        };
        if state == State::Missing && resolved.declared.named(Some(name)).is_empty() {
            // Its settings and pins are no further faults: they hold again once it is back.
            let packages = &mut resolved.declared.0;
            let package = Package { name: Some(name.clone()), ..Package::default() };
            packages.insert(packages.partition_point(|it| it.name < package.name), package);
        }
        faults.extend(fault(name, &folder, entry, state).filter(|_| is_enabled));
    }
    faults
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
