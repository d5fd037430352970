//! The one detector of credentials, and the one mask.
//!
//! A credential is known by its [`shape`], by its place in a [`url`], or by the [`name`] that it
//! stands under. What is sure fails a build. What is shown is masked on suspicion too, so whatever
//! a build refuses is also hidden.

mod assignment;
mod masked;
mod mysql;
mod name;
mod random;
mod sample;
mod shape;
mod url;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub use assignment::bearer_tokens;
pub use masked::{Mask, Masked};
pub use name::{is_secret_name, is_stand_in};
pub use random::random_runs;
pub use sample::in_file;
pub use shape::{Shaped, shaped};
pub use value::{Evidence, flags};

/// What is shown in a credential's place. It does not tell the length.
pub const COVER: &str = "********";

/// Each stretch of code or configuration that its shape, its place or a name marks as a credential.
pub fn ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    marked(text).chain(assignment::suspects(text))
}

/// What is a credential in any kind of text.
fn marked(text: &str) -> impl Iterator<Item = Range<usize>> {
    shaped(text).map(|found| found.range).chain(url::keys(text))
}

/// What is hidden of code or configuration, where it is safer to take too much.
pub(crate) fn hidden_in_code(text: &str) -> impl Iterator<Item = Range<usize>> {
    ranges(text).chain(url::logins(text)).chain(random::bare_keys(text)).chain(mysql::suspects(text))
}

/// A sentence, a name or a path without its credentials. Here `token: see below` is none.
pub fn prose(text: &str) -> Cow<'_, str> {
    cover(text, marked(text).chain(url::logins(text)).chain(assignment::in_prose(text)), COVER)
}

/// A piece of code or configuration without what may be a credential.
pub fn code(text: &str) -> Cow<'_, str> {
    cover(text, hidden_in_code(text), COVER)
}

/// `text` with one `mark` in the place of each stretch that `ranges` take up.
pub fn cover<'a>(text: &'a str, ranges: impl IntoIterator<Item = Range<usize>>, mark: &str) -> Cow<'a, str> {
    replace(text, ranges, |_| mark.into())
}

/// `text` with the characters in `ranges` blanked. Each keeps its width in bytes, so spans and
/// columns still hold.
pub fn mask(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let blank =
        |c: char| if c == '\n' || c == '\r' { c } else { ['*', '·', '•', '𝄪'][c.len_utf8() - 1] };
    replace(text, ranges, |hidden| hidden.chars().map(blank).collect()).into_owned()
}

pub(crate) fn replace(
    text: &str,
    ranges: impl IntoIterator<Item = Range<usize>>,
    with: impl Fn(&str) -> String,
) -> Cow<'_, str> {
    let mut ranges = Vec::from_iter(ranges.into_iter().filter(|range| !range.is_empty()));
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, range| {
        let overlaps = next.start < range.end;
        if overlaps {
            range.end = range.end.max(next.end);
        }
        overlaps
    });
    let (mut replaced, mut end) = (String::with_capacity(text.len()), 0);
    for range in ranges {
        replaced.extend([&text[end..range.start], &with(&text[range.clone()])]);
        end = range.end;
    }
    Cow::Owned(replaced + &text[end..])
}

/// The start of `text`, up to the first character that `ends` it.
fn until(text: &str, ends: impl FnMut(char) -> bool) -> &str {
    &text[..text.find(ends).unwrap_or(text.len())]
}

/// Where `part`, a slice of `text`, lies in it.
fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    pub const KEY: &str = "Zq8vLm3Tt9xWw2Pp7Hn4Kd6R";
    pub const HEX: &str = "9f3c1e7ab2d84c6f90e5a1b7c3d2e8f4";

    #[test]
    fn overlapping_stretches_get_one_mark() {
        assert_eq!(cover("abcdefgh", [5..6, 1..3, 2..4, 2..3, 7..7], "_"), "a_e_gh");
    }

    #[test]
    fn a_blanked_text_keeps_its_bytes_and_lines() {
        assert_eq!(mask("aé€𝄞\r\nb.", [0..5 + 1, 6..13]), "*·•𝄪\r\n*.");
    }

    #[test]
    fn prose_loses_credentials_and_keeps_its_words() {
        for text in
            ["The token: see below", "Pass --password and a value", "sort by key=name", "key: file2.txt"]
        {
            assert_eq!(prose(text), text);
        }
        for (before, secret, after) in [
            ("password: ", KEY, " works"),
            ("from https://", "me", "@host/a.git"),
            ("https://host/a.git?private_token=", "opensesame", " at main"),
            ("Server=h;Pwd=", "opensesame", ";Uid=me"),
            ("send Bearer ", KEY, ""),
        ] {
            assert_eq!(prose(&format!("{before}{secret}{after}")), format!("{before}{COVER}{after}"));
        }
    }

    #[test]
    fn masking_twice_changes_nothing() {
        let text = format!("a://u:pw@h https://{HEX}@h/{KEY} token={KEY} \"PASSWORD\": \"é\"");
        let (once, blanked) = (prose(&text), mask(&text, hidden_in_code(&text)));
        assert_eq!((prose(&once), prose(&blanked)), (once.clone(), blanked.as_str().into()));
    }

    #[test]
    fn any_text_is_masked_within_its_characters() {
        let pieces = [
            "https://",
            "://",
            ":",
            "@",
            "/",
            "?",
            "=",
            ";",
            "{",
            "}",
            "\"",
            "'",
            "\\",
            " ",
            "\n",
            "é",
            "𝄞",
            "Pwd",
            "token",
            "--key",
            "Bearer ",
            "@tcp(",
            "jdbc:oracle:",
            "ghp_",
            "${",
            KEY,
            HEX,
        ];
        for seed in 0..20_000_u32 {
            let picks = *blake3::hash(&seed.to_le_bytes()).as_bytes();
            let text =
                String::from_iter(picks[..12].iter().map(|pick| pieces[usize::from(*pick) % pieces.len()]));
            assert_eq!(mask(&text, hidden_in_code(&text)).len(), text.len());
            let value = crate::Template::literal(&*prose(&text));
            let is_hidden = value.masked(None).as_literal() != value.as_literal();
            assert!(
                value.credential(None).is_none() || is_hidden || prose(&text).contains(COVER),
                "{text:?}"
            );
        }
    }

    #[test]
    fn repeated_openings_take_linear_time() {
        let started = std::time::Instant::now();
        for piece in
            ["https://", "://a:", "token=", ";pwd={", "Bearer ", "@tcp(", "sk-", "key:", "jdbc:oracle:"]
        {
            let text = piece.repeat(30_000);
            assert!(!prose(&text).is_empty() && !code(&text).is_empty());
        }
        assert!(started.elapsed().as_secs() < 60, "{:?}", started.elapsed());
    }
}
