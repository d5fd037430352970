//! Diagnostics as a SARIF 2.1.0 log. It quotes no source text.

use std::collections::BTreeSet;

use agentbake_compiler::paths;
use agentbake_compiler::rules::Rule;
use agentbake_ir::secret::Masked;
use agentbake_ir::text::printable;
use agentbake_ir::{Code, Diagnostic, Label, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::prose;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const NOT_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// `folder` leads to the project.
pub fn log(folder: &str, diagnostics: &[Masked<Diagnostic>]) -> Value {
    let codes = Vec::from_iter(diagnostics.iter().map(|diagnostic| diagnostic.code).collect::<BTreeSet<_>>());
    let result = |diagnostic: &Masked<Diagnostic>, labels: &[Label]| {
        let first = labels.first();
        let related = labels.iter().enumerate().skip(1).map(|(id, label)| {
            json!({"id": id, "physicalLocation": location(folder, &label.span), "message": message(&printable(&label.message))})
        });
        // Code scanning refuses a result without a place.
        let span = first.map_or_else(|| Span::of_path(""), |label| label.span.clone());
        json!({
            "ruleId": diagnostic.code,
            "ruleIndex": codes.partition_point(|code| *code < diagnostic.code),
            "level": diagnostic.severity,
            "message": message(&prose(diagnostic, first, true)),
            "locations": [{"physicalLocation": location(folder, &span)}],
            "relatedLocations": Value::from_iter(related),
        })
    };
    // The places of a lint are repeats, each put right by itself. Those of a conflict belong together.
    let results = diagnostics.iter().flat_map(|diagnostic| match diagnostic.labels.len() {
        2.. if diagnostic.code.is_lint() => {
            diagnostic.labels.chunks(1).map(|label| result(diagnostic, label)).collect()
        }
        _ => vec![result(diagnostic, &diagnostic.labels)],
    });
    let rules = Value::from_iter(codes.iter().copied().map(rule));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "agentbake", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(results),
        }],
    })
}

fn rule(code: Code) -> Value {
    let rule = Rule::of(code);
    json!({
        "id": code,
        "shortDescription": {"text": code.summary()},
        "fullDescription": {"text": rule.explanation.replace('\n', " ")},
        "help": {"text": rule.text(), "markdown": rule.markdown()},
    })
}

/// Viewers make a link of `[text](target)`, which a name in a package must not become.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

fn location(folder: &str, span: &Span) -> Value {
    let path = paths::join(folder, span.path());
    let encoded = utf8_percent_encode(if path.is_empty() { "." } else { &path }, NOT_IN_PATH).to_string();
    let uri = match std::path::Path::new(&path).is_absolute() {
        true => format!("file:///{}", encoded.trim_start_matches('/')),
        false => encoded,
    };
    let (start, end) = (span.start(), span.end());
    let mut location = json!({"artifactLocation": {"uri": uri}});
    if !span.source.text.is_empty() {
        location["region"] = json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column});
    }
    location
}
