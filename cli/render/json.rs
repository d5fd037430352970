//! Diagnostics as JSON, with 1-based lines and columns counted in characters.

use agentbake_ir::secret::Masked;
use agentbake_ir::{Diagnostic, Label};
use serde_json::{Value, json};

pub fn diagnostics(diagnostics: &[Diagnostic]) -> Vec<Value> {
    super::masked(diagnostics).iter().map(diagnostic).collect()
}

fn diagnostic(diagnostic: &Masked<Diagnostic>) -> Value {
    let Diagnostic { code, severity, message, help, labels, .. } = &**diagnostic;
    let labels = Value::from_iter(labels.iter().map(label));
    json!({"code": code, "severity": severity, "message": message, "help": help, "labels": labels})
}

fn label(Label { span, message }: &Label) -> Value {
    let start = span.start();
    json!({"path": span.path(), "line": start.line, "column": start.column, "message": message})
}
