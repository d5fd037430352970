//! Values that follow a credential's name in running text: `"API_KEY": "…"`, `token=…`,
//! `--password …`, `getenv("TOKEN", "…")`. This needs no parser, so it works on broken files too.

use std::ops::Range;

use super::name::{is_credential, is_secret_name, is_stand_in, without_scheme};
use super::until;

const QUOTES: [char; 2] = ['"', '\''];
/// Only a stand-in is searched again for names, so this keeps the search linear.
const MAX_STAND_IN: usize = 256;

/// Where a value without quotes ends.
#[derive(Clone, Copy)]
enum Reach {
    /// To mask it, it is safer to take too much.
    Line,
    /// To judge it, what follows must play no part.
    Word,
}

/// Each stretch of `text` that may be a credential, by the name or scheme before it.
pub fn ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let values = assignments(text, Reach::Line).into_iter().map(|(_, range)| range);
    values.chain(bearer_tokens(text)).chain(mysql_passwords(text))
}

/// The name of the first credential inside one value, such as a URL or a command line.
pub fn credential_within(text: &str) -> Option<&str> {
    let holds_one = |(name, range): &(&str, Range<usize>)| {
        // In `/a/credentials:/b` and `arn:…:secret:db`, the colon belongs to the path.
        let before = text[..range.start].strip_suffix(':').and_then(|before| before.strip_suffix(name));
        !before.is_some_and(|before| before.ends_with(['/', ':']))
            && is_credential(name, &text[range.clone()])
    };
    let named = assignments(text, Reach::Word).into_iter().find(holds_one).map(|(name, _)| name);
    named
        .or_else(|| bearer_tokens(text).next().map(|_| "Bearer"))
        .or_else(|| mysql_passwords(text).next().map(|_| "user:password@tcp(…)"))
}

fn assignments(text: &str, reach: Reach) -> Vec<(&str, Range<usize>)> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let mut found = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(is_name) {
        let name = until(&rest[start..], |c| !is_name(c));
        rest = &rest[start + name.len()..];
        let Some(assigned) = after_sign(name, rest).filter(|_| is_secret_name(name)) else { continue };
        let Some((from, value)) = value(assigned, reach) else { continue };
        if value.len() > MAX_STAND_IN || !(is_stand_in(value) || value.starts_with("os.")) {
            let at = text.len() - from.len();
            found.push((name, at..at + value.len()));
            rest = &from[value.len()..];
        }
    }
    found
}

/// What follows the `=`, `:`, comma or space that gives `name` a value, if `after` starts with one.
fn after_sign<'a>(name: &str, after: &'a str) -> Option<&'a str> {
    let closed = after.trim_start_matches(['"', '\'', '\\']).trim_start_matches(']');
    let spaced = closed.trim_start_matches([' ', '\t']);
    let is_flag = name.starts_with('-');
    match [": str =", ":-", ":", "="].iter().find_map(|sign| spaced.strip_prefix(sign)) {
        None if after.starts_with(QUOTES) => {
            let next_item =
                spaced.strip_prefix(',').filter(|_| is_flag || !name.contains(char::is_lowercase));
            next_item.or(spaced.starts_with(QUOTES).then_some(spaced))
        }
        None => is_flag.then_some(spaced),
        value => value,
    }
}

/// `text` from where its first value starts, and that value. A table or list is none.
fn value(text: &str, reach: Reach) -> Option<(&str, &str)> {
    if let Some((from, value)) = quoted(text) {
        // Python's `"Bearer " + "…"`.
        let added = from[value.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix('+');
        return added.filter(|_| without_scheme(value).is_empty()).and_then(quoted).or(Some((from, value)));
    }
    let from = Some(text.trim_start()).filter(|text| !text.starts_with(['{', '[']))?;
    let ends = |c: char| "\"'&\r\n".contains(c);
    let length = match reach {
        Reach::Line => until(from, ends).len(),
        Reach::Word => {
            let word = without_scheme(from);
            from.len() - word.len() + until(word, |c| ends(c) || c == ';' || c == ' ').len()
        }
    };
    Some((from, &from[..length]))
}

/// [`value`] for a string of JSON, TOML or Python, which may itself stand in a string.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let text = text.strip_prefix(['f', 'r', '\\']).unwrap_or(text);
    let quote = text.chars().next().filter(|c| QUOTES.contains(c))?;
    let triple = ["\"\"\"", "\'\'\'"].iter().find_map(|quotes| text.strip_prefix(quotes));
    let from = triple.unwrap_or(&text[1..]);
    let mut escaped = false;
    let closes = |c: char| {
        let closes = !escaped && (c == '\n' || c == quote);
        escaped = !escaped && c == '\\';
        closes
    };
    Some((from, until(from, closes)))
}

/// The scheme gives a token away under any header's name.
fn bearer_tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("Bearer ").filter_map(|(at, scheme)| {
        let start = at + scheme.len();
        let token = until(&text[start..], |c| !c.is_ascii_alphanumeric() && !"-._~+/=".contains(c));
        (token.len() >= 16 && token.contains(|c: char| c.is_ascii_digit()))
            .then(|| start..start + token.len())
    })
}

/// Go's MySQL driver takes `user:password@tcp(host)`, which is no URL.
fn mysql_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("@tcp(").filter_map(|(end, _)| {
        let login = text[..end].rsplit([' ', '"', '\'', '\n', '(']).next()?;
        let (_, password) = login.split_once(':').filter(|(_, password)| !is_stand_in(password))?;
        Some(end - password.len()..end)
    })
}
