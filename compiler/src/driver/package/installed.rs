//! The plugins that a project has, and how each stands to the lock.

use std::path::{Path, PathBuf};

use agentbake_ir::{Diagnostic, File, Format, digest};
use rayon::prelude::*;
use serde::Serialize;

use super::lock::{Entry, Source};
use super::workspace::{PLUGINS, Workspace};
use super::{Failure, Kind, Outcome};
use crate::config::Config;
use crate::driver::artifact::resolve;
use crate::findings::Findings;
use crate::frontend::{SOURCE_FOLDERS, identify};
use crate::source::{self, Disk, Tree};
use crate::{During, paths, suggest};

#[derive(Serialize)]
pub struct Installed {
    pub name: String,
    pub version: Option<String>,
    /// `None` if its manifest is rejected, or it is missing.
    pub format: Option<Format>,
    /// Relative to the project.
    pub folder: String,
    pub enabled: bool,
    pub lock: Option<Entry>,
}

/// How a plugin's folder stands to the lock.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Locked,
    /// It holds a package that the locked one replaced.
    Outdated,
    Edited,
    Missing,
    Unlocked,
}

impl State {
    pub(super) fn of_digest(digest: &str, entry: &Entry) -> Self {
        if digest == entry.digest {
            Self::Locked
        } else if entry.replaced.iter().any(|earlier| earlier == digest) {
            Self::Outdated
        } else {
            Self::Edited
        }
    }

    /// Reads the whole of `root`, which the project knows as `folder`.
    pub(super) fn of_folder(root: &Path, folder: &str, entry: &Entry) -> Self {
        match Contents::read(root, folder) {
            // Git leaves a folder behind for the sake of a cache or a `.env`.
            Ok(contents) if contents.files.is_empty() => Self::Missing,
            Ok(contents) => match Self::of_digest(&contents.digest, entry) {
                Self::Edited => {
                    Contents::first_digest(root).map_or(Self::Edited, |it| Self::of_digest(&it, entry))
                }
                state => state,
            },
            Err(_) if root.symlink_metadata().is_err() => Self::Missing,
            Err(_) => Self::Edited,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Locked => "locked",
            Self::Outdated => "outdated",
            Self::Edited => "edited",
            Self::Missing => "missing",
            Self::Unlocked => "unlocked",
        }
    }
}

/// The files of a package, whatever `agentbake.toml` says about it.
pub(super) struct Contents {
    pub files: Vec<File>,
    pub digest: String,
}

impl Contents {
    /// Fails if any part cannot be read, for the digest would not cover that.
    pub fn read(root: &Path, folder: &str) -> Result<Self, Vec<Diagnostic>> {
        Self::read_from(&Disk::new(Vec::new(), 0), root, folder)
    }

    /// The digest that version 0.1.0 would have locked. It covers credential stores too.
    pub fn first_digest(root: &Path) -> Option<String> {
        Self::read_from(&Disk::of_first_release(), root, "").ok().map(|contents| contents.digest)
    }

    fn read_from(disk: &Disk, root: &Path, folder: &str) -> Result<Self, Vec<Diagnostic>> {
        let tree = Tree::of_package(disk, root, folder).map_err(|fault| vec![fault])?;
        let mut faults: Vec<_> = tree.entries.par_iter().filter_map(|entry| tree.read(entry).err()).collect();
        faults.extend(tree.refused.iter().map(|(_, fault)| fault.clone()));
        let files: Vec<File> = tree.entries.iter().filter_map(|entry| entry.file().cloned()).collect();
        if faults.is_empty() { Ok(Self { digest: digest(&files), files }) } else { Err(faults) }
    }
}

pub(super) fn folder_of(name: &str) -> String {
    paths::join(PLUGINS, name)
}

impl Workspace {
    pub(super) fn config(&self) -> Outcome<Config> {
        let names = source::names(&self.project).during("read", &self.project)?;
        let mut findings = Findings::default();
        Config::read(&self.project, &names, &mut findings)
            .ok_or_else(|| Failure { kind: Kind::Other, ..Failure::of_faults(findings.diagnostics) })
    }

