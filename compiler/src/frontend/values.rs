//! A server's values: text with placeholders, headers, variables and URLs.

use agentbake_ir::variables::AMBIENT;
use agentbake_ir::{Anchor, Pairs, Part, Spanned, Template};
use url::{Host, Url};

use crate::syntax::{Fields, Node, Value, placeholder};

/// Whose rules a declaration follows.
#[derive(Clone, Copy)]
pub enum Dialect<'a> {
    /// `mcp/` and `agentbake.toml`.
    Own,
    /// Agent Plugins.
    Portable,
    /// Claude Code, Codex or Cursor, with the package's manifest.
    Vendor(&'a Node),
}

impl Dialect<'_> {
    fn expand(self, key: &str, text: &str) -> Result<Template, &'static str> {
        match self {
            Self::Portable if ["command", "url", "headers"].contains(&key) => Ok(Template::literal(text)),
            Self::Portable => Ok(placeholder::parse_portable(text)),
            _ => placeholder::parse(text, |name| self.special(name)),
        }
    }

    fn special(self, name: &str) -> Option<Part> {
        let mut bare = name;
        if let Self::Vendor(manifest) = self {
            if let Some(key) = name.strip_prefix("user_config.") {
                let default = manifest.at(&["userConfig", key, "default"]);
                return option(key.to_ascii_uppercase().replace(['-', '.'], "_"), default);
            }
            // Cursor declares its variables in the manifest, as a JSON Schema.
            if let Some(default) = manifest.at(&["variables", "properties", name, "default"]) {
                return option(name.to_owned(), Some(default));
            }
            bare = ["CLAUDE_", "CODEX_", "CURSOR_"]
                .iter()
                .find_map(|client| name.strip_prefix(client))
                .unwrap_or(name);
        }
        Some(match name {
            "CLAUDE_PROJECT_DIR" => Part::Anchor(Anchor::ProjectRoot),
            "userHome" => Part::Variable { name: "HOME".to_owned(), default: None },
            "pathSeparator" | "/" => Part::Literal("/".to_owned()),
            _ => Part::Anchor(Anchor::from_placeholder(bare)?),
        })
    }
}

/// The host variable that sets one of a plugin's own options. An option that is merely called `path`
/// or `home` does not mean the system's.
fn option(name: String, default: Option<&Node>) -> Option<Part> {
    let name = if AMBIENT.contains(&name.as_str()) { format!("USER_CONFIG_{name}") } else { name };
    let default = default.and_then(scalar_text).map(str::to_owned);
    placeholder::is_variable_name(&name).then_some(Part::Variable { name, default })
}

/// `PORT = 8080` means the text that was typed.
fn scalar_text(node: &Node) -> Option<&str> {
    node.as_str()
        .or_else(|| matches!(node.value, Value::Number(_) | Value::Bool(_)).then(|| node.span.text()))
}

pub fn template(
    fields: &mut Fields,
    dialect: Dialect<'_>,
    key: &str,
    node: &Node,
) -> Option<Spanned<Template>> {
    let written = match (&node.value, scalar_text(node)) {
        (Value::Template(template), _) => template.clone(),
        (_, Some(text)) => Template::literal(text),
        _ if ["args", "env", "headers"].contains(&key) => {
            return fields.mismatch(&format!("{key}[…]"), node, "a string");
        }
        _ => return fields.mismatch(key, node, "a string"),
    };
    let mut template = Template::default();
    for part in written.parts() {
        let expanded = match part {
            Part::Literal(text) if text.contains('\0') => Err("it holds a NUL character"),
            Part::Literal(text) => dialect.expand(key, text),
            other => Ok(Template::from_iter([other.clone()])),
        };
        let help = "write `${NAME}` or `${NAME:-default}`, and `$${` for a literal `${`";
        let expanded = expanded
            .map_err(|why| fields.refuse(&node.span, format!("`{key}` cannot be read: {why}"), help))
            .ok()?;
        template.extend(expanded.parts().iter().cloned());
    }
    Some(node.span.with(template))
}

