//! A package that is a folder on this machine.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use crate::package::listing::{Limits, Listing, Progress, not_regular};
use crate::package::{Kind, Outcome};
use crate::source::{GITIGNORE, litter, stores};
use crate::{During, Error, platform};

/// `source` and `project` have their links resolved.
pub fn stage(source: &Path, project: &Path, root: &Path, progress: &dyn Progress) -> Outcome<()> {
    let scratch = crate::artifact::resolve(root.parent().unwrap_or(root))?;
    if source == project || scratch.parent() == Some(source) {
        return Err(Kind::Invalid.because(
            "the source is the project itself; name one plugin's folder, or give the project with `--project`",
        ));
    }
    // A plugin's repository may hold the project that tries it out.
    let is_wanted = |entry: &walkdir::DirEntry| {
        let (name, kind) = (entry.file_name().to_string_lossy(), entry.file_type());
        if kind.is_dir() {
            !litter::is_litter(&name, true)
                && entry.path() != project
                && !litter::is_virtual_environment(entry.path())
        } else if kind.is_file() {
            name == GITIGNORE || !litter::is_litter(&name, false)
        } else {
            // It would not be installed, so it is no reason to refuse the package.
            let path = entry.path().strip_prefix(source).ok().and_then(crate::paths::portable);
            !litter::is_litter(&name, false) && !path.is_some_and(|path| stores::is_in_store(&path, false))
        }
    };
    let mut listing = Listing::new(Limits::LOCAL);
    for entry in WalkDir::new(source).min_depth(1).into_iter().filter_entry(is_wanted) {
        let entry = entry.map_err(io::Error::from).during("read", source)?;
        let path = entry.path().strip_prefix(source).unwrap_or(entry.path()).as_os_str().as_encoded_bytes();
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
    listing.write(root, progress, |member, target| {
        let mut file = File::open(&member.handle).during("read", &member.handle)?.take(member.size + 1);
        let copied = io::copy(&mut file, target).during("copy", &member.handle)?;
        if copied == member.size { Ok(()) } else { Err(Error::Changed(member.handle.clone()).into()) }
    })
}
