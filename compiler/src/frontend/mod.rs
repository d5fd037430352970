//! From files to the IR. Each format finds its skills and servers in its own way; reading one,
//! and deciding what its faults cost, is the same for all.

mod agent_plugins;
mod codex;
pub mod credentials;
mod data;
mod declaration;
mod files;
mod folder;
pub mod ignored;
pub mod left_out;
mod overlay;
mod plugin;
mod scope;
mod server;
mod skill;
pub mod values;
mod vendor;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use agentbake_ir::{Code, Diagnostic, Project};
use rayon::prelude::*;

pub use self::overlay::{Overlay, identify};
use self::scope::Scope;
pub use self::values::Dialect;
use crate::Options;
use crate::config::{self, Config};
use crate::findings::Findings;
use crate::source::gitignore::IgnoreFile;
use crate::source::{self, Disk, GITIGNORE, Tree};

const PLUGIN_FOLDERS: [&str; 2] = ["plugins", "agent-plugins"];
/// The folders of a project that are read.
pub const SOURCE_FOLDERS: [&str; 4] = ["skills", "mcp", PLUGIN_FOLDERS[0], PLUGIN_FOLDERS[1]];

/// What a folder holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Project,
    Plugin,
    Skill,
}

impl Subject {
    pub fn of(folder: &Path, names: &[String]) -> Self {
        let has = |wanted: &str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
        if has(config::FILE) || PLUGIN_FOLDERS.into_iter().any(has) {
            Self::Project
        } else if has(agent_plugins::MANIFEST)
            || vendor::FORMATS.iter().any(|(_, name)| folder.join(name).is_dir())
        {
            Self::Plugin
        } else if has(skill::FILE) {
            Self::Skill
        } else {
            Self::Project
        }
    }

    pub fn not_a_project(self) -> Diagnostic {
        let (kind, home) = if self == Self::Skill { ("skill", "skills") } else { ("plugin", "plugins") };
        Diagnostic::new(Code::NothingToCompile, format!("this folder is a {kind}, not a project")).help(
            format!("put it in a project's `{home}/` and build that; `agentbake check` checks it by itself. If it is a project too, give it an {}", config::FILE),
        )
    }
}

/// The names that a plugin or the project declares, whether or not they are wired, so that
/// `agentbake.toml` can be checked against them.
#[derive(Default)]
pub struct Roster {
    pub skills: BTreeSet<String>,
    pub servers: BTreeSet<String>,
    /// Some of it was not read, so it may declare more.
    pub partial: bool,
    /// Its skills are all known, even if it is `partial`.
    pub has_skills: bool,
}

/// Everything that the frontend learns.
#[derive(Default)]
pub struct Survey {
    pub project: Project,
    /// By plugin name; `None` is the project's own.
    pub rosters: BTreeMap<Option<String>, Roster>,
    pub sources: Vec<PathBuf>,
}

impl Survey {
    pub fn is_empty(&self) -> bool {
        self.project.plugins.is_empty()
            && self.project.own.skills.is_empty()
            && self.project.own.servers.is_empty()
    }

    fn append(&mut self, other: Self) {
        self.project.plugins.extend(other.project.plugins);
        self.sources.extend(other.sources);
        for (name, roster) in other.rosters {
            let merged = self.rosters.entry(name).or_default();
            merged.skills.extend(roster.skills);
            merged.servers.extend(roster.servers);
            merged.partial |= roster.partial;
            merged.has_skills |= roster.has_skills;
        }
    }
}

#[derive(Clone, Copy)]
pub struct Frontend<'a> {
    pub disk: &'a Disk,
    pub config: &'a Config,
    pub options: &'a Options,
}

impl Frontend<'_> {
    pub fn read(self, folder: &Path, names: &[String], subject: Subject, findings: &mut Findings) -> Survey {
        match subject {
            Subject::Project => self.project(folder, names, findings),
            Subject::Plugin => self.plugin(folder, "", &[], findings),
            Subject::Skill => self.own(Tree::of_package(self.disk, folder, ""), "", &[], findings),
        }
    }

    fn project(self, project: &Path, names: &[String], findings: &mut Findings) -> Survey {
        let mut folders = Vec::new();
        for name in names {
            if PLUGIN_FOLDERS.contains(&name.as_str()) {
                let (found, faults) = source::plugin_folders(self.disk, project, name);
                folders.extend(found);
                findings.diagnostics.extend(faults);
            } else if let Some(wanted) =
                SOURCE_FOLDERS.iter().find(|wanted| *wanted != name && wanted.eq_ignore_ascii_case(name))
            {
                findings.report(source::letter_case(name, wanted));
            }
        }
        let overlay = self.options.overlay.as_ref();
        overlay.inspect(|overlay| overlay.join(&mut folders, self.config));
        let mut read_ignore_file = |folder: &str| {
            let path = crate::paths::join(folder, GITIGNORE);
            IgnoreFile::read(&project.join(&path), &path).map_err(|fault| findings.report(fault)).ok()?
        };
        let ignore_files: Vec<IgnoreFile> =
            PLUGIN_FOLDERS.into_iter().chain([""]).filter_map(&mut read_ignore_file).collect();
        let above = |folder: &str| -> Vec<&IgnoreFile> {
            ignore_files.iter().filter(|file| crate::paths::is_within(folder, file.folder())).collect()
        };
        let read_plugin = |folder: &String| {
            let mut findings = Findings::default();
            let staged = overlay.filter(|overlay| overlay.folder == *folder);
            let root = staged.map_or_else(|| project.join(folder), |overlay| overlay.root.clone());
            (self.plugin(&root, folder, &above(folder), &mut findings), findings)
        };
        let (mut survey, plugins) = rayon::join(
            || self.own(Tree::of_project(self.disk, project), "skills", &above(""), findings),
            || folders.par_iter().map(read_plugin).collect::<Vec<_>>(),
        );
        for (plugin, found) in plugins {
            survey.append(plugin);
            findings.append(found);
        }
        survey.project.plugins.sort_by(|a, b| (&a.name.value, &a.folder).cmp(&(&b.name.value, &b.folder)));
        survey
    }

    /// `tree` without what git ignores. `outer` are the project's `.gitignore` files above it.
    fn sifted<'t>(self, mut tree: Tree<'t>, outer: &[&IgnoreFile]) -> Result<Tree<'t>, Diagnostic> {
        ignored::sift(&mut tree, outer, &self.config.named_ignored()).map(|()| tree)
    }

    /// The project's own skills, which lie below `skills`, and its own servers.
    fn own(
        self,
        tree: Result<Tree<'_>, Diagnostic>,
        skills: &str,
        outer: &[&IgnoreFile],
        findings: &mut Findings,
    ) -> Survey {
        let mut survey = Survey::default();
        let mut roster = Roster { partial: true, ..Roster::default() };
        match tree.and_then(|tree| self.sifted(tree, outer)) {
            Ok(tree) => {
                let scope = Scope { tree: &tree, config: self.config, plugin: None, is_package: false };
                let layout = folder::layout(&scope, skills, findings);
                (survey.project.own, roster) = scope.read(layout, findings);
                survey.sources = tree.homes;
            }
            Err(fault) => findings.report(fault),
        }
        survey.rosters.insert(None, roster);
        survey
    }
}