pub fn env(fields: &mut Fields, dialect: Dialect<'_>, node: &Node) -> Pairs {
    let mut pairs = Pairs::new();
    for (name, value) in fields.table("env", node) {
        if name.value.is_empty() || name.value.contains(['=', '\0']) {
            fields.refuse(
                &name.span,
                "this is not the name of a variable",
                "write the name as the key, and the value after it",
            );
        } else if ["PLUGIN_ROOT", "PLUGIN_DATA"].contains(&name.value.as_str()) {
            // Other clients do not set these, so their packages pass them on by hand.
            if !matches!(dialect, Dialect::Vendor(_)) {
                reserved_variable(fields, name);
            }
        } else {
            pairs.extend(template(fields, dialect, "env", value).map(|value| (name.value.clone(), value)));
        }
    }
    pairs
}

pub fn reserved_variable(fields: &mut Fields, name: &Spanned<String>) {
    fields.fault(
        &name.span,
        format!("`env` may not set `{}`", name.value),
        "reserved",
        "remove it: the loader sets it for every local server",
    );
}

pub fn headers(fields: &mut Fields, dialect: Dialect<'_>, node: &Node) -> Pairs {
    if node.is_table() {
        fields.distinct(node.members().iter().map(|(name, _)| name), str::to_ascii_lowercase);
    } else {
        fields.table("headers", node);
    }
    let mut pairs = Pairs::new();
    for (name, value) in node.members() {
        check_header_name(fields, name);
        let Some(value) = template(fields, dialect, "headers", value) else { continue };
        if http::HeaderValue::from_str(&value.value.unmasked()).is_err() {
            fields.refuse(
                &value.span,
                "a header's value holds a line break or a control character",
                "keep it to one line of text",
            );
        }
        pairs.insert(name.value.clone(), value);
    }
    pairs
}

pub fn check_header_name(fields: &mut Fields, name: &Spanned<String>) {
    if http::HeaderName::from_bytes(name.value.as_bytes()).is_err() {
        fields.refuse(
            &name.span,
            "this is not the name of an HTTP header",
            "use letters, digits and `-`, without spaces or a colon",
        );
    }
}

/// Checks as much of a URL as a build can know. The loader checks the rest when it connects.
pub fn check_url(fields: &mut Fields, url: &Spanned<Template>) {
    let mut known = String::new();
    for part in url.value.parts() {
        match part {
            Part::Literal(text) => known.push_str(text),
            Part::Variable { default: Some(default), .. } if !default.is_empty() => known.push_str(default),
            // Once the host is known, the rest cannot change where the request goes.
            Part::Variable { .. }
                if known.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?'])) =>
            {
                known.push('x')
            }
            Part::Variable { .. } => return,
            Part::Anchor(_) => known.push(' '),
        }
    }
    let authority =
        known.split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next()).unwrap_or_default();
    let parsed = Url::parse(&known).ok().filter(|parsed| {
        ["http", "https"].contains(&parsed.scheme())
            && !authority.is_empty()
            && !known.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\')
    });
    let (message, help) = match parsed {
        None if known.is_empty() => (
            "`url` is empty",
            "fill it in, or set `url` under the server's `[servers]` table in agentbake.toml",
        ),
        None if known.contains("${") => (
            "`url` is not a URL: placeholders in it stay literal",
            "set `url` under the server's `[servers]` table in agentbake.toml",
        ),
        None => ("`url` is not an absolute HTTP or HTTPS URL", "write it like `https://example.com/mcp`"),
        Some(_) if authority.contains('@') => {
            ("`url` holds a user name or password", "send credentials in a header, from a variable")
        }
        Some(parsed) if parsed.fragment().is_some() => {
            ("`url` has a fragment", "remove the `#` and what follows it")
        }
        Some(parsed) if parsed.scheme() == "http" && !is_loopback(&parsed) => {
            ("`url` must use HTTPS", "plain HTTP is allowed only for `localhost` and loopback addresses")
        }
        Some(_) => return,
    };
    fields.refuse(&url.span, message, help);
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
