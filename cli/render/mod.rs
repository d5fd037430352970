//! The views of a diagnostic, which take only masked ones, and the two output streams.

mod github;
pub mod json;
mod repository;
mod sarif;
mod terminal;

use std::io::Write;
use std::path::Path;

use agentbake_ir::secret::{self, Masked};
use agentbake_ir::text::{counted, printable};
use agentbake_ir::{Diagnostic, Label};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
}

impl Format {
    /// Prints the diagnostics of the project in `folder`. Text ends with their count, or with
    /// `summary` if none is an error.
    pub fn print(self, folder: &Path, diagnostics: &[Diagnostic], summary: &str) {
        match self {
            Self::Json => print_json(&serde_json::json!({ "diagnostics": json::diagnostics(diagnostics) })),
            Self::Sarif => print_json(&sarif::log(&repository::folder(folder), &masked(diagnostics))),
            Self::Github => print(&github::commands(&repository::folder(folder), &masked(diagnostics))),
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
                let offer = match diagnostics.iter().filter(|diagnostic| diagnostic.is_fixable()).count() {
                    0 => String::new(),
                    count => format!("; `agentbake check --fix` repairs {count}"),
                };
                if !closing.is_empty() {
                    note(&format!("{}{closing}{offer}", terminal::reports(&masked(diagnostics))));
                }
            }
        }
    }
}

fn masked(diagnostics: &[Diagnostic]) -> Vec<Masked<Diagnostic>> {
    diagnostics.iter().cloned().map(Masked::new).collect()
}

/// A diagnostic as printable lines, for a format that shows it at the place of `label`.
fn prose(diagnostic: &Masked<Diagnostic>, label: Option<&Label>, with_help: bool) -> String {
    let note = label.map(|label| &label.message).filter(|note| !note.is_empty());
    let message = note.map_or(diagnostic.message.clone(), |note| format!("{} ({note})", diagnostic.message));
    let help = diagnostic
        .help
        .as_ref()
        .filter(|_| with_help)
        .map(|help| format!("help: {help}"))
        .unwrap_or_default();
    Vec::from_iter(std::iter::once(message.as_str()).chain(help.lines()).map(printable)).join("\n")
}

/// A line for each row, with the cells aligned. A cell longer than `widest` does not widen its column.
pub fn columns<const N: usize>(rows: impl Iterator<Item = [String; N]>, widest: usize) -> Vec<String> {
    let rows = Vec::from_iter(rows);
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).filter(|it| *it <= widest).max();
    let widths: [usize; N] = std::array::from_fn(|at| width(at).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

// Nothing else may write to the two streams, so whatever a command says is masked here at the latest.
// A reader that has gone, such as `head`, is no failure of ours, so write errors are dropped.

/// Writes to stdout.
pub fn print(text: &str) {
    write_out(&secret::prose(text));
}

/// Writes a line to stderr.
pub fn note(text: &str) {
    write_error(&secret::prose(text));
}

/// [`note`], but a link to sign in with stays whole: it works only with its random words.
pub fn note_or_sign_in_link(text: &str) {
    match text.contains("response_type=code") && text.contains("code_challenge=") {
        true => write_error(text),
        false => note(text),
    }
}

#[expect(clippy::disallowed_methods, reason = "this is the one way to stderr")]
fn write_error(line: &str) {
    _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Writes JSON to stdout.
pub fn print_json(value: &impl serde::Serialize) {
    write_out(&agentbake_ir::text::printable_json(&Masked::new(serde_json::json!(value))));
}

#[expect(clippy::disallowed_methods, reason = "this is the one way to stdout")]
fn write_out(masked: &str) {
    _ = std::io::stdout().write_all(masked.as_bytes());
}
