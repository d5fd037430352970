//! Diagnostics as GitHub Actions workflow commands, which show as notes on a pull request's lines.

use agentbake_compiler::paths;
use agentbake_ir::secret::Masked;
use agentbake_ir::text::printable;
use agentbake_ir::{Diagnostic, Label};

use super::prose;

/// One command for each label, since a note has one place. `folder` leads to the project.
pub fn commands(folder: &str, diagnostics: &[Masked<Diagnostic>]) -> String {
    let mut commands = String::new();
    for diagnostic in diagnostics {
        let unplaced = diagnostic.labels.is_empty().then_some(None);
        for (index, label) in diagnostic.labels.iter().map(Some).chain(unplaced).enumerate() {
            let level = if diagnostic.is_error() { "error" } else { "warning" };
            let place = label.map(|label| place(folder, label)).unwrap_or_default();
            // The help of a conflict grows with its places, so only the first carries it.
            let message = escape(&prose(diagnostic, label, index == 0));
            commands += &format!("::{level} {place}title={}::{message}\n", diagnostic.code.name());
        }
    }
    commands
}

fn place(folder: &str, Label { span, .. }: &Label) -> String {
    let file = escape(&printable(&paths::join(folder, span.path()))).replace(':', "%3A").replace(',', "%2C");
    let (start, end) = (span.start(), span.end());
    match span.source.text.is_empty() {
        true => format!("file={file},"),
        // GitHub takes columns only within one line.
        false if start.line != end.line => format!("file={file},line={},endLine={},", start.line, end.line),
        false => format!("file={file},line={},col={},endColumn={},", start.line, start.column, end.column),
    }
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}
