//! Literal credentials in a server's values.

use std::collections::BTreeSet;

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

    fn place(&self) -> (String, usize) {
        place(&self.span)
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

/// Flags that take no value, however their names end.
const SWITCHES: [&str; 6] = ["--no-", "--skip-", "--use-", "--require-", "--enable-", "--disable-"];

pub fn in_connection(connection: &Connection) -> Vec<Found> {
    let args = connection.args();
    let mut found: Vec<Found> = args
        .windows(2)
        .filter(|pair| as_flag(&pair[1]).is_none())
        .filter_map(|pair| {
            let flag =
                as_flag(&pair[0]).filter(|flag| !SWITCHES.iter().any(|switch| flag.starts_with(switch)))?;
            find(Some(flag), &pair[1])
        })
        .collect();
    found.extend(in_values(
        std::iter::once(connection.target()).chain(args).chain(connection.cwd()),
        connection.pairs().iter(),
    ));
    found.sort_by_cached_key(Found::place);
    found.dedup_by_key(|found| found.place());
    found
}

/// The argument, if it is a flag that holds no value of its own.
fn as_flag(arg: &Spanned<Template>) -> Option<&str> {
    arg.value.as_literal().filter(|text| text.starts_with('-') && !text.contains('='))
}

/// Masks the credentials of a connection that is only to be shown. Its references stay.
pub fn conceal(connection: &mut Connection) {
    let found: BTreeSet<_> = in_connection(connection).iter().map(Found::place).collect();
    let hidden = |text: &str| {
        let masked = secret::masked(text);
        if masked == text { "*".repeat(text.len().min(8)) } else { masked }
    };
    for value in connection.values_mut() {
        let is_found = found.contains(&place(&value.span));
        let hide =
            |text: &str| if is_found { hidden(text) } else { secret::mask(text, secret::logins(text)) };
        let parts = value.value.parts().iter().map(|part| match part {
            Part::Literal(text) => Part::Literal(hide(text)),
            Part::Variable { name, default } => {
                Part::Variable { name: name.clone(), default: default.as_deref().map(hide) }
            }
            Part::Anchor(anchor) => Part::Anchor(*anchor),
        });
        value.value = parts.collect();
    }
}

/// A connection's values may come from its own file and from `agentbake.toml`.
fn place(span: &Span) -> (String, usize) {
    (span.path().to_owned(), span.range().start)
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
                named_default =
                    named_default.or(secret::is_credential(name, default).then_some(name.as_str()));
            }
            _ => text.push_str("${}"),
        }
    }
    if let Some(shaped) = secret::shaped(&text).next() {
        return found(Ok(shaped.kind));
    }
    // One cookie may come from a variable while another is written out.
    let is_cookie = |name: &str| name.eq_ignore_ascii_case("cookie");
    let mut cookies = text.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1));
    let whole = name.filter(|name| {
        secret::is_credential(name, &text)
            || (is_cookie(name) && cookies.any(|value| secret::is_credential("key", value)))
    });
    found(Err(whole.or(named_default).or_else(|| secret::credential_within(&text))?.to_owned()))
}
