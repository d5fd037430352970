//! Values that follow a credential's name in running text: `"API_KEY": "…"`, `token=…`,
//! `--password …`, `getenv("TOKEN", "…")`. This needs no parser, so it works on broken files too.

use std::ops::Range;

use super::name::{is_credential, is_secret_name, is_stand_in, without_scheme};
use super::random::{is_generated, is_key};
use super::{Evidence, mysql, place, until};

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

struct Assignment<'a> {
    name: &'a str,
    value: &'a str,
    /// Whether it is surely a credential.
    is_sure: bool,
    /// What it is, if its syntax says so.
    kind: Option<&'static str>,
}

/// Each stretch of `text` that may be a credential, by the name or scheme before it.
pub(super) fn suspects(text: &str) -> impl Iterator<Item = Range<usize>> {
    let values = assignments(text, Reach::Line).into_iter().chain(unnamed(text));
    values.map(|found| place(text, found.value))
}

/// The credentials in sentences, where any word may follow "token:".
pub(super) fn in_prose(text: &str) -> impl Iterator<Item = Range<usize>> {
    let stands_out = move |found: &Assignment<'_>| {
        let is_joined = text[..place(text, found.value).start].ends_with('=');
        found.is_sure && (is_joined || is_generated(found.value, 8))
    };
    let values = assignments(text, Reach::Word).into_iter().filter(stands_out);
    values.chain(unnamed(text).filter(|found| found.is_sure)).map(|found| place(text, found.value))
}

/// Each credential inside one value, such as a URL or a command line, and what gives it away.
pub(super) fn credentials_within(text: &str) -> impl Iterator<Item = (Range<usize>, Evidence)> {
    let found = assignments(text, Reach::Word).into_iter().chain(unnamed(text));
    found.filter(|found| found.is_sure).map(|Assignment { name, value, kind, .. }| {
        (place(text, value), kind.map_or_else(|| Evidence::Name(name.to_owned()), Evidence::Shape))
    })
}

fn assignments(text: &str, reach: Reach) -> Vec<Assignment<'_>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let mut found = Vec::new();
    // Where the table ends that a credential's name has opened: `"token": {"default": "…"}`.
    let (mut rest, mut table_end) = (text, 0);
    while let Some(start) = rest.find(is_name) {
        let name = until(&rest[start..], |c| !is_name(c));
        let before = &text[..place(text, name).start];
        rest = &rest[start + name.len()..];
        // Most words are followed by another, and every message that is shown passes through here.
        if !name.starts_with('-') && matches!(rest.as_bytes(), [b' ', b'a'..=b'z' | b'A'..=b'Z', ..]) {
            continue;
        }
        let is_default = name == "default" && before.len() < table_end;
        let Some(assigned) = after_sign(name, rest).filter(|_| is_default || is_secret_name(name)) else {
            continue;
        };
        if matches!(reach, Reach::Line) && before.len() >= table_end && assigned.trim_start().starts_with('{')
        {
            table_end = place(text, until(assigned, |c| c == '}')).end;
        }
        let password = connection_password(before, name, rest);
        let Some(value) = password.or_else(|| Some(value(assigned, reach)?.1)) else { continue };
        let is_pwd = name.eq_ignore_ascii_case("pwd");
        // The shell's `$PWD:/app`, and its `PWD=$(pwd)`.
        if is_pwd && (before.ends_with('$') || before.ends_with("${") || value.starts_with("$(")) {
            continue;
        }
        if value.len() > MAX_STAND_IN || !(is_stand_in(value) || value.starts_with("os.")) {
            // In `/a/credentials:/b` and `arn:…:secret:db`, the colon belongs to the path.
            let is_path = before.ends_with(['/', ':'])
                && rest.strip_prefix(':').is_some_and(|it| it.starts_with(value));
            let is_sure = !is_path && is_credential(password.map_or(name, |_| "password"), value);
            let is_braced = password.is_some() && text[..place(text, value).start].ends_with('{');
            let kind = (is_pwd || is_braced).then_some("a password in a connection string");
            found.push(Assignment { name, value, is_sure, kind });
            rest = &text[place(text, value).end..];
        }
    }
    found
}

/// The password of `Server=db;Pwd=…`. It runs to the next `;`, or stands in braces.
fn connection_password<'a>(before: &str, name: &str, after: &'a str) -> Option<&'a str> {
    ["pwd", "password"].iter().find(|key| name.eq_ignore_ascii_case(key))?;
    let from = after.trim_start_matches(' ').strip_prefix('=')?.trim_start_matches(' ');
    let from = &from[..from.floor_char_boundary(MAX_STAND_IN)];
    let value = match from.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
        // `{password}` is a blank to fill in.
        Some((inside, _)) if inside.chars().all(|c| c.is_ascii_alphabetic() || "_-{ ".contains(c)) => {
            return None;
        }
        Some((inside, rest)) if !rest.starts_with('}') => inside,
        // A doubled brace is one that belongs to the password.
        Some(_) => &from[1..from.rfind('}')?],
        None => until(from, |c| ";\"'\r\n".contains(c)),
    };
    let rest = from[place(from, value).end..].trim_start_matches('}');
    let is_listed = before.trim_end_matches(' ').ends_with(';')
        || rest
            .strip_prefix(';')
            .is_some_and(|next| next.is_empty() || until(next, |c| c == ';').contains('='));
    // The shell's `PWD=/app`, and a value in quotes.
    let is_other = (name == "PWD" && value.starts_with(['/', '.'])) || ["", "\\"].contains(&value);
    (is_listed && !is_other).then_some(value)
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

