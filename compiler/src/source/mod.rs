//! The one door to the project's files. A [`Tree`] lists a folder once and reads each file once.

pub(crate) mod bytes;
pub(crate) mod gitignore;
pub mod litter;
pub(crate) mod stores;
mod walk;

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use agentbake_ir::{Code, Content, Diagnostic, File, Source, Span};
use rayon::prelude::*;

use self::gitignore::IgnoreFile;
use crate::{limits, paths};

pub use gitignore::FILE as GITIGNORE;
pub use walk::plugin_folders;

/// What every tree of one run shares.
pub struct Disk {
    /// Project paths that are never read.
    excluded: HashSet<String>,
    /// Lists the files that version 0.1.0 did, to verify the digests that it locked.
    is_first_release: bool,
    /// How many more bytes may stay in memory for the writer; the rest it reads again.
    memory: AtomicI64,
}

impl Disk {
    pub fn new(excluded: Vec<String>, memory: u64) -> Self {
        let excluded = excluded.into_iter().collect();
        Self { excluded, is_first_release: false, memory: AtomicI64::new(memory as i64) }
    }

    pub(crate) fn of_first_release() -> Self {
        Self { is_first_release: true, ..Self::new(Vec::new(), 0) }
    }

    fn excludes(&self, folder: &str, path: &str) -> bool {
        !self.excluded.is_empty() && paths::is_among(&paths::join(folder, path), &self.excluded)
    }

    fn may_keep(&self, size: u64) -> bool {
        self.memory.fetch_sub(size as i64, Ordering::Relaxed) >= size as i64
    }
}

/// The files of one plugin, or the project's own.
pub struct Tree<'a> {
    disk: &'a Disk,
    root: PathBuf,
    /// The root, as a path in the project.
    pub folder: String,
    /// Sorted by path, as are `folders`.
    pub entries: Vec<Entry>,
    pub folders: Vec<String>,
    /// What the walk would not follow or could not read, by path.
    pub refused: Vec<(String, Diagnostic)>,
    /// Where its files really are, once links are resolved.
    pub homes: Vec<PathBuf>,
    /// What is no part of it by a rule, and is not plainly a cache.
    pub left_out: Vec<LeftOut>,
    /// Its `.gitignore` files.
    pub ignore_paths: Vec<String>,
    /// The path that each link leads to.
    pub links: HashMap<String, String>,
}

pub struct LeftOut {
    pub path: String,
    pub cause: Cause,
}

pub enum Cause {
    /// With the reason to show.
    Litter(&'static str),
    /// It is a credential store, or a link to one.
    Store,
    /// `line` of a `.gitignore` singles out `top`, which is or holds it.
    Ignored { top: String, line: Span },
}

impl LeftOut {
    pub fn is_store(&self) -> bool {
        matches!(self.cause, Cause::Store)
    }

    pub fn is_private(&self) -> bool {
        !matches!(self.cause, Cause::Litter(_))
    }
}

/// A regular file, or a link to one.
pub struct Entry {
    pub path: String,
    pub size: u64,
    pub executable: bool,
    file: OnceLock<File>,
}

impl Entry {
    /// `None` until it has been read.
    pub fn file(&self) -> Option<&File> {
        self.file.get()
    }
}

impl Tree<'_> {
    /// The path of one of its files as the user knows it.
    pub fn shown(&self, path: &str) -> String {
        paths::join(&self.folder, path)
    }

    /// The name of its folder on the disk, which `.` does not tell.
    pub fn name(&self) -> String {
        let name = if self.folder.is_empty() { self.homes[0].as_path() } else { Path::new(&self.folder) };
        name.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?;
        Some(&self.entries[index])
    }

    pub fn has_folder(&self, path: &str) -> bool {
        path.is_empty() || self.folders.binary_search_by(|folder| folder.as_str().cmp(path)).is_ok()
    }

