//! Listing a folder: which links are followed, and what is refused.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use agentbake_ir::{Code, Diagnostic, Span};
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::{Disk, Entry, Tree, litter, not_a_file, unreadable};
use crate::{limits, paths, platform};

/// One tree's walk. Its parts run in parallel and count towards the same limits.
struct Walk<'a, 'b> {
    disk: &'a Disk,
    root: &'b Path,
    folder: &'b str,
    files: AtomicUsize,
    folders: AtomicUsize,
    bytes: AtomicU64,
}

#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    folders: Vec<String>,
    refused: Vec<(String, Diagnostic)>,
    homes: Vec<PathBuf>,
}

impl<'a> Tree<'a> {
    /// Lists the package at `root`, which the project knows as `folder`.
    pub fn of_package(disk: &'a Disk, root: &Path, folder: &str) -> Result<Self, Diagnostic> {
        let walk = Walk::new(disk, root, folder);
        let home = root.canonicalize().map_err(|error| unreadable(folder, &error))?;
        let mut listing = walk.list("", usize::MAX, Some(&[&home]));
        if let Some(index) = listing.refused.iter().position(|(path, _)| path.is_empty()) {
            return Err(listing.refused.swap_remove(index).1);
        }
        listing.homes.push(home);
        walk.finish(vec![listing])
    }

    /// Lists the project's own `skills/`, and what lies directly in its `mcp/`.
    pub fn of_project(disk: &'a Disk, root: &Path) -> Result<Self, Diagnostic> {
        let walk = Walk::new(disk, root, "");
        let present = |name: &str| root.join(name).symlink_metadata().is_ok() && !disk.excludes("", name);
        let top = |name: &str| {
            let mut listing = if present(name) { walk.list(name, 1, None) } else { Listing::default() };
            listing.homes.extend(root.join(name).canonicalize());
            listing
        };
        let (mcp, mut skills) = (top("mcp"), top("skills"));
        let home = skills.homes.first().cloned().unwrap_or_default();

        // An entry of `skills/` may be a link to a folder elsewhere, but not to a file.
        for entry in std::mem::take(&mut skills.entries) {
            let location = root.join(&entry.path);
            match location.is_symlink().then(|| walk.link_fault(&entry.path, &location, &[&home])).flatten() {
                Some(fault) => skills.refused.push((entry.path, fault)),
                None => skills.entries.push(entry),
            }
        }
        let subtrees = skills.folders.par_iter().filter(|folder| *folder != "skills").map(|folder| {
            let location = root.join(folder);
            let elsewhere = location.is_symlink().then(|| location.canonicalize().ok()).flatten();
            let mut listing =
                walk.list(folder, usize::MAX, Some(&[&home, elsewhere.as_ref().unwrap_or(&home)]));
            listing.homes.extend(elsewhere);
            listing
        });
        let mut listings: Vec<Listing> = subtrees.collect();
        listings.extend([skills, mcp]);
        walk.finish(listings)
    }
}

