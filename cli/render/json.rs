//! Diagnostics as JSON, with 1-based lines and columns counted in characters.

use agentbake_ir::{Code, Diagnostic, Severity};
use serde::Serialize;

#[derive(Serialize)]
pub struct Json<'a> {
    code: Code,
    severity: Severity,
    message: &'a str,
    help: Option<&'a str>,
    labels: Vec<Label<'a>>,
}

#[derive(Serialize)]
struct Label<'a> {
    path: &'a str,
    line: usize,
    column: usize,
    message: &'a str,
}

pub fn diagnostics(diagnostics: &[Diagnostic]) -> Vec<Json<'_>> {
    diagnostics.iter().map(Json::new).collect()
}

impl<'a> Json<'a> {
    fn new(diagnostic: &'a Diagnostic) -> Self {
        let label = |label: &'a agentbake_ir::Label| {
            let start = label.span.start();
            Label { path: label.span.path(), line: start.line, column: start.column, message: &label.message }
        };
        Self {
            code: diagnostic.code,
            severity: diagnostic.severity,
            message: &diagnostic.message,
            help: diagnostic.help.as_deref(),
            labels: diagnostic.labels.iter().map(label).collect(),
        }
    }
}
