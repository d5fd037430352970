//! Writing an artifact so that a failure leaves the old one, and a kill no silent mix.
//!
//! Every new byte goes to a staging folder first. A first build then renames that folder into
//! place. A rebuild raises the `.building` marker, renames the changed files in, and lowers it.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use agentbake_backends::artifact::{BUILDING, writing_order};
use agentbake_ir::{Content, File};
use rayon::prelude::*;

use super::existing::{Changes, Existing};
use crate::driver::if_present;
use crate::source::{Disk, bytes, litter};
use crate::{During, Error, Result, paths, platform};

pub const STAGING: &str = ".agentbake-staging";

/// The coarsest clock of a file system: a file older than this cannot change and keep its time.
const TICK: Duration = Duration::from_secs(2);

/// `started` is a moment before any source was read.
pub fn apply(out: &Path, existing: &Existing, changes: &Changes<'_>, started: SystemTime) -> Result<()> {
    // Inside an existing folder, staging is sure to be on its file system, even if it is a mount.
    let beside =
        out.with_file_name(format!(".{}{STAGING}", out.file_name().unwrap_or_default().to_string_lossy()));
    let staging = if existing.present { out.join(STAGING) } else { beside.clone() };
    clear(&beside)?;
    clear(&staging)?;
    if changes.write.is_empty() && changes.remove.is_empty() && !changes.interrupted {
        return Ok(());
    }
    let outcome = stage(&staging, &changes.write, started).and_then(|()| match existing.present {
        true => swap(out, &staging, changes),
        false => fs::rename(&staging, out).during("create", out),
    });
    outcome.and(clear(&staging))
}

fn clear(folder: &Path) -> Result<()> {
    if_present(fs::remove_dir_all(folder)).map(drop).during("remove", folder)
}

/// Creates `root` with `files` in it.
pub fn stage(root: &Path, files: &[&File], started: SystemTime) -> Result<()> {
    let keeps_modes =
        platform::keeps_modes(&fs::create_dir(root).and_then(|()| root.metadata()).during("create", root)?);
    let write = |made: &mut BTreeSet<String>, file: &&File| {
        let missing: Vec<&str> = paths::ancestors(&file.path)
            .take_while(|folder| !folder.is_empty() && !made.contains(*folder))
            .collect();
        for folder in missing.into_iter().rev() {
            match fs::create_dir(root.join(folder)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(error).during("create", &root.join(folder));
                }
                _ => made.insert(folder.to_owned()),
            };
        }
        let path = root.join(&file.path);
        let mut target = platform::create(&path, file.executable).during("write", &path)?;
        if !keeps_modes {
            platform::set_executable(&target, file.executable).during("write", &path)?;
        }
        match &file.content {
            Content::Bytes(bytes) => target.write_all(bytes).during("write", &path),
            Content::Disk(source) => copy(source, &mut target, &path, file, started),
        }
    };
    // Neighbouring files share folders, so each run of them makes its own and threads rarely meet.
    files.par_iter().with_max_len(64).try_for_each_init(BTreeSet::new, write)
}

/// Lets the kernel copy a file that was hashed earlier, and makes sure that it is still the same.
fn copy(source: &Path, target: &mut fs::File, path: &Path, file: &File, started: SystemTime) -> Result<()> {
    let changed = || Error::Changed(source.to_owned());
    let reader = fs::File::open(source).map_err(|_| changed())?;
    let size = io::copy(&mut (&reader).take(file.size), target).during("write", path)?;
    let is_settled = reader
        .metadata()
        .is_ok_and(|found| found.len() == size && platform::touched(&found) + TICK < started);
    let is_same = size == file.size
        && (is_settled || bytes::hash(&Disk, path, size).during("read", path)? == file.hash);
    if is_same { Ok(()) } else { Err(changed()) }
}

fn swap(out: &Path, staging: &Path, changes: &Changes<'_>) -> Result<()> {
    // The marker lists what is in flux, so that after a kill the next build knows it for its own.
    let marker = out.join(BUILDING);
    let mut touched: BTreeSet<String> =
        fs::read(&marker).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    touched.extend(
        changes
            .write
            .iter()
            .map(|file| file.path.clone())
            .chain(changes.remove.iter().map(|path| (*path).to_owned())),
    );
    let staged_marker = staging.join(BUILDING);
    fs::write(&staged_marker, serde_json::json!(touched).to_string()).during("write", &staged_marker)?;
    fs::rename(&staged_marker, &marker).during("write", &marker)?;

    changes
        .remove
        .par_iter()
        .try_for_each(|path| fs::remove_file(out.join(path)).during("remove", &out.join(path)))?;
    let gone = touched
        .iter()
        .filter(|path| changes.interrupted || changes.remove.binary_search(&path.as_str()).is_ok());
    let gone = Vec::from_iter(gone.filter(|path| paths::normalize(path).as_ref() == Some(path)));
    // Python never drops the bytecode of a module that is gone. It may be another user's, and then stays.
    let modules = gone.iter().filter(|path| path.ends_with(".py"));
    for folder in BTreeSet::from_iter(modules.map(|path| out.join(paths::split(path).0))) {
        if folder.canonicalize().is_ok_and(|real| real == folder) {
            _ = fs::remove_dir_all(folder.join(litter::BYTECODE));
        }
    }
    let emptied: BTreeSet<&str> = gone.iter().flat_map(|path| paths::ancestors(path)).collect();
    for folder in emptied.into_iter().rev().filter(|folder| !folder.is_empty()).map(|folder| out.join(folder))
    {
        // Only a folder that is empty but for Python's cache goes; any other refuses, as it should.
        if folder
            .read_dir()
            .is_ok_and(|entries| entries.flatten().all(|entry| entry.file_name() == litter::BYTECODE))
        {
            clear(&folder)?;
        }
    }
    merge(staging, out)?;
    fs::remove_file(&marker).during("remove", &marker)
}

/// Moves all that is in `from` into `to`, a whole folder at once where `to` lacks it.
fn merge(from: &Path, to: &Path) -> Result<()> {
    let mut entries =
        from.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>).during("read", from)?;
    entries.sort_by_cached_key(|entry| writing_order(&entry.file_name().to_string_lossy()));
    for entry in entries {
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        match (source.is_dir(), target.symlink_metadata()) {
            (true, Ok(found)) if found.is_dir() => merge(&source, &target)?,
            (is_folder, found) => {
                match found {
                    Ok(found) if found.is_dir() => clear(&target)?,
                    Ok(_) if is_folder => fs::remove_file(&target).during("remove", &target)?,
                    _ => {}
                }
                fs::rename(&source, &target).during("write", &target)?;
            }
        }
    }
    Ok(())
}
