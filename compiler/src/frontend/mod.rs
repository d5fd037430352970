//! From files to what they declare. Each format finds its skills and servers in its own way; reading
//! one is the same for all. No setting has a say here, but for those that choose the files.

mod agent_plugins;
mod codex;
pub mod credentials;
mod declared;
mod folder;
pub mod ignored;
pub mod left_out;
mod misplaced;
mod plugin;
pub mod policy;
mod scope;
mod server;
pub mod skill;
pub mod values;
mod vendor;

use std::path::PathBuf;

use agentbake_ir::{Code, Diagnostic, Plugin};
use rayon::prelude::*;

pub use self::declared::{Declared, DeclaredServer, DeclaredSkill, Package};
pub use self::plugin::{identify, mentions_servers};
pub use self::scope::Scope;
pub use self::values::Dialect;
use crate::findings::Findings;
use crate::layout::{self, PLUGIN_FOLDERS, SOURCE_FOLDERS};
use crate::paths;
use crate::source::gitignore::IgnoreFile;
use crate::source::{self, Folder, GITIGNORE, Kind, Reader, Tree};

/// What a folder holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Project,
    Plugin,
    Skill,
}

impl Subject {
    pub fn of(folder: &Folder<'_>) -> Self {
        let has = |name: &str| folder.has(name);
        let is_folder =
            |name| folder.fs.stat(&folder.path.join(name)).is_ok_and(|it| it.kind == Kind::Folder);
        if has(layout::CONFIG) || PLUGIN_FOLDERS.into_iter().any(has) {
            Self::Project
        } else if has(agent_plugins::MANIFEST) || vendor::FORMATS.iter().any(|(_, name)| is_folder(name)) {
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
            format!("put it in a project's `{home}/` and build that; `agentbake check` checks it by itself. If it is a project too, give it an {}", layout::CONFIG),
        )
    }
}

/// A package that the project does not have yet, read as if it did.
#[derive(Clone, Debug)]
pub struct Overlay {
    /// Where its files are.
    pub root: PathBuf,
    /// The project path that it stands at, in place of anything there.
    pub folder: String,
    /// A plugin to read even if it has `enabled = false`.
    pub enable: Option<String>,
}

/// One folder, as the frontend leaves it. Of its files, only those that declare something are read.
pub struct Reading<'a> {
    pub role: Role,
    pub package: Package,
    pub tree: Option<Tree<'a>>,
    pub findings: Findings,
}

pub enum Role {
    /// The project's own skills and servers.
    Own,
    /// It has no contents or digest yet.
    Plugin(Box<Plugin>),
    Rejected {
        folder: String,
        faults: Vec<Diagnostic>,
    },
    /// A plugin's folder with nothing in it.
    Empty,
}

#[derive(Clone, Copy)]
pub struct Frontend<'a> {
    pub folder: &'a Folder<'a>,
    pub reader: &'a Reader<'a>,
    /// The project paths in `bake-ignored`.
    pub named: &'a [&'a str],
    /// Whether anything will ask for the skills of the plugin with this name. If not, they stay unread.
    pub needs_skills: &'a (dyn Fn(&str) -> bool + Sync),
    pub overlay: Option<&'a Overlay>,
}

impl<'a> Frontend<'a> {
    /// Reads each folder when it is asked for, so that a project's listings are never all in memory.
    pub fn read(
        self,
        subject: Subject,
        findings: &mut Findings,
    ) -> impl ParallelIterator<Item = Reading<'a>> + use<'a> {
        let Self { folder: Folder { path: home, .. }, reader, overlay, .. } = self;
        let (folders, ignore_files) = match subject {
            Subject::Project => self.survey(findings),
            _ => Default::default(),
        };
        rayon::iter::once(String::new()).chain(folders).map(move |folder| {
            let above =
                Vec::from_iter(ignore_files.iter().filter(|it| paths::is_within(&folder, it.folder())));
            let staged = overlay.filter(|overlay| overlay.folder == folder);
            let is_own = folder.is_empty() && subject != Subject::Plugin;
            let tree = match staged {
                _ if is_own && subject == Subject::Project => Tree::of_project(reader, home),
                Some(overlay) => Tree::of_package(reader, &overlay.root, &folder),
                None if folder.is_empty() => Tree::of_package(reader, home, ""),
                None => Tree::of_package(reader, &home.join(&folder), &folder),
            };
            let tree = tree.and_then(|mut tree| ignored::sift(&mut tree, &above, self.named).map(|()| tree));
            let mut findings = Findings::default();
            let (role, package) = match is_own {
                true => (Role::Own, own(tree.as_ref(), subject, &mut findings)),
                false => plugin::read(self, tree.as_ref(), folder, &mut findings),
            };
            Reading { role, package, tree: tree.ok(), findings }
        })
    }

    /// The folders of the project's plugins, and the `.gitignore` files above those, nearest first.
    fn survey(self, findings: &mut Findings) -> (Vec<String>, Vec<IgnoreFile>) {
        let Self { folder: project, reader, overlay, .. } = self;
        let mut folders = Vec::new();
        for name in &project.names {
            if PLUGIN_FOLDERS.contains(&name.as_str()) {
                let (found, faults) = source::plugin_folders(reader, project.path, name);
                folders.extend(found);
                findings.diagnostics.extend(faults);
            } else if let Some(wanted) =
                SOURCE_FOLDERS.iter().find(|wanted| *wanted != name && wanted.eq_ignore_ascii_case(name))
            {
                findings.report(source::letter_case(name, wanted));
            }
        }
        let staged = overlay.map(|overlay| overlay.folder.clone());
        folders.extend(staged.filter(|folder| !reader.excludes("", folder) && !folders.contains(folder)));
        findings.diagnostics.extend(misplaced::in_project(project, reader));
        let read = |folder: &str| {
            let path = paths::join(folder, GITIGNORE);
            let file = IgnoreFile::read(project.fs, &project.path.join(&path), &path);
            file.map_err(|fault| findings.report(fault)).ok()?
        };
        (folders, PLUGIN_FOLDERS.into_iter().chain([""]).filter_map(read).collect())
    }
}

fn own(tree: Result<&Tree<'_>, &Diagnostic>, subject: Subject, findings: &mut Findings) -> Package {
    let Ok(tree) = tree.map_err(|fault| findings.report(fault.clone())) else { return Package::default() };
    let scope = Scope { tree, plugin: None, is_package: false };
    scope.declare(folder::layout(&scope, if subject == Subject::Skill { "" } else { "skills" }, findings))
}
