//! What a user keeps in a plugin's folder that is no part of the package, and so not of its digest.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::{Kind, Outcome};
use crate::source::{Disk, litter, stores};
use crate::{During, paths};

/// The paths below `root`, such as a `.env` or a `.git`, without what a tool would simply make again.
pub fn belongings(root: &Path) -> Outcome<Vec<PathBuf>> {
    let mut found = Vec::new();
    if root.is_symlink() || !root.is_dir() {
        return Ok(found);
    }
    let mut walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.map_err(io::Error::from).during("read", root)?;
        let (name, is_folder) = (entry.file_name().to_string_lossy(), entry.file_type().is_dir());
        let is_disposable = if litter::is_virtual_environment(&Disk, entry.path()) {
            is_folder && is_only_environment(entry.path())
        } else if litter::is_litter(&name, is_folder) {
            litter::is_remade(&name, is_folder)
        } else if entry
            .path()
            .strip_prefix(root)
            .ok()
            .and_then(paths::portable)
            .is_some_and(|it| stores::is_store(&it, is_folder))
        {
            false
        } else {
            continue;
        };
        if !is_disposable {
            found.extend(entry.path().strip_prefix(root).map(Path::to_owned));
        }
        if is_folder {
            walk.skip_current_dir();
        }
    }
    Ok(found)
}

/// Gives the package at `new` the belongings in `old`, where they stay too until the swap.
pub fn carry_over(old: &Path, new: &Path) -> Outcome<()> {
    for path in belongings(old)? {
        let (from, to) = (old.join(&path), new.join(&path));
        // A package that version 0.1.0 locked may bring such a file itself.
        if from.is_file() && fs::read(&to).is_ok_and(|new| fs::read(&from).is_ok_and(|old| old == new)) {
            continue;
        } else if to.symlink_metadata().is_ok() || to.ancestors().any(Path::is_file) {
            return Err(Kind::Conflict.because(format_args!(
                "`{}` holds something of yours, and the new package needs its place; move it out first",
                from.display()
            )));
        }
        carry(&from, &to).during("keep", &from)?;
    }
    Ok(())
}

fn carry(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if from.is_symlink() || !from.is_dir() {
        return fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop));
    }
    fs::create_dir(to)?;
    from.read_dir()?
        .try_for_each(|entry| entry.and_then(|entry| carry(&entry.path(), &to.join(entry.file_name()))))?;
    fs::set_permissions(to, from.metadata()?.permissions())
}

/// Whether making the virtual environment in `folder`, or installing into it, wrote every file there.
/// `python -m venv .` also turns a folder of somebody's work into one.
fn is_only_environment(folder: &Path) -> bool {
    let (mut files, mut recorded) = (Vec::new(), HashSet::new());
    for entry in WalkDir::new(folder).min_depth(1) {
        let Ok(entry) = entry else { return false };
        let path = entry.path().strip_prefix(folder).ok().and_then(paths::portable).unwrap_or_default();
        if let Some(package) = path.strip_suffix(".dist-info/RECORD") {
            let record = fs::read_to_string(entry.path()).unwrap_or_default();
            let listed = record.lines().filter_map(|line| line.rsplitn(3, ',').last());
            let place = |file: &str| paths::join(paths::split(package).0, file.trim_matches('"'));
            recorded.extend(listed.filter_map(|file| paths::normalize(&place(file))));
        }
        if !entry.file_type().is_dir() && !litter::is_scaffolding(&path) {
            files.push(path);
        }
    }
    files.iter().all(|path| recorded.contains(path))
}
