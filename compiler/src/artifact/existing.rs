//! What the output folder holds now, and how that differs from a plan.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use agentbake_backends::{BUILDING, files};
use agentbake_ir::{Content, File};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::write::STAGING;
use crate::source::{litter, read_small};
use crate::{During, Result, limits, paths, platform};

#[derive(Default)]
pub struct Existing {
    root: PathBuf,
    /// Everything but folders and litter. No link is followed, so nothing outside is ever touched.
    files: BTreeMap<String, Metadata>,
    pub present: bool,
    /// The paths that an unfinished build was about to write or remove.
    unfinished: Option<Vec<String>>,
}

pub struct Changes<'a> {
    pub write: Vec<&'a File>,
    /// What an earlier build wrote, and this one does not.
    pub remove: Vec<&'a str>,
    /// What no build wrote. It stays.
    pub foreign: Vec<&'a str>,
    pub interrupted: bool,
}

impl Existing {
    pub fn read(root: &Path) -> Result<Self> {
        let mut existing =
            Self { root: root.to_owned(), present: root.symlink_metadata().is_ok(), ..Self::default() };
        if !root.is_dir() {
            return Ok(existing);
        }
        let list = |start: &Path, depth| -> Result<Vec<_>> {
            let is_ours = |entry: &walkdir::DirEntry| {
                entry.file_name().to_str().is_none_or(|name| name != STAGING && !litter::is_litter(name))
            };
            let entries = WalkDir::new(start).min_depth(1).max_depth(depth).into_iter().filter_entry(is_ours);
            let entries = entries.filter(|entry| {
                !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir() && entry.depth() < depth)
            });
            entries
                .map(|entry| {
                    entry
                        .and_then(|entry| Ok((entry.metadata()?, entry.into_path())))
                        .map_err(Into::into)
                        .during("read", start)
                })
                .collect()
        };
        // Each plugin and each own skill is a folder two levels down, and is listed in parallel.
        let (folders, top): (Vec<_>, Vec<_>) =
            list(root, 2)?.into_iter().partition(|(metadata, _)| metadata.is_dir());
        let below: Vec<_> =
            folders.par_iter().map(|(_, folder)| list(folder, usize::MAX)).collect::<Result<_>>()?;
        let relative = |(metadata, path): (Metadata, PathBuf)| {
            let path = path.strip_prefix(root).unwrap_or(&path);
            (paths::portable(path).unwrap_or_else(|| path.to_string_lossy().into_owned()), metadata)
        };
        existing.files = top.into_iter().chain(below.into_iter().flatten()).map(relative).collect();
        if existing.files.remove(BUILDING).is_some() {
            existing.unfinished = Some(existing.json(BUILDING).unwrap_or_default());
        }
        Ok(existing)
    }

    fn json<T: serde::de::DeserializeOwned>(&self, path: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.root.join(path)).ok()?).ok()
    }

    /// The error completes the sentence "the folder …".
    pub fn compare<'a>(&'a self, plan: &'a [File]) -> Result<Changes<'a>, String> {
        if self.present && !self.root.is_dir() {
            return Err("is not a folder".to_owned());
        }
        let write: Vec<&File> = plan.par_iter().filter(|file| !self.holds(file)).collect();
        let planned = |path: &&str| plan.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok();
        let others: Vec<&str> = self.files.keys().map(String::as_str).filter(|path| !planned(path)).collect();
        let mut changes = Changes {
            write,
            remove: Vec::new(),
            foreign: Vec::new(),
            interrupted: self.unfinished.is_some(),
        };
        if others.is_empty() && changes.write.is_empty() {
            return Ok(changes);
        }

        let listing = self.json::<files::Files>(files::PATH);
        if listing.is_none() && !changes.interrupted && self.files.keys().any(|path| path != ".gitkeep") {
            let damaged = self.files.contains_key("_digest.py");
            return Err(if damaged {
                "has lost or damaged its files.json, so no build can tell which files are its own"
            } else {
                "is neither empty nor an artifact"
            }
            .to_owned());
        }
        let listed = listing.iter().flat_map(|listing| &listing.files).map(|entry| entry.path.as_str());
        let ours: HashSet<&str> =
            listed.chain(self.unfinished.iter().flatten().map(String::as_str)).chain([files::PATH]).collect();
        (changes.remove, changes.foreign) = others.into_iter().partition(|path| ours.contains(path));
        changes.foreign.retain(|path| *path != ".gitkeep");

        let is_foreign = |path: &str| self.files.contains_key(path) && !ours.contains(path);
        let overwritten = changes.write.iter().find_map(|file| {
            std::iter::once(file.path.as_str())
                .chain(paths::ancestors(&file.path))
                .find(|path| is_foreign(path))
        });
        let buried = changes
            .foreign
            .iter()
            .copied()
            .find(|path| paths::ancestors(path).any(|folder| planned(&folder)));
        match overwritten.or(buried) {
            Some(path) => Err(format!("holds `{path}`, which no build wrote and this one would replace")),
            None => Ok(changes),
        }
    }

    /// Whether `file` is there already, byte for byte. Times are not trusted.
    fn holds(&self, file: &File) -> bool {
        let same_kind = |found: &Metadata| {
            found.is_file() && found.len() == file.size && platform::has_run_bit(found, file.executable)
        };
        if !self.files.get(&file.path).is_some_and(same_kind) {
            return false;
        }
        let location = self.root.join(&file.path);
        match &file.content {
            Content::Bytes(bytes) => read_small(&location, file.size).is_ok_and(|found| found == **bytes),
            Content::Disk(_) if file.size <= limits::PARSED_BYTES => {
                read_small(&location, file.size).is_ok_and(|found| blake3::hash(&found) == file.hash)
            }
            Content::Disk(_) => std::fs::File::open(&location)
                .and_then(|found| Ok(blake3::Hasher::new().update_reader(found)?.finalize()))
                .is_ok_and(|hash| hash == file.hash),
        }
    }
}