/// Credentials that their syntax gives away, under any name.
fn unnamed(text: &str) -> impl Iterator<Item = Assignment<'_>> {
    let bearer = bearer_tokens(text).map(|range| &text[range]).map(|value| Assignment {
        name: "Bearer",
        value,
        is_sure: value.contains(|c: char| c.is_ascii_digit()),
        kind: None,
    });
    let basic = after_scheme(text, "Basic ")
        .filter(|value| is_key(value))
        .map(|value| ("Basic", value, Some("a `Basic` login")));
    // Go's MySQL driver and Oracle's take logins that are no URLs.
    let go = text.match_indices("@tcp(").filter_map(|(end, _)| {
        let login = text[..end].rsplit([' ', '"', '\'', '\n', '(']).next()?;
        Some(("user:password@tcp(…)", login.split_once(':')?.1, None))
    });
    let oracle = text.split("jdbc:oracle:").skip(1).filter_map(|rest| {
        let (login, _) = until(rest, char::is_whitespace).split_once('@')?;
        Some(("user/password@", login.split_once('/')?.1, Some("a database's login")))
    });
    let joined = mysql::in_commands(text).map(|value| (mysql::FLAG, value, None));
    let logins = basic.chain(go).chain(oracle).chain(joined).filter(|(_, value, _)| !is_stand_in(value));
    bearer.chain(logins.map(|(name, value, kind)| Assignment { name, value, is_sure: true, kind }))
}

/// What follows `Bearer` and is no blank such as `YOUR_ACCESS_TOKEN`.
pub fn bearer_tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_blank = |token: &str| !token.contains(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit());
    after_scheme(text, "Bearer ").filter(move |token| !is_blank(token)).map(|token| place(text, token))
}

fn after_scheme<'a>(text: &'a str, scheme: &'static str) -> impl Iterator<Item = &'a str> {
    let token = |rest| until(rest, |c| !c.is_ascii_alphanumeric() && !"-._~+/=".contains(c));
    text.split(scheme).skip(1).map(move |rest| token(rest).trim_end_matches('.')).filter(|it| it.len() >= 16)
}

#[cfg(test)]
mod tests {
    use super::super::tests::KEY;
    use super::*;

    #[test]
    fn a_value_is_found_after_its_name_in_any_syntax() {
        for (written, secret) in [
            (r#"{"API_KEY": "§", oops"#, "open sesame"),
            (r#"TOKEN = """§""""#, "abc"),
            ("run --password §", "abc"),
            (r#"["--token", "§"]"#, "abc"),
            ("getenv('TOKEN', '§')", "abc"),
            ("Server=db;Uid=me;Pwd=§;Encrypt=yes", "open sesame"),
            ("pwd=§;server=db", "abc"),
            ("DSN=db; PWD = §", "a&b"),
            ("Driver={ODBC};PWD={§};Port=1", "a;b}}c"),
            ("Server=db;Pwd='§'", "a;b"),
            ("https://host/?pwd=§&a=b", KEY),
            ("root:§@tcp(db)/main", "abc"),
            ("jdbc:oracle:thin:scott/§@db", "abc"),
            ("cd db && mysql -uroot -p§ main", "abc"),
            ("X-Upstream: Basic §", KEY),
        ] {
            let text = written.replace('§', secret);
            assert_eq!(Vec::from_iter(suspects(&text).map(|range| &text[range])), [secret], "{text}");
            assert!(credentials_within(&text).next().is_some(), "{text}");
        }
    }

    #[test]
    fn the_default_of_an_option_that_is_a_credential_is_hidden() {
        let text = r#"{"token": {"type": "string", "default": "abc" oops}, "zone": {"default": "west"}}"#;
        assert_eq!(Vec::from_iter(suspects(text).map(|range| &text[range])), ["abc"]);
    }

    #[test]
    fn folders_blanks_and_references_are_none() {
        for text in [
            "cd app;PWD=/app run",
            "PWD=$PWD; pwd",
            "cd app;PWD=$(pwd);A=1 run",
            "-v $PWD:data1",
            "Server=db;Pwd=${};Uid=me",
            "Server=db;Pwd={password}",
            "Server=db;Pwd=;Uid=me",
            "/home/me/credentials:/root/credentials:ro",
            "Basic authentication-for-everyone",
        ] {
            assert_eq!(credentials_within(text).next(), None, "{text}");
        }
    }
}
