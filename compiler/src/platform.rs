//! Everything that differs between operating systems.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it serves `Disk` and the driver")]

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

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
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};

    use super::*;

    /// The interpreter on the path, and within a virtual environment.
    pub const PYTHON: &str = "python3";
    pub const ENVIRONMENT_PYTHON: &str = "bin/python";

    pub fn is_executable(metadata: &Metadata) -> bool {
        metadata.permissions().mode() & 0o100 != 0
    }

    pub const HAS_RUN_BIT: bool = true;

    /// When the file last changed in any way. Unlike its modification time, no program can set it.
    pub fn touched(metadata: &Metadata) -> SystemTime {
        SystemTime::UNIX_EPOCH
            + std::time::Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
    }

    /// Whether the umask, as a new folder shows it, leaves the modes of [`create`] whole.
    pub fn keeps_modes(new_folder: &Metadata) -> bool {
        new_folder.mode() & 0o755 == 0o755
    }

    pub fn create(path: &Path, executable: bool) -> io::Result<File> {
        File::options().write(true).create_new(true).mode(mode(executable)).open(path)
    }

    fn mode(executable: bool) -> u32 {
        if executable { 0o755 } else { 0o644 }
    }

    /// Sets the whole mode, so that the umask has no say.
    pub fn set_executable(file: &File, executable: bool) -> io::Result<()> {
        file.set_permissions(Permissions::from_mode(mode(executable)))
    }

    /// Lets the owner empty a folder.
    pub fn make_writable(folder: &Path) -> io::Result<()> {
        std::fs::set_permissions(folder, Permissions::from_mode(0o700))
    }

    /// Swaps two paths in one step. False, with nothing done, where the system cannot.
    pub fn exchange(one: &Path, other: &Path) -> io::Result<bool> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            use rustix::io::Errno;
            match renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE) {
                Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
                done => return done.map(|()| true).map_err(Into::into),
            }
        }
        Ok(false)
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

    pub const HAS_RUN_BIT: bool = false;

    pub fn touched(metadata: &Metadata) -> SystemTime {
        metadata.modified().unwrap_or_else(|_| SystemTime::now())
    }

    pub fn keeps_modes(_: &Metadata) -> bool {
        true
    }

    pub fn create(path: &Path, _: bool) -> io::Result<File> {
        File::create_new(path)
    }

    pub fn set_executable(_: &File, _: bool) -> io::Result<()> {
        Ok(())
    }

    pub fn make_writable(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn exchange(_: &Path, _: &Path) -> io::Result<bool> {
        Ok(false)
    }

    /// Windows cannot lock a folder, so a file named after it stands in.
    pub(super) fn lock_handle(folder: &Path) -> io::Result<File> {
        let id = blake3::hash(folder.canonicalize()?.as_os_str().as_encoded_bytes());
        File::create(std::env::temp_dir().join(format!("agentbake-{id}.lock")))
    }
}