    /// The files at any depth below `folder`.
    pub fn below(&self, folder: &str) -> &[Entry] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.entries[self.entries.partition_point(|entry| entry.path < prefix)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&prefix))]
    }

    /// Where `path` really is, if a link leads there.
    pub fn target(&self, path: &str) -> Option<String> {
        let mut steps = std::iter::once(path).chain(paths::ancestors(path));
        let (link, target) = steps.find_map(|step| self.links.get_key_value(step))?;
        Some(paths::join(target, path[link.len()..].trim_start_matches('/')))
    }

    /// A dependency's own `.gitignore` is about its repository, and is passed over.
    pub(crate) fn ignore_files(&self) -> Result<Vec<IgnoreFile>, Diagnostic> {
        let own = self.ignore_paths.par_iter().filter(|path| !path.contains("node_modules/"));
        let files: Vec<_> =
            own.map(|path| IgnoreFile::read(&self.root.join(path), &self.shown(path))).collect();
        files.into_iter().filter_map(Result::transpose).collect()
    }

    /// Why `path`, or a folder above it, was left out.
    pub fn refusal(&self, path: &str) -> Option<&Diagnostic> {
        self.refused.iter().find(|(refused, _)| paths::is_within(path, refused)).map(|(_, why)| why)
    }

    /// The fault to report if `path` is absent but is there in another letter case.
    pub fn miscased(&self, path: &str) -> Option<Diagnostic> {
        if self.get(path).is_some() || self.has_folder(path) {
            return None;
        }
        let mut all = self.entries.iter().map(|entry| &entry.path).chain(&self.folders);
        all.find(|other| other.eq_ignore_ascii_case(path)).map(|found| letter_case(&self.shown(found), path))
    }

    /// Hashes the file and returns its bytes, unless it is too large to hold, or large and binary.
    pub fn read(&self, entry: &Entry) -> Result<Option<Arc<Vec<u8>>>, Diagnostic> {
        let is_bulk = entry.size > bytes::BULK && bytes::starts_binary(&self.root.join(&entry.path));
        self.load(entry, entry.size <= limits::PARSED_BYTES && !is_bulk)
    }

    /// Searches a file that is too large to hold. A binary one is passed over, unless `even_binary`.
    pub fn contains(&self, entry: &Entry, text: &str, even_binary: bool) -> bool {
        let path = self.root.join(&entry.path);
        (even_binary || !bytes::starts_binary(&path)) && bytes::contains(&path, text)
    }

    fn load(&self, entry: &Entry, hold: bool) -> Result<Option<Arc<Vec<u8>>>, Diagnostic> {
        let path = self.root.join(&entry.path);
        let read = || -> io::Result<_> {
            if !hold {
                return Ok((bytes::hash(&path, entry.size)?, entry.size, None));
            }
            let bytes = bytes::read(&path, entry.size)?;
            Ok((blake3::hash(&bytes), bytes.len() as u64, Some(Arc::new(bytes))))
        };
        let (hash, size, bytes) = read().map_err(|error| unreadable(&self.shown(&entry.path), &error))?;
        let kept = bytes.clone().filter(|_| self.disk.may_keep(size));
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
        let mut reader = std::fs::File::open(self.root.join(&entry.path)).ok().map(io::BufReader::new);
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

/// The text of one of the project's files outside any tree, or `None` if there is no such file.
pub fn read_optional(project: &Path, path: &str, limit: u64) -> Result<Option<Arc<Source>>, Diagnostic> {
    let location = project.join(path);
    let metadata = match location.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !location.is_symlink() => return Ok(None),
        other => other.map_err(|error| unreadable(path, &error))?,
    };
    if !metadata.is_file() {
        return Err(not_a_file(path));
    }
    check_size(path, metadata.len(), limit)?;
    let bytes = std::fs::read(&location).map_err(|error| unreadable(path, &error))?;
    Ok(Some(Source::new(path, decode(path, &bytes)?)))
}

/// The text of a file that has been hashed; none if it is binary, or too large to parse.
pub(crate) fn text_of(file: &File) -> io::Result<String> {
    let text = |bytes: &[u8]| match bytes::is_binary(bytes) {
        true => String::new(),
        false => String::from_utf8_lossy(bytes).into_owned(),
    };
    match &file.content {
        _ if file.size > limits::PARSED_BYTES => Ok(String::new()),
        Content::Bytes(bytes) => Ok(text(bytes)),
        Content::Disk(path) => bytes::read(path, file.size).map(|bytes| text(&bytes)),
    }
}

/// The names in a folder, sorted.
pub fn names(folder: &Path) -> io::Result<Vec<String>> {
    let names = folder.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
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

pub fn letter_case(found: &str, wanted: &str) -> Diagnostic {
    let wanted = paths::split(wanted).1;
    let fault = Diagnostic::about(
        Code::LetterCase,
        found,
        format_args!("has the wrong letter case: it must be `{wanted}`"),
    )
    .help(format!("rename it to `{wanted}`"));
    // A folder is not renamed by `--fix`: it may be a Python package that the agent imports.
    if Path::new(wanted).extension().is_some() { fault.fix(&Span::of_path(found), wanted) } else { fault }
}

fn unreadable(path: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::about(Code::Unreadable, path, format_args!("cannot be read: {}", error.kind()))
        .help("make it readable, or list it under `exclude` in agentbake.toml")
}

pub fn not_a_file(path: &str) -> Diagnostic {
    Diagnostic::about(Code::Unreadable, path, "is not a regular file")
        .help("remove it, or list it under `exclude` in agentbake.toml")
}
