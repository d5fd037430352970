//! All that a compilation asks of the place where its files are.

use std::io::{self, Read, Seek};
use std::path::{Component, Path, PathBuf};

use crate::{During, Result};

/// Every method follows links, but for [`Self::is_link`].
pub trait FileSystem: Sync {
    /// The names in a folder, sorted.
    fn names(&self, folder: &Path) -> io::Result<Vec<String>>;
    /// Visits `start`, and what lies up to `depth` below it. A folder comes just before its entries.
    fn walk(&self, start: &Path, depth: usize, visit: &mut dyn FnMut(Found<'_>) -> Next);
    fn stat(&self, path: &Path) -> io::Result<Stat>;
    fn is_link(&self, path: &Path) -> bool;
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf>;
    fn open(&self, path: &Path) -> io::Result<Box<dyn Stream + '_>>;

    fn exists(&self, path: &Path) -> bool {
        self.stat(path).is_ok()
    }

    /// `path` without links or `..`, though its end may not exist yet.
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let absolute = std::path::absolute(path).during("resolve", path)?;
        let existing =
            absolute.ancestors().find_map(|ancestor| Some((ancestor, self.canonicalize(ancestor).ok()?)));
        let Some((ancestor, mut resolved)) = existing else { return Ok(absolute) };
        for component in absolute.components().skip(ancestor.components().count()) {
            if component == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(component);
                resolved = self.canonicalize(&resolved).unwrap_or(resolved);
            }
        }
        Ok(resolved)
    }
}

pub trait Stream: Read + Seek {}

impl<T: Read + Seek> Stream for T {}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Special,
}

pub struct Stat {
    pub kind: Kind,
    pub size: u64,
    pub executable: bool,
}

/// What a walk meets. A link that loops, or a folder that cannot be listed, has an error for its kind.
pub struct Found<'a> {
    pub location: &'a Path,
    pub is_link: bool,
    pub kind: io::Result<Kind>,
}

pub enum Next {
    Continue,
    SkipFolder,
    Stop,
}
