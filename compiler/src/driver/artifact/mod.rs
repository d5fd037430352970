//! The artifact's writer: what the output folder holds, and making it hold a plan.

mod existing;
mod write;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use agentbake_ir::File;

pub(super) use self::existing::{Changes, Existing};
pub(super) use self::write::apply;
use crate::source::{Disk, FileSystem};
use crate::{Error, Result, paths};

/// The path from the artifact in `out` to the project in `home`. Both are resolved.
pub(crate) fn way_back(home: &Path, out: &Path) -> Result<String> {
    let back = pathdiff::diff_paths(home, out).as_deref().and_then(paths::portable);
    back.ok_or_else(|| Error::Usage("the path from the artifact to the project is not UTF-8".to_owned()))
}

/// Writes `plan` into `out`, which must not exist yet.
pub fn write_new(out: &Path, plan: &[File]) -> Result<()> {
    // When its sources were read is unknown, so each one that is copied is hashed again.
    write::stage(out, &Vec::from_iter(plan), SystemTime::UNIX_EPOCH)
}

/// `path` without links or `..`, though its end may not exist yet.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    Disk.resolve(path)
}
