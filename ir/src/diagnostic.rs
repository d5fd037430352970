use serde::Serialize;

use crate::{Code, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

/// One fault. Terminal reports and JSON are views of this.
///
/// The message names things but never quotes a server's values, which may be credentials. Labels
/// may point at those, so the views take it only as [`Masked`](crate::secret::Masked).
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub labels: Vec<Label>,
    /// What to put in `agentbake.toml` to settle it. The compiler adds these lines to the help.
    pub settings: Vec<Setting>,
    /// Whether `settings` only drop an exact copy, so that `--fix` may add them.
    pub settles_safely: bool,
    /// The mechanical repair, if there is one. Its text may hold a credential, so masking drops it.
    pub fix: Vec<Edit>,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

/// Text to put in the place of a span. For `letter-case` it is the file's new name.
#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// One addition to `agentbake.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    Exclude { path: String },
    ExcludeSkill { plugin: String, skill: String },
    ExcludeServer { plugin: String, server: String },
    AllowEnv { plugin: String, variable: String },
    Prefix { server: String, prefix: String },
}

impl Diagnostic {
    /// A lint starts as a warning, and anything else as an error.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: if code.is_lint() { Severity::Warning } else { Severity::Error },
            message: message.into(),
            help: None,
            labels: Vec::new(),
            settings: Vec::new(),
            settles_safely: false,
            fix: Vec::new(),
        }
    }

    /// A fault of a whole file or folder: "`path` `predicate`".
    pub fn about(code: Code, path: &str, predicate: impl std::fmt::Display) -> Self {
        Self::new(code, format!("`{path}` {predicate}")).label(&Span::of_path(path), "")
    }

    pub fn label(mut self, span: &Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span: span.clone(), message: message.into() });
        self
    }

    pub fn label_each<'a>(self, places: impl IntoIterator<Item = (&'a Span, impl Into<String>)>) -> Self {
        places.into_iter().fold(self, |fault, (span, message)| fault.label(span, message))
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn setting(mut self, setting: Setting) -> Self {
        self.settings.push(setting);
        self
    }

    pub fn fix(mut self, span: &Span, text: impl Into<String>) -> Self {
        self.fix.push(Edit { span: span.clone(), text: text.into() });
        self
    }

    pub fn severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    pub fn is_fixable(&self) -> bool {
        self.settles_safely || !self.fix.is_empty()
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
