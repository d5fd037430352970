//! The one door to the project's files. A [`Tree`] lists a folder once and reads each file once.

pub(crate) mod bytes;
mod disk;
mod file_system;
pub(crate) mod gitignore;
pub mod listing;
pub mod litter;
pub(crate) mod stores;
mod walk;

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use agentbake_ir::{Code, Content, Diagnostic, File, Source};
use derive_more::{Deref, DerefMut};
use rayon::prelude::*;

use self::gitignore::IgnoreFile;
use crate::{During, layout, limits, paths};

pub use disk::Disk;
pub use file_system::{FileSystem, Found, Kind, Next, Stat, Stream};
pub use gitignore::FILE as GITIGNORE;
pub use listing::{Cause, Entry, LeftOut, Listing, letter_case};
pub use walk::plugin_folders;

/// The folder that is compiled, for the files that lie outside any tree.
pub struct Folder<'a> {
    pub fs: &'a dyn FileSystem,
    pub path: &'a Path,
    /// Its entries, sorted.
    pub names: Vec<String>,
}

impl<'a> Folder<'a> {
    pub fn open(fs: &'a dyn FileSystem, path: &'a Path) -> crate::Result<Self> {
        Ok(Self { fs, path, names: fs.names(path).during("read", path)? })
    }

    /// Whether it has an entry with this name, in any letter case.
    pub fn has(&self, wanted: &str) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(wanted))
    }

    /// The names in one of its folders; none if that cannot be listed.
    pub fn list(&self, folder: &str) -> Vec<String> {
        self.fs.names(&self.path.join(folder)).unwrap_or_default()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.fs.exists(&self.path.join(path))
    }

    /// The fault to report if `wanted` is there only in another letter case.
    pub fn miscased(&self, wanted: &str) -> Option<Diagnostic> {
        let found = self.names.iter().find(|name| name.eq_ignore_ascii_case(wanted))?;
        self.names.iter().all(|name| name != wanted).then(|| letter_case(found, wanted))
    }

    /// The text of one of its files, or `None` if there is no such file.
    pub fn text(&self, name: &str, limit: u64) -> Result<Option<Arc<Source>>, Diagnostic> {
        let location = self.path.join(name);
        let stat = match self.fs.stat(&location) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.fs.is_link(&location) => {
                return Ok(None);
            }
            other => other.map_err(|error| unreadable(name, &error))?,
        };
        if stat.kind != Kind::File {
            return Err(not_a_file(name));
        }
        check_size(name, stat.size, limit)?;
        let bytes = bytes::read(self.fs, &location, stat.size).map_err(|error| unreadable(name, &error))?;
        Ok(Some(Source::new(name, decode(name, &bytes)?)))
    }
}

/// What every tree of one run shares.
pub struct Reader<'a> {
    fs: &'a dyn FileSystem,
    /// Project paths that are never read.
    excluded: HashSet<String>,
    /// Lists the files that version 0.1.0 did, to verify the digests that it locked.
    is_first_release: bool,
    /// How many more bytes may stay in memory for the writer; the rest it reads again.
    memory: AtomicI64,
}

impl<'a> Reader<'a> {
    /// One that leaves nothing out by a setting, and keeps nothing in memory.
    pub fn new(fs: &'a dyn FileSystem) -> Self {
        Self { fs, excluded: HashSet::new(), is_first_release: false, memory: 0.into() }
    }

    pub(crate) fn of_project(fs: &'a dyn FileSystem, excluded: HashSet<String>, memory: u64) -> Self {
        Self { excluded, memory: (memory as i64).into(), ..Self::new(fs) }
    }

    pub(crate) fn of_first_release(fs: &'a dyn FileSystem) -> Self {
        Self { is_first_release: true, ..Self::new(fs) }
    }

    pub(crate) fn excludes(&self, folder: &str, path: &str) -> bool {
        !self.excluded.is_empty() && paths::is_among(&paths::join(folder, path), &self.excluded)
    }

    fn may_keep(&self, size: u64) -> bool {
        self.memory.fetch_sub(size as i64, Ordering::Relaxed) >= size as i64
    }
}

/// The files of one plugin, or the project's own.
#[derive(Deref, DerefMut)]
pub struct Tree<'a> {
    reader: &'a Reader<'a>,
    root: PathBuf,
    #[deref]
    #[deref_mut]
    listing: Listing,
}

