//! What the commands do with a compilation. Only this layer writes files, and no stage imports it.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it writes files")]

pub mod artifact;
mod atomic;
pub mod baked;
pub mod build;
pub mod edit;
pub mod fix;
pub mod init;
pub mod output;
pub mod package;
pub mod pin;

use std::io;
use std::path::Path;

use crate::source::{Disk, FileSystem};
use crate::{During, Result};

/// Whether `folder` holds anything that a build reads.
pub fn is_project(folder: &Path) -> bool {
    Disk.names(folder).is_ok_and(|names| names.iter().any(|name| crate::is_input(name)))
}

/// How the first line of `text` ends, and so each line that is added to it.
fn line_end(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// The letters and digits of `name` in lower case, with a `-` between its words.
fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_ascii_lowercase()
}

/// A folder that goes when it is dropped. Servers run from it, and some refuse a path with a hidden folder.
fn temporary() -> Result<tempfile::TempDir> {
    tempfile::TempDir::with_prefix("agentbake-").during("create", &std::env::temp_dir())
}

/// `None` where the file or folder is not there.
fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
