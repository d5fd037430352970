//! Telling a credential by its shape or by its name, and masking it.

mod assignment;
mod name;
mod shape;

use std::ops::Range;

pub use assignment::credential_within;
pub use name::{is_credential, is_secret_name, is_stand_in};
pub use shape::{Shaped, shaped};

/// `text` with the characters in `ranges` blanked. Each keeps its width in bytes, so spans and
/// columns still hold.
pub fn mask(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut hidden = vec![false; text.len()];
    ranges.into_iter().for_each(|range| hidden[range].fill(true));
    let blank =
        |c: char| if c == '\n' || c == '\r' { c } else { ['*', '·', '•', '𝄪'][c.len_utf8() - 1] };
    text.char_indices().map(|(at, c)| if hidden[at] { blank(c) } else { c }).collect()
}

/// `text` with every credential in it masked.
pub fn masked(text: &str) -> String {
    mask(text, ranges(text))
}

/// `text` for a reviewer. Prose, which has no `name`, loses only what has a credential's shape. The
/// value of a header, variable or flag also loses what a name gives away.
pub fn concealed(name: Option<&str>, text: &str) -> String {
    match name {
        None => mask(text, shaped(text).map(|found| found.range)),
        Some(name) if is_secret_name(name) && !is_stand_in(text) && !text.contains("${") => "*".repeat(8),
        Some(_) => masked(text),
    }
}

/// Each stretch of `text` that may be a credential.
pub fn ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    shaped(text).map(|found| found.range).chain(assignment::ranges(text))
}

/// What stands before the `@` of each HTTPS URL. Without a password it may be a user or a token.
pub fn logins(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("https://").filter_map(|(at, scheme)| {
        let start = at + scheme.len();
        let authority = until(&text[start..], |c| "/ \"'\n".contains(c));
        let (login, _) = authority.rsplit_once('@').filter(|(login, _)| !login.contains([':', '$']))?;
        Some(start..start + login.len())
    })
}

/// The start of `text`, up to the first character that `ends` it.
fn until(text: &str, ends: impl FnMut(char) -> bool) -> &str {
    &text[..text.find(ends).unwrap_or(text.len())]
}
