//! Everything that differs between operating systems.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Waits until no other agentbake works in `folder`. The turn ends when the result is dropped,
/// or with the process.
pub fn take_turn(folder: &Path) -> io::Result<File> {
    let handle = lock_handle(folder)?;
    handle.lock()?;
    Ok(handle)
}

#[cfg(unix)]
mod unix {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// The interpreter on the path, and within a virtual environment.
    pub const PYTHON: &str = "python3";
    pub const ENVIRONMENT_PYTHON: &str = "bin/python";

    pub fn is_executable(metadata: &Metadata) -> bool {
        metadata.permissions().mode() & 0o100 != 0
    }

    pub fn has_run_bit(metadata: &Metadata, executable: bool) -> bool {
        is_executable(metadata) == executable
    }

    /// Sets the whole mode, so that the umask has no say.
    pub fn set_executable(file: &File, executable: bool) -> io::Result<()> {
        file.set_permissions(Permissions::from_mode(if executable { 0o755 } else { 0o644 }))
    }

    /// Locking the folder itself leaves no file behind.
    pub(super) fn lock_handle(folder: &Path) -> io::Result<File> {
        File::open(folder)
    }
}

#[cfg(windows)]
mod windows {
    use super::*;

    pub const PYTHON: &str = "python";
    pub const ENVIRONMENT_PYTHON: &str = r"Scripts\python.exe";

    pub fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub fn has_run_bit(_: &Metadata, _: bool) -> bool {
        true
    }

    pub fn set_executable(_: &File, _: bool) -> io::Result<()> {
        Ok(())
    }

    /// Windows cannot lock a folder, so a file named after it stands in.
    pub(super) fn lock_handle(folder: &Path) -> io::Result<File> {
        let id = blake3::hash(folder.canonicalize()?.as_os_str().as_encoded_bytes());
        File::create(std::env::temp_dir().join(format!("agentbake-{id}.lock")))
    }
}
