//! Why a package command did nothing, in terms that an HTTP service can pass on.

use std::fmt::Display;

use agentbake_backends::review::diff::Change;
use agentbake_ir::secret::{self, Masked};
use agentbake_ir::text::shortened;
use agentbake_ir::{Code, Diagnostic};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    UnsupportedSchema,
    TooLarge,
    Invalid,
    Conflict,
    NotFound,
    /// Wrong usage or failed I/O: no verdict on the package.
    Other,
}

impl Kind {
    /// The `error` of JSON output, and its HTTP status.
    pub fn wire(self) -> (&'static str, u16) {
        match self {
            Self::UnsupportedSchema => ("unsupported_plugin_schema", 422),
            Self::TooLarge => ("file_too_large", 413),
            Self::Invalid => ("plugin_invalid", 422),
            Self::Conflict => ("plugin_conflict", 409),
            Self::NotFound => ("plugin_not_found", 404),
            Self::Other => ("internal_error", 500),
        }
    }

    pub(super) fn of(fault: &Diagnostic) -> Self {
        match fault.code {
            Code::UnsupportedSchema => Self::UnsupportedSchema,
            Code::OverLimit => Self::TooLarge,
            Code::DuplicatePlugin
            | Code::DuplicateSkill
            | Code::IdenticalConnection
            | Code::DuplicatePrefix
            | Code::InvalidConfig
            | Code::UnknownName => Self::Conflict,
            _ => Self::Invalid,
        }
    }

    pub(super) fn because(self, message: impl Display) -> Failure {
        Failure { kind: self, message: message.to_string(), diagnostics: Vec::new(), changes: Vec::new() }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    /// What is wrong, and the next step.
    pub message: String,
    pub diagnostics: Vec<Diagnostic>,
    /// What the package would have changed, where that is to be read before `--force`.
    pub changes: Vec<Change>,
}

pub type Outcome<T> = Result<T, Failure>;

impl Failure {
    /// The failure that the errors among `diagnostics` amount to, if there are any.
    pub(super) fn among(diagnostics: &[Diagnostic]) -> Outcome<()> {
        let errors = diagnostics.iter().filter(|fault| fault.is_error());
        let Some(gravest) = errors.min_by_key(|fault| Kind::of(fault)) else { return Ok(()) };
        let (kind, mut message) = (Kind::of(gravest), Masked::new(gravest.clone()).message.clone());
        if let (Kind::UnsupportedSchema, Some(supported)) = (kind, &gravest.help) {
            message = format!("{message}; {supported}");
        }
        Err(Self { kind, message, diagnostics: diagnostics.to_vec(), changes: Vec::new() })
    }

    /// A parser's own words may quote a whole value.
    pub(super) fn of_json(what: &str, error: &serde_json::Error) -> Self {
        let cause = secret::code(&error.to_string()).into_owned();
        Kind::Invalid.because(format_args!("{what} is not valid: {}", shortened(&cause, 200)))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Kind::Other.because(error)
    }
}

/// For faults that come straight from a stage, and are not yet in order.
impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        let findings = crate::findings::Findings { diagnostics, ..Default::default() };
        let (diagnostics, _) = findings.finish(&crate::config::Config::default(), true);
        Self::among(&diagnostics).err().unwrap_or_else(|| Kind::Invalid.because("the package cannot be read"))
    }
}
