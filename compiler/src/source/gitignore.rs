//! One `.gitignore`, as git reads it.

use std::path::Path;
use std::sync::Arc;

use agentbake_ir::{Code, Diagnostic, Source, Span};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{FileSystem, Kind, bytes, check_size, unreadable};
use crate::{limits, paths};

pub const FILE: &str = ".gitignore";

/// Each costs a matcher of its own. Any more are taken to single files out, which is the safe side.
const MAX_SWEEPS: usize = 64;

pub struct IgnoreFile {
    source: Arc<Source>,
    /// Its lines, in order.
    runs: Vec<Run>,
}

/// Neighbouring lines, or one line that takes whatever lies in a folder.
pub struct Run {
    matcher: Gitignore,
    /// Its line ends in `*`, and so names no file. It may be how a whole plugin is ignored, and
    /// must not hide the lines above it then.
    pub is_sweep: bool,
}

/// The line that decides a path.
#[derive(Clone, Copy)]
pub struct Verdict<'a> {
    pub file: &'a IgnoreFile,
    pub run: &'a Run,
    pub pattern: &'a str,
    /// False if the line starts with `!`.
    pub ignores: bool,
}

impl IgnoreFile {
    /// The file at `location`, which the project knows as `path`; `None` if there is none.
    pub fn read(fs: &dyn FileSystem, location: &Path, path: &str) -> Result<Option<Self>, Diagnostic> {
        let Some(stat) = fs.stat(location).ok().filter(|stat| stat.kind == Kind::File) else {
            return Ok(None);
        };
        check_size(path, stat.size, limits::PARSED_BYTES)?;
        let bytes = bytes::read(fs, location, stat.size).map_err(|error| unreadable(path, &error))?;
        let source = Source::new(path, decode(&bytes).trim_start_matches('\u{FEFF}'));

        let mut builders: Vec<(GitignoreBuilder, bool)> = Vec::new();
        let mut sweeps = 0;
        for line in source.text.lines() {
            let last = paths::split(line.trim_end().trim_end_matches('/')).1;
            let is_sweep =
                ["*", "**"].contains(&last) && !line.starts_with(['!', '#']) && sweeps < MAX_SWEEPS;
            sweeps += usize::from(is_sweep);
            if is_sweep || builders.last().is_none_or(|(_, was_sweep)| *was_sweep) {
                builders.push((GitignoreBuilder::new("."), is_sweep));
            }
            // A pattern that is not valid matches nothing.
            _ = builders.last_mut().map(|(builder, _)| builder.add_line(None, &literal_braces(line)));
        }
        let runs = builders
            .iter()
            .map(|(builder, is_sweep)| builder.build().map(|matcher| Run { matcher, is_sweep: *is_sweep }));
        let runs = runs.collect::<Result<_, _>>().map_err(|_| {
            Diagnostic::about(Code::OverLimit, path, "has more patterns than can be matched")
                .help("shorten it")
        })?;
        Ok(Some(Self { source, runs }))
    }

    /// The folder that it applies to, as a path in the project.
    pub fn folder(&self) -> &str {
        paths::split(&self.source.path).0
    }

    /// The lines that match a project path below [`Self::folder`], the deciding one first.
    pub fn verdicts<'a>(&'a self, path: &str, is_folder: bool) -> impl Iterator<Item = Verdict<'a>> {
        let path = path[self.folder().len()..].trim_start_matches('/');
        self.runs.iter().rev().filter_map(move |run| {
            let found = run.matcher.matched(path, is_folder);
            Some(Verdict { file: self, run, pattern: found.inner()?.original(), ignores: found.is_ignore() })
        })
    }
}

impl Verdict<'_> {
    pub fn span(&self) -> Span {
        let source = &self.file.source;
        let is_it = |line: &Span| literal_braces(line.text()) == self.pattern.trim_end();
        source.lines().find(is_it).unwrap_or_else(|| Span::of_path(&source.path))
    }
}

/// The line that ignores `path` and nothing else.
pub fn line_for(path: &str) -> String {
    let escaped = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    format!("/{}\n", path.chars().flat_map(escaped).collect::<String>())
}

/// To the library `{a,b}` is a choice, and to git it is text.
fn literal_braces(line: &str) -> String {
    line.replace('{', "\\{").replace('}', "\\}").replace("\\\\{", "\\{").replace("\\\\}", "\\}")
}

/// PowerShell's `>` writes UTF-16. What its author wants kept private is plain all the same.
fn decode(bytes: &[u8]) -> String {
    let unit = match bytes {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().map(|pair| unit(*pair))))
}
