//! The machine's own file system.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "the stages' one way to files")]

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{FileSystem, Found, Kind, Next, Stat, Stream};
use crate::platform;

pub struct Disk;

impl FileSystem for Disk {
    fn names(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = folder.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    fn walk(&self, start: &Path, depth: usize, visit: &mut dyn FnMut(Found<'_>) -> Next) {
        let mut walk = walkdir::WalkDir::new(start).follow_links(true).max_depth(depth).into_iter();
        while let Some(next) = walk.next() {
            let (location, is_link, kind) = match &next {
                Ok(entry) => (entry.path(), entry.path_is_symlink(), Ok(kind(entry.file_type()))),
                Err(error) => {
                    let kind = error.io_error().map_or(io::ErrorKind::Other, io::Error::kind);
                    (error.path().unwrap_or(start), false, Err(kind.into()))
                }
            };
            match visit(Found { location, is_link, kind }) {
                Next::Continue => {}
                Next::SkipFolder => walk.skip_current_dir(),
                Next::Stop => break,
            }
        }
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        let found = path.metadata()?;
        Ok(Stat {
            kind: kind(found.file_type()),
            size: found.len(),
            executable: platform::is_executable(&found),
        })
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Stream + '_>> {
        Ok(Box::new(fs::File::open(path)?))
    }
}

fn kind(found: fs::FileType) -> Kind {
    match found {
        _ if found.is_dir() => Kind::Folder,
        _ if found.is_file() => Kind::File,
        _ => Kind::Special,
    }
}
