use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use crate::secret;

/// A file as diagnostics show it.
#[derive(Default)]
pub struct Source {
    /// Relative to the project, with `/`.
    pub path: String,
    /// The text after any byte order mark. It may stop early, past the last place that a span
    /// names, and is empty for a folder or a file that is not text.
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
    /// How many characters start before each multiple of [`BLOCK`] bytes.
    block_starts: OnceLock<Vec<usize>>,
    /// The credentials that were found by reading it, which its text alone may not give away.
    secrets: Mutex<Vec<Range<usize>>>,
    masked: OnceLock<Arc<Self>>,
}

/// A minified file is one line, and counting it anew for each of its faults would be quadratic.
const BLOCK: usize = 256;

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), ..Self::default() })
    }

    /// The same file with its credentials blanked, in which every span still holds.
    pub(crate) fn masked(&self) -> Arc<Self> {
        Arc::clone(self.masked.get_or_init(|| {
            let known = self.secrets.lock().expect("no holder panics").clone();
            let hidden = secret::hidden_in_code(&self.text).chain(known);
            Self::new(secret::prose(&self.path), secret::mask(&self.text, hidden))
        }))
    }

    /// The span of `range`, clamped to whole characters inside the text.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.clamp(start, self.text.len()));
        Span { source: Arc::clone(self), start: start as u32, end: end as u32 }
    }

    /// The 0-based line that holds `offset`, and its bytes without the line end.
    pub fn line(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(breaks).collect()
        });
        let index = starts.partition_point(|start| *start <= offset) - 1;
        let end = starts.get(index + 1).copied().unwrap_or(self.text.len());
        let length = self.text[starts[index]..end].trim_end_matches(['\r', '\n']).len();
        (index, starts[index]..starts[index] + length)
    }

    pub fn position(&self, offset: usize) -> Position {
        let (index, line) = self.line(offset);
        Position { line: index + 1, column: self.chars_before(offset) - self.chars_before(line.start) + 1 }
    }

    fn chars_before(&self, offset: usize) -> usize {
        let count = |bytes: Range<usize>| bytes.filter(|at| self.text.is_char_boundary(*at)).count();
        let starts = self.block_starts.get_or_init(|| {
            let mut starts = vec![0];
            for block in 0..self.text.len() / BLOCK {
                starts.push(starts[block] + count(block * BLOCK..(block + 1) * BLOCK));
            }
            starts
        });
        starts[offset / BLOCK] + count(offset - offset % BLOCK..offset)
    }
}

/// A 1-based line, and a 1-based column counted in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// A place in a file. It holds its source, so parallel readers need no shared table of files.
// The text stays out of `Debug`, because it may hold a credential.
#[derive(Clone, derive_more::Debug)]
#[debug("{}:{start}..{end}", source.path)]
pub struct Span {
    pub source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// A whole file or folder, with no text to show.
    pub fn of_path(path: impl Into<String>) -> Self {
        Source::new(path, "").span(0..0)
    }

    pub fn path(&self) -> &str {
        &self.source.path
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    pub fn start(&self) -> Position {
        self.source.position(self.start as usize)
    }

    pub fn end(&self) -> Position {
        self.source.position(self.end as usize)
    }

    /// Keeps the value here out of every excerpt of its file, however the file spells it.
    pub fn mark_secret(&self) {
        let (range, text, quotes) = (self.range(), self.text(), ['"', '\'']);
        let quoted = usize::from(text.len() > 1 && text.starts_with(quotes) && text.ends_with(quotes));
        self.source.secrets.lock().expect("no holder panics").push(range.start + quoted..range.end - quoted);
    }

    pub fn with<T>(&self, value: T) -> Spanned<T> {
        Spanned { value, span: self.clone() }
    }
}

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}
