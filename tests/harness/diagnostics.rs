//! Reading diagnostics in their JSON form.

use serde_json::Value;

/// Each label of a diagnostic as `path:line:column`.
pub fn places(diagnostic: &Value) -> Vec<String> {
    let place =
        |label: &Value| format!("{}:{}:{}", label["path"].as_str().unwrap(), label["line"], label["column"]);
    diagnostic["labels"].as_array().unwrap().iter().map(place).collect()
}

/// The lines that the diagnostics give to paste, in their order, as a user would paste them.
pub fn suggested_lines(diagnostics: &[Value]) -> String {
    let helps = diagnostics
        .iter()
        .filter(|found| found["severity"] == "error")
        .filter_map(|found| found["help"].as_str());
    helps.flat_map(str::lines).filter(|line| line.starts_with("  ")).map(|line| format!("{line}\n")).collect()
}
