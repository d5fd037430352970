use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use ropey::Rope;

use crate::secret;

/// A file as diagnostics show it.
#[derive(Default)]
pub struct Source {
    /// Relative to the project, with `/`.
    pub path: String,
    /// The text after any byte order mark. It may stop early, past the last place that a span
    /// names, and is empty for a folder or a file that is not text.
    pub text: String,
    /// A minified file is one line, and counting it anew for each of its faults would be quadratic.
    index: OnceLock<Rope>,
    /// The credentials that were found by reading it, which its text alone may not give away.
    secrets: Mutex<Vec<Range<usize>>>,
    masked: OnceLock<Arc<Self>>,
}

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
        let line = self.index().byte_to_line(offset.min(self.text.len()));
        let [start, end] = [line, line + 1].map(|line| self.index().line_to_byte(line));
        (line, start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len())
    }

    /// Each line, without its line end or the spaces before that.
    pub fn lines(self: &Arc<Self>) -> impl Iterator<Item = Span> {
        self.text.split_inclusive('\n').scan(0, |end, line| {
            let start = std::mem::replace(end, *end + line.len());
            Some(self.span(start..start + line.trim_end().len()))
        })
    }

    pub fn position(&self, offset: usize) -> Position {
        let (index, at) = (self.index(), self.index().byte_to_char(offset.min(self.text.len())));
        let line = index.char_to_line(at);
        Position { line: line + 1, column: at - index.line_to_char(line) + 1 }
    }

    fn index(&self) -> &Rope {
        self.index.get_or_init(|| Rope::from_str(&self.text))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_feed_ends_a_line_and_columns_count_characters() {
        for text in [String::new(), "é\r\n\n𝄞a\rb\u{2028}c\u{85}\x0C\n".repeat(200), "€".repeat(900)] {
            let source = Source::new("", &*text);
            for offset in (0..=text.len()).filter(|offset| text.is_char_boundary(*offset)) {
                let (above, start) =
                    (text[..offset].matches('\n').count(), text[..offset].rfind('\n').map_or(0, |at| at + 1));
                let length = text[start..].lines().next().unwrap_or_default().len();
                assert_eq!(source.line(offset), (above, start..start + length));
                let column = text[start..offset].chars().count() + 1;
                assert_eq!(source.position(offset), Position { line: above + 1, column });
            }
        }
    }
}
