//! What the commands do with a compilation. Only this layer writes files, and no stage imports it.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it writes files")]

pub mod artifact;
pub mod atomic;
pub mod baked;
pub mod build;
pub mod edit;
pub mod fix;
pub mod init;
pub mod output;
pub mod package;
pub mod pin;

use std::io;

use crate::{During, Result};

/// A folder that goes when it is dropped.
fn temporary() -> Result<tempfile::TempDir> {
    tempfile::tempdir().during("create", &std::env::temp_dir())
}

/// `None` where the file or folder is not there.
fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
