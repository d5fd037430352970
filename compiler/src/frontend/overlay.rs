//! A package that the project does not have yet, read as if it did.

use std::path::{Path, PathBuf};

use agentbake_ir::Diagnostic;

use super::plugin::{self, Manifest};
use crate::config::Config;
use crate::findings::Findings;
use crate::paths;
use crate::source::{Disk, Tree};

#[derive(Clone, Debug)]
pub struct Overlay {
    /// Where its files are.
    pub root: PathBuf,
    /// The project path that it stands at, in place of anything there.
    pub folder: String,
    /// A plugin to read even if it has `enabled = false`.
    pub enable: Option<String>,
}

impl Overlay {
    pub(crate) fn configure(&self, config: &mut Config) {
        if let Some(settings) = self.enable.as_ref().and_then(|name| config.plugins.get_mut(name)) {
            settings.enabled = true;
        }
    }

    /// Adds its folder to those of the project's plugins, unless it is excluded.
    pub(super) fn join(&self, folders: &mut Vec<String>, config: &Config) {
        let excluded = config.exclude.iter().any(|path| paths::is_within(&self.folder, &path.value));
        if !excluded && !folders.contains(&self.folder) {
            folders.push(self.folder.clone());
        }
    }
}

/// The manifest of the plugin at `root`, which is shown as `folder`; `None` if it is empty.
pub fn identify(root: &Path, folder: &str) -> Result<Option<Manifest>, Vec<Diagnostic>> {
    let disk = Disk::new(Vec::new(), 0);
    let tree = Tree::of_package(&disk, root, folder).map_err(|fault| vec![fault])?;
    plugin::manifest(&tree, &mut Findings::default())
}
