//! What the output folder holds now, and how that differs from a plan.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use agentbake_backends::artifact::{BUILDING, files, manifest};
use agentbake_ir::{Content, File};
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::write::STAGING;
use crate::source::{Disk, bytes, litter};
use crate::{During, Result, paths, platform};

#[derive(Default)]
pub struct Existing {
    root: PathBuf,
    /// Everything but folders and what [`list`] passes over, sorted by path. No link is followed, so
    /// nothing outside is ever touched.
    files: Vec<Found>,
    pub present: bool,
    /// The paths that an unfinished build was about to write or remove.
    unfinished: Option<Vec<String>>,
}

struct Found {
    path: String,
    /// `None` for anything but a regular file.
    size: Option<u64>,
    /// `None` where the system has no run bit.
    executable: Option<bool>,
    touched: SystemTime,
}

#[derive(Default)]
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
        // Each plugin and each own skill is a folder two levels down, and is listed in parallel.
        let (top, folders) = list(root, root, 2).during("read", root)?;
        let below =
            folders.par_iter().map(|folder| Ok(list(root, folder, usize::MAX).during("read", folder)?.0));
        let below: Vec<Vec<Found>> = below.collect::<Result<_>>()?;
        existing.files.reserve_exact(top.len() + below.iter().map(Vec::len).sum::<usize>());
        existing.files.extend(top.into_iter().chain(below.into_iter().flatten()));
        existing.files.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        if existing.get(BUILDING).is_some() {
            existing.unfinished = Some(serde_json::from_slice(&existing.bytes(BUILDING)).unwrap_or_default());
            existing.files.retain(|found| found.path != BUILDING);
        }
        Ok(existing)
    }

    pub fn builder(&self) -> Option<manifest::Builder> {
        manifest::read(|path| Ok(self.bytes(path))).ok()
    }

    /// Hashes every file. A mode comes from `listed`, since archives and some checkouts lose it.
    pub fn inventory(&self, listed: &[files::Entry]) -> Result<Vec<files::Entry>> {
        let modes: HashMap<&str, files::Mode> = listed.iter().map(|file| (&*file.path, file.mode)).collect();
        let entry = |found: &Found| {
            let location = self.root.join(&found.path);
            let hash = match found.size {
                Some(size) => bytes::hash(&Disk, &location, size).during("read", &location)?.to_string(),
                None => format!("a link to {:?}", location.read_link().ok()),
            };
            let mode = modes.get(&*found.path).copied().unwrap_or(files::Mode::Plain);
            Ok(files::Entry { path: found.path.clone(), size: found.size.unwrap_or(0), mode, blake3: hash })
        };
        let counts = |found: &&Found| modes.contains_key(&*found.path) || !is_harmless(&found.path);
        self.files.par_iter().filter(counts).map(entry).collect()
    }

    fn get(&self, path: &str) -> Option<&Found> {
        self.files
            .binary_search_by(|found| found.path.as_str().cmp(path))
            .ok()
            .map(|index| &self.files[index])
    }

    /// Empty if the file cannot be read. Only a regular file is opened: a FIFO would never answer.
    fn bytes(&self, path: &str) -> Vec<u8> {
        let size = self.get(path).and_then(|found| found.size);
        size.and_then(|size| bytes::read(&Disk, &self.root.join(path), size).ok()).unwrap_or_default()
    }

    /// Files untouched since `verified` are taken to be as the last build listed them; all others are
    /// read. The error completes the sentence "the folder …".
    pub fn compare<'a>(
        &'a self,
        plan: &'a [File],
        verified: Option<SystemTime>,
    ) -> Result<Changes<'a>, String> {
        if self.present && !self.root.is_dir() {
            return Err("is not a folder".to_owned());
        }
        let listing = OnceCell::new();
        let read_listing = |path: &str| listing.get_or_init(|| self.bytes(path)).as_slice();
        let is_untouched = |path: &str| {
            self.get(path).zip(verified).is_some_and(|(found, verified)| found.touched <= verified)
        };
        let trusted = files::hashes(|path| is_untouched(path).then(|| read_listing(path)));
        let known_hash = |path: &str| {
            blake3::Hash::from_hex(trusted.as_ref().filter(|_| is_untouched(path))?.get(path)?).ok()
        };

        let write: Vec<&File> =
            plan.par_iter().filter(|file| !self.holds(file, known_hash(&file.path))).collect();
        let planned = |path: &&str| plan.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok();
        let others: Vec<&str> =
            self.files.par_iter().map(|found| found.path.as_str()).filter(|path| !planned(path)).collect();
        let mut changes = Changes { write, interrupted: self.unfinished.is_some(), ..Changes::default() };
        if others.is_empty() && changes.write.is_empty() {
            return Ok(changes);
        }

        let listed = trusted.or_else(|| files::hashes(|path| Some(read_listing(path))));
        let in_flux = self.unfinished.as_deref().unwrap_or_default();
        let listed = listed.or_else(|| (self.is_empty() || !in_flux.is_empty()).then(HashMap::new));
        let ours = files::owned(listed, in_flux, |path| self.get(path).is_some())?;
        (changes.remove, changes.foreign) = others.into_iter().partition(|path| ours.contains_key(*path));

        let is_foreign = |path: &&str| self.get(path).is_some() && !ours.contains_key(*path);
        let mut written = changes
            .write
            .iter()
            .flat_map(|file| std::iter::once(file.path.as_str()).chain(paths::ancestors(&file.path)));
        let buried = || {
            let mut precious = changes
                .foreign
                .iter()
                .copied()
                .filter(|path| !litter::is_remade(paths::split(path).1, false));
            precious.find(|path| paths::ancestors(path).any(|folder| planned(&folder)))
        };
        if let Some(path) = written.find(is_foreign).or_else(buried) {
            return Err(format!("holds `{path}`, which no build wrote and this one would replace"));
        }
        changes.foreign.retain(|path| !is_harmless(path));
        Ok(changes)
    }

    fn is_empty(&self) -> bool {
        self.unfinished.is_none() && self.files.iter().all(|found| is_harmless(&found.path))
    }

    /// Whether `file` is there already, byte for byte.
    fn holds(&self, file: &File, known_hash: Option<blake3::Hash>) -> bool {
        let fits =
            |found: &Found| found.size == Some(file.size) && found.executable != Some(!file.executable);
        let location = || self.root.join(&file.path);
        self.get(&file.path).is_some_and(fits)
            && match (known_hash, &file.content) {
                (Some(hash), _) => hash == file.hash,
                (None, Content::Bytes(bytes)) => {
                    bytes::read(&Disk, &location(), file.size).is_ok_and(|found| found == **bytes)
                }
                (None, Content::Disk(_)) => {
                    bytes::hash(&Disk, &location(), file.size).is_ok_and(|hash| hash == file.hash)
                }
            }
    }
}

