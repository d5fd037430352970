//! Literal credentials in a server's values.

use agentbake_ir::secret::{self, Evidence};
use agentbake_ir::{Code, Connection, Diagnostic, Policy, Setting, Severity, Span, Spanned, Template};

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
        // No setting replaces an argument.
        let other = if self.has_known_shape() { ", or declare the server in `mcp/`" } else { "" };
        self.diagnostic().help(help + other).severity(Severity::Warning)
    }
}

/// Each argument, with the option that it is the value of.
pub fn flagged(connection: &Connection) -> impl Iterator<Item = (Option<&str>, &Spanned<Template>)> {
    let args = connection.args();
    secret::flags(&connection.target().value, args.iter().map(|arg| &arg.value)).into_iter().zip(args)
}

pub fn in_connection(connection: &Connection) -> Vec<Found> {
    let mut found = Vec::from_iter(flagged(connection).filter_map(|(flag, arg)| find(flag, arg)));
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
    let named =
        named.filter_map(|(name, value)| find(Some(name), value).or_else(|| in_name(name, &value.span)));
    unnamed.filter_map(|value| find(None, value)).chain(named).collect()
}

/// Credentials in the rest of what is baked of the server `name`.
pub fn in_policy(name: &Spanned<String>, policy: &Policy) -> Vec<Found> {
    let approved = policy.approve.iter().flat_map(|approval| approval.names());
    let names =
        std::iter::once(name).chain(&policy.prefix).chain(policy.tools.iter().flatten()).chain(approved);
    let message = policy.approval_message.as_deref().and_then(|message| secret::in_file(message).next());
    let message =
        message.map(|found| Found { span: name.span.clone(), evidence: Evidence::Shape(found.kind) });
    names.filter_map(|name| in_name(&name.value, &name.span)).chain(message).collect()
}

/// One that was pasted where a name belongs. Names are respelled for the model, past any mask.
fn in_name(name: &str, span: &Span) -> Option<Found> {
    (secret::prose(name) != name)
        .then(|| Found { span: span.clone(), evidence: Evidence::Shape("a credential") })
}

/// The fault of a `name` that is baked, if it holds a credential.
pub fn pasted(name: &str, span: &Span) -> Option<Diagnostic> {
    Some(
        in_name(name, span)?
            .diagnostic()
            .help("write a name in its place; if the file was shared, replace the credential"),
    )
}

/// The faults of the credentials in `found` that only a variable's name gave away, now that
/// `connection` has the bare default in its place. Nothing would know to mask those.
pub fn laid_bare(found: &[Found], connection: &Connection, plugin: &str) -> Vec<Diagnostic> {
    let still = in_connection(connection);
    let lost =
        found.iter().filter(|found| still.iter().all(|other| other.span.range() != found.span.range()));
    let fault = |found: &Found| {
        let Evidence::Name(variable) = found.evidence.clone() else { return None };
        let setting = Setting::AllowEnv { plugin: plugin.to_owned(), variable };
        Some(found.diagnostic().setting(setting).help("to give it from that variable, allow it"))
    };
    lost.filter_map(fault).collect()
}

fn find(name: Option<&str>, value: &Spanned<Template>) -> Option<Found> {
    let evidence = value.value.credential(name)?;
    value.span.mark_secret();
    Some(Found { span: value.span.clone(), evidence })
}
