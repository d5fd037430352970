//! `agentbake.lock`, as the package commands read and write it.

use std::path::Path;

use agentbake_ir::Code;

use super::{Failure, Kind, Origin, Outcome};
use crate::During;
use crate::driver::atomic;
pub use crate::lock::{Entry, FILE, Lock, Source};
use crate::source::{Disk, Folder};

impl Entry {
    /// Where this very package is read again: for git, at its commit.
    pub(super) fn origin(&self, project: &Path) -> Option<Origin> {
        let mut origin = Origin::of(&self.source, project)?;
        if let (Origin::Git { rev, .. }, Source::Git { commit, .. }) = (&mut origin, &self.source) {
            *rev = Some(commit.clone());
        }
        Some(origin)
    }
}

impl Lock {
    pub fn read(project: &Path) -> Outcome<Self> {
        Self::parse(&Folder::open(&Disk, project)?).map_err(|fault| match (fault.code, &fault.help) {
            (Code::InvalidLock, Some(help)) => Kind::Other.because(format_args!("{}; {help}", fault.message)),
            _ => Failure { kind: Kind::Other, ..Failure::from(vec![fault]) },
        })
    }

    /// A lock with no entry is no file.
    pub fn write(&self, project: &Path) -> Outcome<()> {
        let path = project.join(FILE);
        if self.plugins.is_empty() {
            if path.exists() {
                std::fs::remove_file(&path).during("remove", &path)?;
            }
            return Ok(());
        }
        let text = toml::to_string(self).expect("every key is a string");
        Ok(atomic::write(&path, format!("# Written by `agentbake plugins`. Commit it.\n{text}").as_bytes())?)
    }
}
