//! A credential in a file that would be baked.
//!
//! This one fails the build, and documentation is full of made-up credentials. So it goes by
//! shape alone, and passes over what says that it is a sample.

use agentbake_ir::{Code, Diagnostic, Severity, Span};

use super::{Owner, Text, as_text};
use crate::secret::{self, Shaped};

const SAMPLE_WORDS: [&str; 12] = [
    "example",
    "sample",
    "your",
    "xxxxx",
    "placeholder",
    "dummy",
    "redacted",
    "replace",
    "changeme",
    "fake",
    "_here",
    "-here",
];

pub fn check(file: &Text<'_>) -> Vec<Diagnostic> {
    let places = real(file.text).map(|found| (found.range, format!("this looks like {}", found.kind)));
    Vec::from_iter(file.report(places, || fault(file.owner)))
}

/// A file too large to hold has no excerpt, and is the only kind that is read twice.
pub fn in_large_file(owner: Owner<'_>, entry: &crate::source::Entry) -> Option<Diagnostic> {
    let mut line = 1;
    let lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    for piece in owner.tree.pieces(entry) {
        let text = as_text(&piece)?;
        if let Some(found) = real(&text).next() {
            let note = format!(
                "line {} holds what looks like {}",
                line + lines(&text[..found.range.start]),
                found.kind
            );
            return Some(fault(owner).label(&Span::of_path(owner.tree.shown(&entry.path)), note));
        }
        line += lines(&text);
    }
    None
}

fn fault(owner: Owner<'_>) -> Diagnostic {
    let (severity, help) = match owner.is_user {
        true => (
            Severity::Error,
            "remove it, and replace the credential if the file was shared; if it is made up, put `EXAMPLE` in it",
        ),
        false => (
            Severity::Warning,
            "if it is yours, remove it; if not, list the file under `exclude` in agentbake.toml",
        ),
    };
    Diagnostic::new(
        Code::SecretInFile,
        format!("a credential in {} would be baked into the artifact", owner.title()),
    )
    .severity(severity)
    .help(help)
}

fn real(text: &str) -> impl Iterator<Item = Shaped> {
    secret::shaped(text).filter(|found| {
        let value = text[found.range.clone()].to_ascii_lowercase();
        // A private key is long enough to hold any short word by chance.
        let start = &value[..value.floor_char_boundary(100)];
        let is_sample = SAMPLE_WORDS.iter().any(|word| start.contains(word))
            || text[found.range.end..].starts_with("...")
            // The token that every guide to JSON Web Tokens copies: `{"sub":"1234567890",…`.
            || value.contains(".eyjzdwiioiixmjm0nty3odkwii")
            // Its claims are too few to say whose it is and until when.
            || (value.starts_with("eyj") && value.split('.').nth(1).is_some_and(|claims| claims.len() < 32));
        !is_sample && text[found.range.end..].strip_prefix('@').is_none_or(|host| is_real_login(&value, host))
    })
}

/// Whether a URL with this password, followed by `host`, is more than `user:password@localhost`.
fn is_real_login(password: &str, host: &str) -> bool {
    let host =
        host.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)).next().unwrap_or_default();
    password.len() >= 8
        && !password.contains(['$', '{', '<', '[', '*', '(', '\\'])
        && !["pass", "secret", "token", "key"].iter().any(|word| password.contains(word))
        && password.contains(|c: char| !c.is_ascii_alphabetic() && !"_-".contains(c))
        && host.contains('.')
        && !["example", "127.0.0.1"].iter().any(|word| host.contains(word))
}
