//! A package that is a folder on this machine.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use crate::driver::package::listing::{Listing, Litter, Progress, not_regular};
use crate::driver::package::{Kind, Outcome};
use crate::source::{Disk, GITIGNORE, litter, stores};
use crate::{During, Error, limits, paths, platform};

/// `source` and `project` have their links resolved.
pub fn stage(source: &Path, project: &Path, root: &Path, progress: &dyn Progress) -> Outcome<Litter> {
    let scratch = crate::driver::artifact::resolve(root.parent().unwrap_or(root))?;
    if source == project || scratch.parent() == Some(source) {
        return Err(Kind::Invalid.because(
            "the source is the project itself; name one plugin's folder, or give the project with `--project`",
        ));
    }
    let (mut listing, mut passed_over) = (Listing::new(limits::LOCAL), Litter::new());
    let mut walk = WalkDir::new(source).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.map_err(io::Error::from).during("read", source)?;
        let relative = entry.path().strip_prefix(source).unwrap_or(entry.path());
        let shown = paths::portable(relative).unwrap_or_else(|| relative.to_string_lossy().into_owned());
        if let Some(reason) = passes_over(&entry, &shown, project) {
            passed_over.extend(reason.map(|reason| (shown, reason)));
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            continue;
        }
        let path = relative.as_os_str().as_encoded_bytes();
        match entry.file_type() {
            kind if kind.is_dir() => listing.add_folder(path)?,
            kind if kind.is_file() => {
                let metadata = entry.metadata().map_err(io::Error::from).during("read", entry.path())?;
                listing.add(
                    path,
                    metadata.len(),
                    platform::is_executable(&metadata),
                    entry.path().to_owned(),
                )?;
            }
            kind => {
                return Err(not_regular(path, if kind.is_symlink() { "a link" } else { "a special file" }));
            }
        }
    }
    // The kernel does this copy, so the compiler's hashing is the only read of each byte.
    passed_over.extend(listing.write(root, progress, |member, target| {
        let mut file = File::open(&member.handle).during("read", &member.handle)?.take(member.size + 1);
        let copied = io::copy(&mut file, target).during("copy", &member.handle)?;
        if copied == member.size { Ok(()) } else { Err(Error::Changed(member.handle.clone()).into()) }
    })?);
    Ok(passed_over)
}

/// `Some` if `entry`, at `path` in the source, is not copied, with the reason if that is worth telling.
fn passes_over(entry: &walkdir::DirEntry, path: &str, project: &Path) -> Option<Option<&'static str>> {
    let kind = entry.file_type();
    // A plugin's repository may hold the project that tries it out.
    if entry.path() == project {
        return Some(None);
    }
    let is_kept = kind.is_file() && paths::split(path).1 == GITIGNORE;
    // A link that would not be installed is no reason to refuse the package.
    let is_store = !kind.is_dir() && !kind.is_file() && stores::is_in_store(path, false);
    let judged = litter::judge(&Disk, path, entry.path(), kind.is_dir()).filter(|_| !is_kept);
    judged.or(is_store.then_some(Some(stores::REASON)))
}
