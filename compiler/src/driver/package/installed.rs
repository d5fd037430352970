//! The plugins that a project has, and how each stands to the lock.

use std::path::{Path, PathBuf};

use agentbake_ir::{File, Format};
use rayon::prelude::*;
use serde::Serialize;

use super::workspace::{PLUGINS, Workspace};
use super::{Failure, Kind, Outcome};
use crate::config::Config;
use crate::driver::artifact::resolve;
use crate::findings::Findings;
use crate::frontend::identify;
use crate::layout::PLUGIN_FOLDERS;
use crate::lock::{Contents, Entry, Source, State, folder_of};
use crate::source::{self, Disk, Folder, Reader};
use crate::{paths, suggest};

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

impl Workspace {
    pub(super) fn config(&self) -> Outcome<Config> {
        let mut findings = Findings::default();
        Config::read(&Folder::open(&Disk, &self.project)?, &mut findings)
            .ok_or_else(|| Failure { kind: Kind::Other, ..Failure::from(findings.diagnostics) })
    }

    /// Every plugin that has a folder or an entry in the lock, by name.
    pub fn plugins(&self) -> Outcome<Vec<Installed>> {
        let (config, reader) = (self.config()?, Reader::new(&Disk));
        let parents = PLUGIN_FOLDERS.iter().filter(|name| self.project.join(name).is_dir());
        let mut folders: Vec<String> =
            parents.flat_map(|parent| source::plugin_folders(&reader, &self.project, parent).0).collect();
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
                enabled: config.enables(&name) && !config.excludes(&folder),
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
                let hint =
                    suggest::or(name, others.iter().map(|it| &*it.name), "see `agentbake plugins list`");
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
        Ok(Contents::read(&Disk, &root, &plugin.folder)?.files)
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
        plugin
            .lock
            .as_ref()
            .map_or(State::Unlocked, |entry| State::of_folder(&Disk, &root, &plugin.folder, entry))
    }
}
