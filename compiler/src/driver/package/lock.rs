//! `agentbake.lock`, as the package commands read and write it.

use std::path::Path;

use agentbake_ir::Code;

use super::{Failure, Kind, Outcome};
use crate::During;
use crate::driver::{atomic, if_present};
use crate::lock::{FILE, Lock};
use crate::source::{Disk, Folder};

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
            return Ok(if_present(std::fs::remove_file(&path)).map(drop).during("remove", &path)?);
        }
        let text = toml::to_string(self).expect("every key is a string");
        Ok(atomic::write(&path, format!("# Written by `agentbake plugins`. Commit it.\n{text}").as_bytes())?)
    }
}
