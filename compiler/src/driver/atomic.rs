//! Replacing one of the user's files so that a reader, or a crash, finds the old or the new.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{During, Result};

/// Writes `bytes` to `path`, or to the file that it links to, and keeps that file's permissions.
/// The caller holds the project's turn.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = draft(path);
    let write = || -> io::Result<()> {
        _ = fs::remove_file(&draft);
        let mut file = File::create_new(&draft)?;
        if let Ok(old) = path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, real(path))
    };
    write().inspect_err(|_| _ = fs::remove_file(&draft)).during("write", path)
}

/// Where [`write`] prepares `path`. The name is fixed, so that a killed write can be cleared away.
pub fn draft(path: &Path) -> PathBuf {
    let path = real(path);
    path.with_file_name(format!(".{}.agentbake-draft", path.file_name().unwrap_or_default().display()))
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
