//! Listing a folder: which links are followed, and what is refused.

use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use agentbake_ir::{Code, Diagnostic};
use rayon::prelude::*;

use super::{Cause, Entry, Found, Kind, LeftOut, Listing, Next, Reader, Stat, Tree};
use super::{gitignore, litter, not_a_file, stores, unreadable};
use crate::{limits, paths};

/// One tree's walk. Its parts run in parallel and count towards the same limits.
struct Walk<'a, 'b> {
    reader: &'a Reader<'a>,
    root: &'b Path,
    folder: &'b str,
    files: AtomicUsize,
    folders: AtomicUsize,
    bytes: AtomicU64,
    fans_out: AtomicBool,
}

/// A folder that links may lead into: where it really is, and its path in the tree.
type Home<'a> = (&'a Path, &'a str);

/// The links to folders that one listing has followed.
#[derive(Default)]
struct Trail {
    /// Those that it is inside now, each with the path that it leads to.
    open: Vec<(String, String)>,
    /// How many it has met inside another.
    nested: usize,
}

impl Trail {
    /// Moves on to `path`, and gives its path without links if that is another.
    fn resolve(&mut self, path: &str) -> Option<String> {
        while self.open.pop_if(|(link, _)| !paths::is_within(path, link)).is_some() {}
        let (link, target) = self.open.last()?;
        Some(paths::join(target, path[link.len()..].trim_start_matches('/')))
    }

    /// Says whether the links are still within their limits.
    fn enter(&mut self, link: &str, target: &str) -> bool {
        self.nested += usize::from(!self.open.is_empty());
        self.open.push((link.to_owned(), target.to_owned()));
        self.open.len() <= limits::LINK_DEPTH && self.nested <= limits::NESTED_LINKS
    }
}

impl<'a> Tree<'a> {
    /// Lists the package at `root`, which the project knows as `folder`.
    pub fn of_package(reader: &'a Reader<'a>, root: &Path, folder: &str) -> Result<Self, Diagnostic> {
        let walk = Walk::new(reader, root, folder);
        let home = reader.fs.canonicalize(root).map_err(|error| unreadable(folder, &error))?;
        let mut listing = walk.list("", usize::MAX, Some(&[(&home, "")]));
        if let Some(index) = listing.refused.iter().position(|(path, _)| path.is_empty()) {
            return Err(listing.refused.swap_remove(index).1);
        }
        listing.homes.push(home);
        walk.finish(vec![listing])
    }

    /// Lists the project's own `skills/`, and what lies directly in its `mcp/`.
    pub fn of_project(reader: &'a Reader<'a>, root: &Path) -> Result<Self, Diagnostic> {
        let (walk, fs) = (Walk::new(reader, root, ""), reader.fs);
        let top = |name: &str| {
            let location = root.join(name);
            let is_present = (fs.exists(&location) || fs.is_link(&location)) && !reader.excludes("", name);
            let mut listing = if is_present { walk.list(name, 1, None) } else { Listing::default() };
            listing.homes.extend(fs.canonicalize(&location));
            listing
        };
        let (mut mcp, mut skills) = (top("mcp"), top("skills"));
        // Nothing in the project's `mcp/` is baked, so nothing there is left out.
        mcp.left_out.clear();
        mcp.ignore_paths.clear();
        let home = skills.homes.first().cloned().unwrap_or_default();

        // An entry of `skills/` may be a link to a folder elsewhere, but not to a file.
        for entry in std::mem::take(&mut skills.entries) {
            let location = root.join(&entry.path);
            let target = fs
                .is_link(&location)
                .then(|| walk.follow(&entry.path, &location, false, &[(&home, "skills")]));
            match target.transpose() {
                Err(fault) => skills.refused.push((entry.path, fault)),
                Ok(Some(target)) if stores::is_in_store(&target, false) => {
                    skills.left_out.push(LeftOut { path: entry.path, cause: Cause::Store })
                }
                Ok(target) => {
                    skills.links.extend(target.map(|target| (entry.path.clone(), target)));
                    skills.entries.push(entry)
                }
            }
        }
        let subtrees = skills.folders.par_iter().filter(|folder| *folder != "skills").map(|folder| {
            let location = root.join(folder);
            let elsewhere = fs.is_link(&location).then(|| fs.canonicalize(&location).ok()).flatten();
            let homes = [(&*home, "skills"), (elsewhere.as_ref().unwrap_or(&home), folder.as_str())];
            let mut listing = walk.list(folder, usize::MAX, Some(&homes));
            let inside =
                elsewhere.as_ref().and_then(|target| paths::portable(target.strip_prefix(&home).ok()?));
            listing.links.extend(inside.map(|inside| (folder.clone(), paths::join("skills", &inside))));
            listing.homes.extend(elsewhere);
            listing
        });
        let mut listings: Vec<Listing> = subtrees.collect();
        listings.extend([skills, mcp]);
        walk.finish(listings)
    }
}

