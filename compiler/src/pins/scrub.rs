//! Keeps credentials out of a pin when a server repeats one in its tools.

use std::cmp::Reverse;

use agentbake_ir::{Server, secret};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::frontend::credentials::flagged;

/// Its length tells nothing, and it is the same for everyone's credential.
pub const REDACTED: &str = "[redacted]";
/// A shorter value may be an ordinary word too, as the password `postgres` is.
const UNMISTAKABLE: usize = 12;

pub struct Scrubber {
    /// Longest first, so that a whole value goes before its parts.
    secrets: Vec<String>,
}

impl Scrubber {
    /// `read` gives the value of a variable, as the server got it.
    pub fn new(server: &Server, read: impl Fn(&str) -> Option<String>) -> Self {
        let connection = &server.connection;
        let keyed = connection
            .pairs()
            .iter()
            .map(|(key, value)| (Some(key.as_str()), value))
            .chain(flagged(connection));
        let under_secret_key =
            keyed.filter(|(key, _)| key.is_some_and(secret::is_secret_name)).map(|(_, value)| value);
        let guarded: Vec<_> = under_secret_key.flat_map(|value| value.value.variables()).collect();

        let referenced = connection.values().flat_map(|value| value.value.variables()).map(|(name, _)| name);
        let mut secrets = Vec::new();
        for name in referenced.chain(server.allow_env.iter().map(String::as_str)) {
            let value = read(name).unwrap_or_default();
            let is_secret = secret::is_secret_name(name) || guarded.iter().any(|(other, _)| *other == name);
            secrets.extend(secret_parts(value.trim(), is_secret).into_iter().flat_map(spellings));
        }
        secrets.retain(|secret| secret.len() >= 4 && !secret::is_stand_in(secret));
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self { secrets }
    }

    /// Redacts `tool`, and says whether there was need. A name cannot be redacted and still work.
    pub fn tool(&self, tool: &mut Value) -> Result<bool, String> {
        let before = tool.clone();
        if self.value(tool, false) && tool["name"] == before["name"] {
            Ok(*tool != before)
        } else {
            Err("the name of one of its tools or arguments holds a credential".to_owned())
        }
    }

    /// False if a key holds a credential.
    fn value(&self, value: &mut Value, is_prose: bool) -> bool {
        match value {
            Value::String(text) => *text = self.text(text, is_prose),
            Value::Array(items) => return items.iter_mut().all(|item| self.value(item, is_prose)),
            Value::Object(members) => {
                return members.iter_mut().all(|(key, value)| {
                    let is_prose = ["description", "title", "default", "examples"].contains(&key.as_str());
                    self.text(key, false) == *key && self.value(value, is_prose)
                });
            }
            _ => {}
        }
        true
    }

    /// Outside prose, a value that may be an ordinary word is left alone: a schema depends on it.
    pub fn text(&self, text: &str, is_prose: bool) -> String {
        let mut ranges: Vec<_> = secret::shaped(text).map(|found| found.range).collect();
        ranges.retain(|range| !secret::is_secret_name(&text[range.clone()]));
        // Only its scheme gives away a token that the server has from elsewhere.
        ranges.extend(secret::bearer_tokens(text));
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        for secret in &self.secrets {
            let may_be_word = secret.len() < UNMISTAKABLE && secret.chars().all(char::is_alphabetic);
            let found = text.match_indices(secret).map(|(at, _)| at..at + secret.len());
            ranges.extend(found.filter(|range| {
                let stands_alone =
                    !text[..range.start].ends_with(in_word) && !text[range.end..].starts_with(in_word);
                secret.len() >= UNMISTAKABLE || (stands_alone && (is_prose || !may_be_word))
            }));
        }
        secret::cover(text, ranges, REDACTED).into_owned()
    }
}

/// What to look for of one variable's value. A region or a folder is no secret, and a model may
/// need to read it.
fn secret_parts(value: &str, is_secret: bool) -> Vec<&str> {
    let mut parts: Vec<&str> = secret::ranges(value).map(|range| &value[range]).collect();
    if is_secret {
        parts.extend([value, value.rsplit([' ', ':']).next().unwrap_or(value)]);
    } else if !std::path::Path::new(value).is_absolute() {
        parts.extend(secret::random_runs(value));
    }
    parts
}

/// As it is, and as a URL or a Basic header would carry it.
fn spellings(secret: &str) -> Vec<String> {
    let mut spellings = vec![
        secret.to_owned(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        percent_decode_str(secret).decode_utf8_lossy().into_owned(),
    ];
    spellings.extend((secret.len() >= UNMISTAKABLE).then(|| STANDARD_NO_PAD.encode(secret)));
    spellings
}
