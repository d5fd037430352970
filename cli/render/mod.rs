//! The views of a diagnostic, and the two output streams.

pub mod json;
mod terminal;

use std::io::Write;
use std::path::Path;

use agentbake_ir::Diagnostic;
use agentbake_ir::text::{counted, printable};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    /// Prints the diagnostics of the project in `folder`. Text ends with their count, or with
    /// `summary` if none is an error.
    pub fn print(self, _folder: &Path, diagnostics: &[Diagnostic], summary: &str) {
        match self {
            Self::Json => print_json(&serde_json::json!({ "diagnostics": json::diagnostics(diagnostics) })),
            Self::Text => {
                let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
                let warnings = diagnostics.len() - errors;
                let closing = match (errors, warnings) {
                    (0, 0) => printable(summary).into_owned(),
                    (0, _) if summary.is_empty() => counted(warnings, "warning"),
                    (0, _) => format!("{}, with {}", printable(summary), counted(warnings, "warning")),
                    (_, 0) => format!("Found {}", counted(errors, "error")),
                    _ => format!("Found {} and {}", counted(errors, "error"), counted(warnings, "warning")),
                };
                if !closing.is_empty() {
                    note(&format!("{}{closing}", terminal::reports(diagnostics)));
                }
            }
        }
    }
}

// A reader that has gone, such as `head`, is no failure of ours, so write errors are dropped.

/// Writes to stdout.
pub fn print(text: &str) {
    _ = std::io::stdout().write_all(text.as_bytes());
}

/// Writes a line to stderr.
pub fn note(text: &str) {
    _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Writes JSON to stdout.
pub fn print_json(value: &impl serde::Serialize) {
    print(&agentbake_ir::text::printable_json(value));
}
