//! Literal credentials in a server's values.

use agentbake_ir::secret::{self, Evidence};
use agentbake_ir::{Code, Connection, Diagnostic, Severity, Span, Spanned, Template};

pub struct Found {
    span: Span,
    evidence: Evidence,
}

impl Found {
    pub fn has_known_shape(&self) -> bool {
        matches!(self.evidence, Evidence::Shape(_))
    }

    fn diagnostic(&self) -> Diagnostic {
        let message = match &self.evidence {
            Evidence::Shape(kind) => format!("{kind} is written into the file"),
            Evidence::Name(name) => format!("`{name}` holds a literal credential"),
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
    let flagged = secret::flags(args.iter().map(|arg| &arg.value)).zip(args);
    let mut found = Vec::from_iter(flagged.filter_map(|(flag, arg)| find(flag, arg)));
    found.extend(in_values(
        std::iter::once(connection.target()).chain(connection.cwd()),
        connection.pairs().iter(),
    ));
    // A connection's values may come from its own file and from `agentbake.toml`.
    let place = |found: &Found| (found.span.path().to_owned(), found.span.range().start);
    found.sort_by_cached_key(place);
    found.dedup_by_key(|found| place(found));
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
    let evidence = value.value.credential(name)?;
    value.span.mark_secret();
    Some(Found { span: value.span.clone(), evidence })
}
