//! One plugin, or the project's own files, while it is read.

use std::collections::BTreeSet;

use agentbake_ir::{Contents, Diagnostic, Spanned};
use rayon::prelude::*;

use super::server::{self, Declaration};
use super::skill::{self, Rules};
use super::{Roster, files};
use crate::config::{Config, PluginConfig};
use crate::findings::Findings;
use crate::lint::Owner;
use crate::source::Tree;

pub struct Scope<'a> {
    pub tree: &'a Tree<'a>,
    pub config: &'a Config,
    pub plugin: Option<&'a str>,
    /// Someone else's files: a fault skips its skill or server, and does not fail the build.
    pub is_package: bool,
}

/// Where a format found its skills and servers.
#[derive(Default)]
pub struct Layout<'a> {
    /// The folders that hold a `SKILL.md`.
    pub skills: Vec<String>,
    pub rules: Rules,
    pub servers: Vec<Declaration<'a>>,
    /// The files that declare servers. They are compiled, and never baked.
    pub declarations: BTreeSet<String>,
    /// A file of servers could not be read, so their names are unknown.
    pub partial: bool,
}

impl Scope<'_> {
    pub fn settings(&self) -> Option<&PluginConfig> {
        self.config.plugins.get(self.plugin?)
    }

    pub fn owner(&self) -> Owner<'_> {
        let is_user = !self.is_package || self.tree.folder.is_empty();
        Owner { tree: self.tree, plugin: self.plugin, is_user }
    }

    /// Whether one of the plugin's lists in `agentbake.toml` has `name`.
    pub fn lists(&self, list: fn(&PluginConfig) -> &Vec<Spanned<String>>, name: &str) -> bool {
        self.settings()
            .is_some_and(|settings| list(settings).binary_search_by(|it| (*it.value).cmp(name)).is_ok())
    }

    /// Reports the faults that keep `what` ("skill `pdf`") at `path` out of the artifact.
    pub fn reject(&self, findings: &mut Findings, path: &str, what: &str, faults: Vec<Diagnostic>) {
        if self.is_package {
            findings.skip_for(path, what, faults);
        } else {
            findings.diagnostics.extend(faults);
        }
    }

    /// The names in a plugin that is not wired. Its faults are nobody's concern.
    pub fn roster(&self, layout: &Layout<'_>) -> Roster {
        let names = |folder: &String| skill::read(self, folder, layout.rules, &mut Findings::default()).names;
        let is_asked = !self.config.skills.is_empty()
            || self
                .settings()
                .is_some_and(|it| !it.exclude_skills.is_empty() || !it.rename_skills.is_empty());
        Roster {
            skills: layout.skills.par_iter().filter(|_| is_asked).flat_map_iter(names).collect(),
            servers: layout.servers.iter().map(|server| server.name.value.clone()).collect(),
            partial: layout.partial,
            has_skills: true,
        }
    }

    pub fn read(&self, layout: Layout<'_>, findings: &mut Findings) -> (Contents, Roster) {
        let mut contents = Contents::default();
        let mut roster = Roster { partial: layout.partial, has_skills: true, ..Roster::default() };

        let read_skill = |folder: &String| {
            let mut findings = Findings::default();
            (skill::read(self, folder, layout.rules, &mut findings), findings)
        };
        let mut skipped_skills = BTreeSet::new();
        let readings: Vec<_> = layout.skills.par_iter().map(read_skill).collect();
        for (folder, (reading, found)) in layout.skills.iter().zip(readings) {
            findings.append(found);
            roster.skills.extend(reading.names);
            match reading.skill {
                Some(skill) => contents.skills.push(skill),
                None => _ = skipped_skills.insert(folder.as_str()),
            }
        }

        roster.servers.extend(layout.servers.iter().map(|server| server.name.value.clone()));
        contents.servers = server::read_all(self, layout.servers, findings);
        files::gather(self, &layout.declarations, &skipped_skills, &mut contents, findings);
        (contents, roster)
    }
}
