//! Literal credentials in a server's values.

use agentbake_ir::{Code, Connection, Diagnostic, Part, Severity, Span, Spanned, Template};

use crate::secret;

pub struct Found {
    span: Span,
    /// What its shape says that it is, or else the name that gave it away.
    evidence: Result<&'static str, String>,
}

impl Found {
    pub fn has_known_shape(&self) -> bool {
        self.evidence.is_ok()
    }

    fn diagnostic(&self) -> Diagnostic {
        let message = match &self.evidence {
            Ok(kind) => format!("{kind} is written into the file"),
            Err(name) => format!("`{name}` holds a literal credential"),
        };
        Diagnostic::new(Code::EmbeddedSecret, message)
            .label(&self.span, "this would be baked into the artifact")
    }

    pub fn in_own_file(&self) -> Diagnostic {
        self.diagnostic().help("write `${NAME}` in its place and set that variable where the agent runs; if the file was shared, replace the credential")
    }

    pub fn in_package(&self, server: &str) -> Diagnostic {
        let help = format!(
            "give it from a variable, with `headers`, `env` or `url` under `[servers.\"{server}\"]` in agentbake.toml"
        );
        self.diagnostic().help(help).severity(Severity::Warning)
    }
}

pub fn in_connection(connection: &Connection) -> Vec<Found> {
    let args = connection.args();
    let flags = args.iter().zip(args.iter().skip(1)).filter_map(|(flag, value)| {
        let is_flag = |text: &&str| text.starts_with('-') && !text.contains('=');
        let flag = flag.value.as_literal().filter(is_flag).filter(|flag| {
            !["--no-", "--skip-", "--use-", "--require-"].iter().any(|switch| flag.starts_with(switch))
        })?;
        value.value.as_literal().filter(is_flag).is_none().then_some((flag, value))
    });
    let mut found: Vec<Found> = flags.filter_map(|(flag, value)| find(Some(flag), value)).collect();
    found.extend(in_values(
        std::iter::once(connection.target()).chain(args).chain(connection.cwd()),
        connection.pairs().iter(),
    ));
    found.sort_by_key(|found| found.span.range().start);
    found.dedup_by_key(|found| found.span.range());
    found
}

pub fn in_values<'a>(
    unnamed: impl Iterator<Item = &'a Spanned<Template>>,
    named: impl Iterator<Item = (&'a String, &'a Spanned<Template>)>,
) -> Vec<Found> {
    let named = named.filter_map(|(name, value)| find(Some(name), value));
    unnamed.filter_map(|value| find(None, value)).chain(named).collect()
}

fn find(name: Option<&str>, value: &Spanned<Template>) -> Option<Found> {
    let found = |evidence| Some(Found { span: value.span.clone(), evidence });
    // The value as it would be with no variable set: a default is as public as a literal.
    let mut text = String::new();
    let mut named_default = None;
    for part in value.value.parts() {
        match part {
            Part::Literal(literal) => text.push_str(literal),
            Part::Variable { name, default: Some(default) } if !default.is_empty() => {
                text.push_str(default);
                named_default = named_default
                    .or((secret::is_secret_name(name) && !secret::is_stand_in(default))
                        .then_some(name.as_str()));
            }
            _ => text.push_str("${}"),
        }
    }
    if let Some(shaped) = secret::shaped(&text).next() {
        return found(Ok(shaped.kind));
    }
    let whole = name
        .filter(|name| secret::is_secret_name(name) && !secret::is_stand_in(&text) && !text.contains("${"));
    let inner = || {
        secret::named(&text)
            .into_iter()
            .find(|named| !text[named.range.clone()].contains("${"))
            .map(|named| named.name)
    };
    found(Err(whole.or(named_default).or_else(inner)?.to_owned()))
}
