//! What a run has found so far.

use agentbake_ir::{Code, Diagnostic, Severity, Skipped};

#[derive(Default)]
pub struct Findings {
    pub diagnostics: Vec<Diagnostic>,
    pub skipped: Vec<Skipped>,
}

impl Findings {
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Lists something under `skipped`, without a diagnostic.
    pub fn skip(&mut self, path: impl Into<String>, code: Code, reason: impl Into<String>) {
        self.skipped.push(Skipped { path: path.into(), code, reason: reason.into() });
    }

    /// Lists something that another client would use, and we do not.
    pub fn not_wired(&mut self, path: impl Into<String>, reason: impl Into<String>) {
        self.skip(path, Code::NotWired, reason);
    }

    /// Turns `faults` into warnings that `what` ("server `db`") is skipped.
    pub fn skip_for(&mut self, path: &str, what: &str, faults: Vec<Diagnostic>) {
        if let Some(first) = faults.first() {
            self.skip(path, first.code, format!("{what}: {}", first.message));
        }
        self.diagnostics.extend(faults.into_iter().map(|fault| Diagnostic {
            message: format!("skipped {what}: {}", fault.message),
            ..fault.severity(Severity::Warning)
        }));
    }

    pub fn append(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.skipped.extend(other.skipped);
    }

    pub fn is_only_advice(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.code.is_lint()) && self.skipped.is_empty()
    }
}
