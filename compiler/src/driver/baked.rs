//! Reading an artifact back, for the commands that review or run one.

use std::path::Path;

use agentbake_backends::artifact::{self, Baked, Folder};

use crate::driver::artifact::Existing;
use crate::{During, Error, Result};

pub fn is_artifact(folder: &Path) -> bool {
    artifact::is_artifact(|name| folder.join(name).is_file())
}

pub fn read(folder: &Path) -> Result<Baked> {
    folder.read_dir().during("read", folder)?;
    Baked::read(&OnDisk(folder))
}

/// [`read`], with the files as they are on the disk. An edit that a comparison would not show is refused.
pub fn read_checked(folder: &Path) -> Result<Baked> {
    let baked = read(folder)?;
    let found = Existing::read(folder)?.inventory(&baked.files.files)?;
    baked.checked(&OnDisk(folder), found)
}

struct OnDisk<'a>(&'a Path);

impl Folder for OnDisk<'_> {
    type Error = Error;

    fn has(&self, path: &str) -> bool {
        self.0.join(path).is_file()
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(self.0.join(path)).during("read", &self.0.join(path))
    }

    fn refusal(&self, path: Option<&str>, why: &str) -> Error {
        let path = path.map_or(self.0.to_owned(), |path| self.0.join(path));
        Error::Usage(format!("`{}` {why}", path.display()))
    }
}