/// Whether nobody needs to hear that `path` lies in an artifact.
fn is_harmless(path: &str) -> bool {
    path == ".gitkeep" || litter::is_in_litter(path, false)
}

/// The files down to `depth` below `start`, and the folders at that depth. Litter is listed, since
/// it may be in a build's way, or an earlier version may have baked it. Caches, and folders such as
/// `.git` at the top, are passed over.
fn list(root: &Path, start: &Path, depth: usize) -> std::io::Result<(Vec<Found>, Vec<PathBuf>)> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    let is_ours = |entry: &DirEntry| {
        let (name, is_top) = (entry.file_name().to_string_lossy(), entry.path().parent() == Some(root));
        !entry.file_type().is_dir()
            || !(name == STAGING || name == litter::BYTECODE || (is_top && litter::is_litter(&name, true)))
    };
    for entry in WalkDir::new(start).min_depth(1).max_depth(depth).into_iter().filter_entry(is_ours) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            let (metadata, path) =
                (entry.metadata()?, entry.path().strip_prefix(root).unwrap_or(entry.path()));
            files.push(Found {
                path: paths::portable(path).unwrap_or_else(|| path.to_string_lossy().into_owned()),
                size: metadata.is_file().then_some(metadata.len()),
                executable: platform::HAS_RUN_BIT.then(|| platform::is_executable(&metadata)),
                touched: platform::touched(&metadata),
            });
        } else if entry.depth() == depth {
            folders.push(entry.into_path());
        }
    }
    Ok((files, folders))
}
