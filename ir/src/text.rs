//! Other people's text, made fit to show.
//!
//! A credential that is cut short or escaped may no longer look like one, so both mask it first.

use std::borrow::Cow;

use crate::secret;

/// Whether `c` shows as nothing yet changes what a reader or a model takes from the text:
/// bidirectional controls and tag characters.
pub fn is_hidden(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}')
}

/// `text` on one line, with each control or hidden character spelled out so that a terminal
/// shows it rather than obeys it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char =
        |c: char| (c.is_control() && c != '\t') || is_hidden(c) || matches!(c, '\u{2028}' | '\u{2029}');
    let text = secret::prose(text);
    if !text.contains(unsafe_char) {
        return text;
    }
    Cow::Owned(spelled_out(&text, unsafe_char, |c| c.escape_default().to_string()))
}

/// `value` as indented JSON. JSON permits characters that a terminal would obey or a reviewer
/// would miss, so those are escaped too.
pub fn printable_json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("every key is a string");
    let unsafe_char = |c: char| c > '~' && (c.is_control() || is_hidden(c));
    spelled_out(&text, unsafe_char, |c| c.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect())
        + "\n"
}

fn spelled_out(text: &str, is_unsafe: impl Fn(char) -> bool, spell: fn(&str) -> String) -> String {
    secret::replace(text, text.match_indices(is_unsafe).map(|(at, c)| at..at + c.len()), spell).into_owned()
}

/// At most `limit` characters of `text`, with `…` if any were cut.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    let text = secret::prose(text);
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => text,
    }
}

/// "1 skill", "2 skills".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "`a`", "`a` or `b`", "`a`, `b` or `c`", with `conjunction` for "or".
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| format!("`{item}`")).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {conjunction} {last}", items.join(", ")) }
}
