//! Comparing a plugin's folder with its entry in the lock.

use std::path::Path;

use agentbake_ir::{Diagnostic, File, digest};
use rayon::prelude::*;

use super::Entry;
use crate::source::{FileSystem, Reader, Tree};

/// How a plugin's folder stands to the lock.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Locked,
    /// It holds a package that the locked one replaced.
    Outdated,
    Edited,
    Missing,
    Unlocked,
}

impl State {
    pub(crate) fn of_digest(digest: &str, entry: &Entry) -> Self {
        if digest == entry.digest {
            Self::Locked
        } else if entry.replaced.iter().any(|earlier| earlier == digest) {
            Self::Outdated
        } else {
            Self::Edited
        }
    }

    /// Reads the whole of `root`, which the project knows as `folder`.
    pub(crate) fn of_folder(fs: &dyn FileSystem, root: &Path, folder: &str, entry: &Entry) -> Self {
        match Contents::read(fs, root, folder) {
            // Git leaves a folder behind for the sake of a cache or a `.env`.
            Ok(contents) if contents.files.is_empty() => Self::Missing,
            Ok(contents) => match Self::of_digest(&contents.digest, entry) {
                Self::Edited => {
                    Contents::first_digest(fs, root).map_or(Self::Edited, |it| Self::of_digest(&it, entry))
                }
                state => state,
            },
            Err(_) if !fs.exists(root) && !fs.is_link(root) => Self::Missing,
            Err(_) => Self::Edited,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The files of a package, whatever `agentbake.toml` says about it.
pub struct Contents {
    pub files: Vec<File>,
    pub digest: String,
}

impl Contents {
    /// Fails if any part cannot be read, for the digest would not cover that.
    pub fn read(fs: &dyn FileSystem, root: &Path, folder: &str) -> Result<Self, Vec<Diagnostic>> {
        Self::read_from(&Reader::new(fs), root, folder)
    }

    /// The digest that version 0.1.0 would have locked. It covers credential stores too.
    pub fn first_digest(fs: &dyn FileSystem, root: &Path) -> Option<String> {
        Self::read_from(&Reader::of_first_release(fs), root, "").ok().map(|contents| contents.digest)
    }

    fn read_from(reader: &Reader<'_>, root: &Path, folder: &str) -> Result<Self, Vec<Diagnostic>> {
        let tree = Tree::of_package(reader, root, folder).map_err(|fault| vec![fault])?;
        let mut faults: Vec<_> = tree.entries.par_iter().filter_map(|entry| tree.read(entry).err()).collect();
        faults.extend(tree.refused.iter().map(|(_, fault)| fault.clone()));
        let files: Vec<File> = tree.entries.iter().filter_map(|entry| entry.file().cloned()).collect();
        if faults.is_empty() { Ok(Self { digest: digest(&files), files }) } else { Err(faults) }
    }
}