impl Tree<'_> {
    /// A dependency's own `.gitignore` is about its repository, and is passed over.
    pub(crate) fn ignore_files(&self) -> Result<Vec<IgnoreFile>, Diagnostic> {
        let own = self.ignore_paths.par_iter().filter(|path| !layout::is_dependency(path));
        let files: Vec<_> = own
            .map(|path| IgnoreFile::read(self.reader.fs, &self.root.join(path), &self.shown(path)))
            .collect();
        files.into_iter().filter_map(Result::transpose).collect()
    }

    /// Hashes the file and returns its bytes, unless it is too large to hold, or large and binary.
    pub fn read(&self, entry: &Entry) -> Result<Option<Arc<Vec<u8>>>, Diagnostic> {
        let is_bulk =
            entry.size > bytes::BULK && bytes::starts_binary(self.reader.fs, &self.root.join(&entry.path));
        self.load(entry, entry.size <= limits::PARSED_BYTES && !is_bulk)
    }

    /// Searches a file that is too large to hold. A binary one is passed over, unless `even_binary`.
    pub fn contains(&self, entry: &Entry, text: &str, even_binary: bool) -> bool {
        let (fs, path) = (self.reader.fs, self.root.join(&entry.path));
        let searcher = aho_corasick::AhoCorasick::new([text]).expect("one short pattern");
        let has_text = |file| matches!(searcher.stream_find_iter(file).next(), Some(Ok(_)));
        (even_binary || !bytes::starts_binary(fs, &path)) && fs.open(&path).is_ok_and(has_text)
    }

    fn load(&self, entry: &Entry, hold: bool) -> Result<Option<Arc<Vec<u8>>>, Diagnostic> {
        let path = self.root.join(&entry.path);
        let read = || -> io::Result<_> {
            if !hold {
                return Ok((bytes::hash(self.reader.fs, &path, entry.size)?, entry.size, None));
            }
            let bytes = bytes::read(self.reader.fs, &path, entry.size)?;
            Ok((blake3::hash(&bytes), bytes.len() as u64, Some(Arc::new(bytes))))
        };
        let (hash, size, bytes) = read().map_err(|error| unreadable(&self.shown(&entry.path), &error))?;
        let kept = bytes.clone().filter(|_| self.reader.may_keep(size));
        let content = kept.map_or_else(|| Content::Disk(path.into()), Content::Bytes);
        entry.file.get_or_init(|| File {
            path: entry.path.clone(),
            size,
            executable: entry.executable,
            hash,
            content,
        });
        Ok(bytes)
    }

    /// A file too large to hold, in pieces that end where a line does if one ends nearby.
    pub fn pieces(&self, entry: &Entry) -> impl Iterator<Item = Vec<u8>> {
        let mut reader = self.reader.fs.open(&self.root.join(&entry.path)).ok().map(io::BufReader::new);
        std::iter::from_fn(move || {
            let mut piece = Vec::new();
            reader.as_mut()?.take(limits::MIB).read_to_end(&mut piece).ok()?;
            io::BufRead::read_until(&mut reader.as_mut()?.take(limits::MIB), b'\n', &mut piece).ok()?;
            (!piece.is_empty()).then_some(piece)
        })
    }

    /// Gives `parse` the text of a file of at most `limit` bytes.
    pub fn with_text<T>(
        &self,
        entry: &Entry,
        limit: u64,
        parse: impl FnOnce(&str) -> T,
    ) -> Result<T, Diagnostic> {
        let shown = self.shown(&entry.path);
        check_size(&shown, entry.size, limit)?;
        let bytes = self.load(entry, true)?.unwrap_or_default();
        decode(&shown, &bytes).map(parse)
    }

    /// The whole text of a file that is about to be parsed.
    pub fn source(&self, entry: &Entry, limit: u64) -> Result<Arc<Source>, Diagnostic> {
        self.with_text(entry, limit, |text| Source::new(self.shown(&entry.path), text))
    }
}

/// The text of a file that has been hashed; none if it is binary, or too large to parse.
pub(crate) fn text_of(fs: &dyn FileSystem, file: &File) -> io::Result<String> {
    let text = |bytes: &[u8]| bytes::as_text(bytes).unwrap_or_default().into_owned();
    match &file.content {
        _ if file.size > limits::PARSED_BYTES => Ok(String::new()),
        Content::Bytes(bytes) => Ok(text(bytes)),
        Content::Disk(path) => bytes::read(fs, path, file.size).map(|bytes| text(&bytes)),
    }
}

fn check_size(path: &str, size: u64, limit: u64) -> Result<(), Diagnostic> {
    if size <= limit {
        return Ok(());
    }
    let predicate = format!("is larger than the limit of {} for a file of its kind", limits::size(limit));
    Err(Diagnostic::about(Code::OverLimit, path, predicate).help("move the bulk into a file of its own"))
}

fn decode<'a>(path: &str, bytes: &'a [u8]) -> Result<&'a str, Diagnostic> {
    let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
    // ASCII in UTF-16 without a byte order mark is valid UTF-8, with a NUL beside each letter.
    if bytes.iter().take(2).any(|byte| *byte == 0) {
        return Err(Diagnostic::about(Code::NotUtf8, path, "is UTF-16 or binary, not UTF-8 text")
            .help("save it as UTF-8"));
    }
    std::str::from_utf8(bytes).map_err(|error| {
        let at = error.valid_up_to();
        let source = Source::new(path, String::from_utf8_lossy(&bytes[..=at]));
        Diagnostic::new(Code::NotUtf8, format!("`{path}` is not UTF-8 text"))
            .label(&source.span(at..at + 1), "the first byte that is not")
            .help("save it as UTF-8; some Windows tools write UTF-16 or a legacy code page unless told")
    })
}

fn unreadable(path: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::about(Code::Unreadable, path, format_args!("cannot be read: {}", error.kind()))
        .help("make it readable, or list it under `exclude` in agentbake.toml")
}

pub fn not_a_file(path: &str) -> Diagnostic {
    Diagnostic::about(Code::Unreadable, path, "is not a regular file")
        .help("remove it, or list it under `exclude` in agentbake.toml")
}