/// The project paths of the folders in `parent`, and the faults of its other entries.
pub fn plugin_folders(reader: &Reader<'_>, project: &Path, parent: &str) -> (Vec<String>, Vec<Diagnostic>) {
    if reader.excludes("", parent) {
        return Default::default();
    }
    let Listing { mut folders, refused, .. } = Walk::new(reader, project, "").list(parent, 1, None);
    folders.retain(|folder| folder != parent && !paths::split(folder).1.starts_with('.'));
    (folders, refused.into_iter().map(|(_, fault)| fault).collect())
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(reader: &'a Reader<'a>, root: &'b Path, folder: &'b str) -> Self {
        let (files, folders, bytes, fans_out) = Default::default();
        Self { reader, root, folder, files, folders, bytes, fans_out }
    }

    /// Lists `start` and what is below it. With `homes`, links must stay inside one of them.
    fn list(&self, start: &str, depth: usize, homes: Option<&[Home<'_>]>) -> Listing {
        let (mut listing, mut trail) = (Listing::default(), Trail::default());
        // The folder that a skill's link leads to may be a store's, such as `.aws`.
        let home = match homes {
            Some([(skills, _), (own, _)]) if own != skills => own.file_name().and_then(|name| name.to_str()),
            _ => None,
        };
        self.reader.fs.walk(&self.root.join(start), depth, &mut |Found { location, is_link, kind }| {
            if self.over_limit().is_some() {
                return Next::Stop;
            }
            let relative = location.strip_prefix(self.root).unwrap_or(location);
            let portable = paths::portable(relative);
            let path = portable.clone().unwrap_or_else(|| relative.to_string_lossy().into_owned());
            let is_folder = matches!(kind, Ok(Kind::Folder));
            let is_start = path == start;
            let resolved = trail.resolve(&path);
            let in_home = home.map(|home| {
                paths::join(home, path.get(start.len()..).unwrap_or_default().trim_start_matches('/'))
            });
            let mut passed_over =
                if is_start { None } else { self.passes_over(&path, [resolved, in_home], location, is_folder) };
            let homes = homes.filter(|_| is_link && portable.is_some() && !is_start && passed_over.is_none());
            let target = homes.map(|homes| self.follow(&path, location, is_folder, homes)).transpose();
            if matches!(&target, Ok(Some(target)) if self.knows_stores() && stores::is_in_store(target, is_folder))
            {
                passed_over = Some(Some(Cause::Store));
            }
            let verdict = passed_over.is_none().then(|| {
                if portable.is_none() {
                    let shown = paths::join(self.folder, &path);
                    return Err(Diagnostic::about(Code::UnportablePath, &shown, "has a name that is not UTF-8").help("rename it"));
                }
                let (target, entry) = (target?, self.admit(&path, location, kind)?);
                if let Some(target) = target {
                    self.fans_out.fetch_or(is_folder && !trail.enter(&path, &target), Relaxed);
                    listing.links.insert(path.clone(), target);
                }
                Ok(entry)
            });
            let is_skipped = is_folder && !matches!(verdict, Some(Ok(_)));
            if paths::split(&path).1 == gitignore::FILE && !is_start && !is_skipped {
                listing.ignore_paths.push(path.clone());
            }
            match verdict {
                Some(Ok(Some(entry))) => listing.entries.push(entry),
                Some(Ok(None)) => listing.folders.push(path),
                Some(Err(fault)) => {
                    self.folders.fetch_add(1, Relaxed);
                    listing.refused.push((path, fault));
                }
                None => listing.left_out.extend(passed_over.flatten().map(|cause| LeftOut { path, cause })),
            }
            if is_skipped { Next::SkipFolder } else { Next::Continue }
        });
        listing
    }

    /// `Some` if `path` is no part of the tree, with the cause if that is worth telling. Links may
    /// give it two other names.
    fn passes_over(
        &self,
        path: &str,
        [resolved, in_home]: [Option<String>; 2],
        location: &Path,
        is_folder: bool,
    ) -> Option<Option<Cause>> {
        if self.reader.excludes(self.folder, path) {
            Some(None)
        } else if let Some(reason) = litter::judge(self.reader.fs, path, location, is_folder) {
            Some(reason.map(Cause::Litter))
        } else if self.knows_stores() {
            let is_store = stores::is_store(path, is_folder)
                || [resolved, in_home].iter().flatten().any(|path| stores::is_in_store(path, is_folder));
            is_store.then_some(Some(Cause::Store))
        } else {
            litter::looks_like_env(paths::split(path).1)
                .then(|| litter::reason(path, is_folder).map(Cause::Litter))
        }
    }

    fn knows_stores(&self) -> bool {
        !self.reader.is_first_release
    }

    /// The entry for a file, `None` for a folder, or the reason to leave it out.
    fn admit(
        &self,
        path: &str,
        location: &Path,
        kind: io::Result<Kind>,
    ) -> Result<Option<Entry>, Diagnostic> {
        let shown = || paths::join(self.folder, path);
        let failed = |error| match self.reader.fs.is_link(location) {
            true => link(&shown(), "is a link that loops or leads nowhere"),
            false => unreadable(&shown(), &error),
        };
        match kind.map_err(failed)? {
            Kind::Special => Err(not_a_file(&shown())),
            Kind::Folder => {
                self.folders.fetch_add(1, Relaxed);
                Ok(None)
            }
            Kind::File => {
                let Stat { size, executable, .. } = self.reader.fs.stat(location).map_err(failed)?;
                self.files.fetch_add(1, Relaxed);
                self.bytes.fetch_add(size, Relaxed);
                Ok(Some(Entry { path: path.to_owned(), size, executable, file: OnceLock::new() }))
            }
        }
    }

    /// The path in the tree that the link at `path` leads to.
    fn follow(
        &self,
        path: &str,
        location: &Path,
        is_folder: bool,
        homes: &[Home<'_>],
    ) -> Result<String, Diagnostic> {
        let shown = paths::join(self.folder, path);
        let target = self.reader.fs.canonicalize(location).unwrap_or_default();
        let inside = homes.iter().find_map(|(home, folder)| Some((*folder, target.strip_prefix(home).ok()?)));
        let Some((folder, inside)) = inside else {
            return Err(link(&shown, "is a link to a place outside its plugin or skill"));
        };
        // Under another name, a `.env` or a server's declaration would be baked after all.
        let inside = paths::join(folder, &paths::portable(inside).unwrap_or_default());
        let smuggled = litter::is_in_litter(&inside, is_folder)
            || self.reader.excludes(self.folder, &inside)
            || (is_declaration(&inside) && !is_declaration(path));
        if smuggled { Err(link(&shown, "is a link to a file that is never baked")) } else { Ok(inside) }
    }

    fn over_limit(&self) -> Option<String> {
        if self.fans_out.load(Relaxed) {
            Some("4,096 links to folders inside linked folders, or 8 in a row".to_owned())
        } else if self.files.load(Relaxed).max(self.folders.load(Relaxed) / 2) > limits::PACKAGE_FILES {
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
        let mut all = Listing { folder: self.folder.to_owned(), ..Listing::default() };
        for listing in listings {
            all.entries.extend(listing.entries);
            all.folders.extend(listing.folders);
            all.refused.extend(listing.refused);
            all.homes.extend(listing.homes);
            all.left_out.extend(listing.left_out);
            all.ignore_paths.extend(listing.ignore_paths);
            all.links.extend(listing.links);
        }
        all.ignore_paths.sort_unstable();
        all.entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        all.folders.sort_unstable();
        all.folders.dedup();
        all.refused.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Tree { reader: self.reader, root: self.root.to_owned(), listing: all })
    }
}

fn is_declaration(path: &str) -> bool {
    litter::is_declaration(paths::split(path).1) || paths::split(path).0 == "mcp"
}

fn link(path: &str, predicate: &str) -> Diagnostic {
    Diagnostic::about(Code::UnsafeLink, path, predicate)
        .help("put a copy of the file in its place, or remove the link")
}
