//! A credential in a file that would be baked.

use agentbake_ir::secret::in_file;
use agentbake_ir::{Code, Diagnostic, Severity, Span};

use super::{Owner, Text};

pub fn check(file: &Text<'_>) -> Vec<Diagnostic> {
    let places = in_file(file.text).map(|found| (found.range, format!("this looks like {}", found.kind)));
    Vec::from_iter(file.report(places, || fault(file.owner)))
}

/// A file too large to hold has no excerpt, and is the only kind that is read twice.
pub fn in_large_file(
    owner: Owner<'_>,
    path: &str,
    pieces: impl Iterator<Item = String>,
) -> Option<Diagnostic> {
    let mut line = 1;
    let lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    for text in pieces {
        if let Some(found) = in_file(&text).next() {
            let note = format!(
                "line {} holds what looks like {}",
                line + lines(&text[..found.range.start]),
                found.kind
            );
            return Some(fault(owner).label(&Span::of_path(owner.tree.shown(path)), note));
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