/// The project paths of the folders in `parent`, and the faults of its other entries.
pub fn plugin_folders(disk: &Disk, project: &Path, parent: &str) -> (Vec<String>, Vec<Diagnostic>) {
    if disk.excludes("", parent) {
        return Default::default();
    }
    let Listing { mut folders, refused, .. } = Walk::new(disk, project, "").list(parent, 1, None);
    folders.retain(|folder| folder != parent && !paths::split(folder).1.starts_with('.'));
    (folders, refused.into_iter().map(|(_, fault)| fault).collect())
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(disk: &'a Disk, root: &'b Path, folder: &'b str) -> Self {
        Self { disk, root, folder, files: 0.into(), folders: 0.into(), bytes: 0.into() }
    }

    /// Lists `start` and what is below it. With `homes`, links must stay inside one of them.
    fn list(&self, start: &str, depth: usize, homes: Option<&[&Path]>) -> Listing {
        let mut listing = Listing::default();
        let mut walk = WalkDir::new(self.root.join(start)).follow_links(true).max_depth(depth).into_iter();
        while let Some(next) = walk.next() {
            if self.over_limit().is_some() {
                break;
            }
            let location =
                next.as_ref().map_or_else(|error| error.path().unwrap_or(self.root), DirEntry::path);
            let relative = location.strip_prefix(self.root).unwrap_or(location);
            let portable = paths::portable(relative);
            let path = portable.clone().unwrap_or_else(|| relative.to_string_lossy().into_owned());
            let is_folder = next.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
            let is_start = path == start;

            let left_out = !is_start
                && (litter::is_litter(paths::split(&path).1)
                    || self.disk.excludes(self.folder, &path)
                    || (is_folder && location.join(litter::VIRTUAL_ENVIRONMENT_MARK).exists()));
            let verdict = (!left_out)
                .then(|| self.admit(&path, portable.is_some(), &next, homes.filter(|_| !is_start)));
            if is_folder && !matches!(verdict, Some(Ok(_))) {
                walk.skip_current_dir();
            }
            match verdict {
                Some(Ok(Some(entry))) => listing.entries.push(entry),
                Some(Ok(None)) => listing.folders.push(path),
                Some(Err(fault)) => listing.refused.push((path, fault)),
                None => {}
            }
        }
        listing
    }

    /// The entry for a file, `None` for a folder, or the reason to leave it out.
    fn admit(
        &self,
        path: &str,
        is_utf8: bool,
        found: &walkdir::Result<DirEntry>,
        homes: Option<&[&Path]>,
    ) -> Result<Option<Entry>, Diagnostic> {
        let shown = || paths::join(self.folder, path);
        let failed = |error: &walkdir::Error| match error.io_error() {
            Some(error) if !self.root.join(path).is_symlink() => unreadable(&shown(), error),
            _ => link(&shown(), "is a link that loops or leads nowhere"),
        };
        if !is_utf8 {
            return Err(Diagnostic::about(Code::UnportablePath, &shown(), "has a name that is not UTF-8")
                .help("rename it"));
        }
        let entry = found.as_ref().map_err(failed)?;
        let link_fault = homes
            .filter(|_| entry.path_is_symlink())
            .and_then(|homes| self.link_fault(path, entry.path(), homes));
        if let Some(fault) = link_fault {
            return Err(fault);
        }
        if entry.file_type().is_dir() {
            self.folders.fetch_add(1, Relaxed);
            return Ok(None);
        }
        if !entry.file_type().is_file() {
            return Err(not_a_file(&shown()));
        }
        let metadata = entry.metadata().map_err(|error| failed(&error))?;
        self.files.fetch_add(1, Relaxed);
        self.bytes.fetch_add(metadata.len(), Relaxed);
        let executable = platform::is_executable(&metadata);
        Ok(Some(Entry { path: path.to_owned(), size: metadata.len(), executable, file: OnceLock::new() }))
    }

    fn link_fault(&self, path: &str, location: &Path, homes: &[&Path]) -> Option<Diagnostic> {
        let shown = paths::join(self.folder, path);
        let target = location.canonicalize().unwrap_or_default();
        let Some(inside) = homes.iter().find_map(|home| target.strip_prefix(home).ok()) else {
            return Some(link(&shown, "is a link to a place outside its plugin or skill"));
        };
        // Under another name, a `.env` or a server's declaration would be baked after all.
        let inside = paths::portable(inside).unwrap_or_default();
        let smuggled = inside.split('/').any(litter::is_litter)
            || self.disk.excludes(self.folder, &inside)
            || (is_declaration(&inside) && !is_declaration(path));
        smuggled.then(|| link(&shown, "is a link to a file that is never baked"))
    }

    fn over_limit(&self) -> Option<String> {
        if self.files.load(Relaxed).max(self.folders.load(Relaxed) / 2) > limits::PACKAGE_FILES {
            Some("100,000 files".to_owned())
        } else {
            (self.bytes.load(Relaxed) > limits::PACKAGE_BYTES).then(|| limits::size(limits::PACKAGE_BYTES))
        }
    }

    fn finish(self, listings: Vec<Listing>) -> Result<Tree<'a>, Diagnostic> {
        if let Some(limit) = self.over_limit() {
            let path = if self.folder.is_empty() { "." } else { self.folder };
            return Err(Diagnostic::about(
                Code::OverLimit,
                path,
                format_args!("holds more than the limit of {limit}"),
            )
            .help("list what the agent does not need under `exclude` in agentbake.toml"));
        }
        let mut all = Listing::default();
        for listing in listings {
            all.entries.extend(listing.entries);
            all.folders.extend(listing.folders);
            all.refused.extend(listing.refused);
            all.homes.extend(listing.homes);
        }
        let Listing { mut entries, mut folders, mut refused, homes } = all;
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        folders.sort_unstable();
        folders.dedup();
        refused.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Tree {
            disk: self.disk,
            root: self.root.to_owned(),
            folder: self.folder.to_owned(),
            entries,
            folders,
            refused,
            homes,
        })
    }
}

impl Tree<'_> {
    /// A fault for each pair of names that macOS and Windows would take for one.
    pub fn case_collisions(&self) -> Vec<Diagnostic> {
        let mut seen = HashMap::with_capacity(self.entries.len() + self.folders.len());
        let all = self.folders.iter().chain(self.entries.iter().map(|entry| &entry.path));
        let collisions = all.filter_map(|path| {
            let (folder, name) = paths::split(path);
            let (first, second) =
                (self.shown(seen.insert((folder, name.to_lowercase()), path)?), self.shown(path));
            let fault = Diagnostic::about(
                Code::UnportablePath,
                &first,
                format_args!("and `{second}` differ only in letter case"),
            );
            Some(
                fault
                    .label(&Span::of_path(second), "")
                    .help("rename one: on macOS and Windows they are the same path"),
            )
        });
        collisions.collect()
    }
}

fn is_declaration(path: &str) -> bool {
    litter::is_declaration(paths::split(path).1) || paths::split(path).0 == "mcp"
}

fn link(path: &str, predicate: &str) -> Diagnostic {
    Diagnostic::about(Code::UnsafeLink, path, predicate)
        .help("put a copy of the file in its place, or remove the link")
}