    /// Every plugin that has a folder or an entry in the lock, by name.
    pub fn plugins(&self) -> Outcome<Vec<Installed>> {
        let (config, disk) = (self.config()?, Disk::new(Vec::new(), 0));
        let parents =
            SOURCE_FOLDERS.iter().filter(|name| name.ends_with(PLUGINS) && self.project.join(name).is_dir());
        let mut folders: Vec<String> =
            parents.flat_map(|parent| source::plugin_folders(&disk, &self.project, parent).0).collect();
        folders.extend(self.lock.plugins.keys().map(|name| folder_of(name)));
        folders.sort();
        folders.dedup();
        let plugin = |folder: String| {
            let manifest = identify(&self.project.join(&folder), &folder).ok().flatten();
            let (parent, folder_name) = paths::split(&folder);
            let lock = self.lock.plugins.get(folder_name).filter(|_| parent == PLUGINS).cloned();
            let written =
                manifest.as_ref().filter(|_| lock.is_none()).map(|manifest| manifest.name.value.as_str());
            let name = written.unwrap_or(folder_name).to_owned();
            let version = manifest.as_ref().and_then(|it| it.documents.first()?.1.get("version")?.as_str());
            Installed {
                version: version.map(str::to_owned).or_else(|| lock.as_ref()?.version.clone()),
                format: manifest.as_ref().map(|manifest| manifest.format),
                enabled: config.plugins.get(&name).is_none_or(|settings| settings.enabled)
                    && !config.exclude.iter().any(|path| paths::is_within(&folder, &path.value)),
                name,
                folder,
                lock,
            }
        };
        let mut plugins: Vec<Installed> = folders.into_par_iter().map(plugin).collect();
        plugins.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(plugins)
    }

    /// The plugin with this name, or in the folder with this path.
    pub fn find(&self, name: &str) -> Outcome<Installed> {
        let is_meant =
            |plugin: &Installed| plugin.name == name || plugin.folder == name.trim_end_matches('/');
        let (mut meant, others): (Vec<_>, Vec<_>) = self.plugins()?.into_iter().partition(is_meant);
        match meant.len() {
            1 => Ok(meant.remove(0)),
            0 => {
                let hint = suggest::nearest(name, others.iter().map(|plugin| plugin.name.as_str()))
                    .map_or("see `agentbake plugins list`".to_owned(), |near| {
                        format!("did you mean `{near}`?")
                    });
                Err(Kind::NotFound.because(format_args!("there is no plugin `{name}`; {hint}")))
            }
            _ => Err(Kind::Conflict.because(format_args!(
                "`{}` and `{}` are both named `{name}`; give the folder in place of the name",
                meant[0].folder, meant[1].folder
            ))),
        }
    }

    /// [`Self::find`], for a plugin whose files are needed.
    pub(super) fn find_present(&self, name: &str) -> Outcome<(Installed, PathBuf)> {
        let plugin = self.find(name)?;
        let root = self.project.join(&plugin.folder);
        if !root.exists() {
            let folder = &plugin.folder;
            return Err(
                Kind::NotFound.because(format_args!("`{folder}` is missing; run `agentbake plugins sync`"))
            );
        }
        Ok((plugin, root))
    }

    /// The files of a plugin, sorted by path.
    pub fn files(&self, name: &str) -> Outcome<Vec<File>> {
        let (plugin, root) = self.find_present(name)?;
        Ok(Contents::read(&root, &plugin.folder).map_err(Failure::of_faults)?.files)
    }

    /// Refuses to write a package with `digest` over a ZIP that `sync` restores another one from.
    pub(super) fn spare_source(&self, path: &Path, digest: &str) -> Outcome<()> {
        let real = resolve(path)?;
        for (name, entry) in self.lock.plugins.iter().filter(|(_, entry)| entry.digest != digest) {
            if let Source::Local { path: source } = &entry.source
                && resolve(&self.project.join(source))? == real
            {
                return Err(Kind::Other.because(format_args!(
                    "`{name}` was installed from `{}`; choose another place with `--out`",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    /// Reads the whole folder if it is locked.
    pub fn state(&self, plugin: &Installed) -> State {
        let root = self.project.join(&plugin.folder);
        plugin.lock.as_ref().map_or(State::Unlocked, |entry| State::of_folder(&root, &plugin.folder, entry))
    }
}
