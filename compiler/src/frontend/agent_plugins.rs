//! Agent Plugins 1.0 packages. The JSON Schemas in `compiler/schemas/` decide a file's shape.

use std::collections::BTreeMap;

use agentbake_ir::{Code, Diagnostic, Format, PluginName, Span};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;

use super::plugin::{Manifest, document};
use super::scope::{Layout, Scope};
use super::{DeclaredServer, Dialect, server, skill};
use crate::findings::Findings;
use crate::syntax::json::Grammar;
use crate::syntax::{Fields, Member, Node};
use crate::{paths, suggest};

pub const MANIFEST: &str = "plugin.json";
const SERVERS: &str = "mcp.json";
const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";
const MANIFEST_KEYS: [&str; 10] = [
    "$schema",
    "name",
    "version",
    "description",
    "author",
    "homepage",
    "repository",
    "license",
    "keywords",
    "extensions",
];
const NAME_RULE: &str =
    "use 1 to 64 of `a-z`, `0-9`, `-` and `.`, with a letter or digit at each end and no `--` or `..`";

#[jsonschema::validator(path = "schemas/plugin.schema.json")]
struct ManifestSchema;

#[jsonschema::validator(path = "schemas/mcp.schema.json")]
struct ServersSchema;

pub fn manifest(document: Node, findings: &mut Findings) -> Result<Manifest, Vec<Diagnostic>> {
    check_version(&document, "plugin", Code::InvalidManifest).map_err(|fault| vec![fault])?;
    let mut fields = Fields::new(Code::InvalidManifest);
    let mut ignored = Fields::new(Code::IgnoredKey);
    fields.distinct(document.members().iter().map(|(key, _)| key), str::to_owned);
    for error in ManifestSchema::iter_errors(&document.to_json()) {
        match (error.instance_path().as_str(), error.kind()) {
            ("", Kind::AdditionalProperties { .. }) | ("/extensions", _) => {
                explain(&error, &document, &mut ignored)
            }
            // No namespace is ours, and the specification forbids judging those of others.
            (path, _) if path.starts_with("/extensions/") => {}
            _ => explain(&error, &document, &mut fields),
        }
    }
    let name = document.get("name").and_then(|name| Some(name.span.with(PluginName::new(name.as_str()?)?)));
    let name = fields.finish(name)?;
    let ignored = ignored
        .faults
        .into_iter()
        .map(|fault| Diagnostic { message: format!("{}; it is ignored", fault.message), ..fault });
    findings.diagnostics.extend(ignored);
    Ok(Manifest { name, format: Format::AgentPlugins, documents: vec![(Format::AgentPlugins, document)] })
}

pub fn layout(scope: &Scope<'_>, findings: &mut Findings) -> Layout {
    let mut layout = Layout { skills: skill::search_in(scope, "skills", findings), ..Layout::default() };
    layout.skills.retain(|folder| paths::split(folder).0 == "skills");
    layout.declarations.insert(SERVERS.to_owned());
    match document(scope.tree, SERVERS, Grammar::Strict)
        .map_err(|fault| vec![fault])
        .and_then(|document| document.map(servers).transpose())
    {
        Ok(servers) => layout.servers = servers.unwrap_or_default(),
        Err(faults) => {
            layout.partial = true;
            scope.reject(findings, &scope.tree.shown(SERVERS), "the plugin's servers", faults);
        }
    }
    layout
}

/// A fault inside one entry costs that server, and any other the whole file.
fn servers(document: Node) -> Result<Vec<DeclaredServer>, Vec<Diagnostic>> {
    check_version(&document, "mcp", Code::InvalidMcp).map_err(|fault| vec![fault])?;
    let mut file = Fields::new(Code::InvalidMcp);
    let mut entries: BTreeMap<String, Fields> = BTreeMap::new();
    file.distinct(document.members().iter().map(|(key, _)| key), str::to_owned);
    for error in ServersSchema::iter_errors(&document.to_json()) {
        let fields = match error.instance_path().segments().nth(1) {
            Some(name) => entries.entry(name.to_string()).or_insert_with(|| Fields::new(Code::InvalidServer)),
            None => &mut file,
        };
        explain(&error, &document, fields);
    }
    let declare = |(name, node): &Member| match entries.remove(&name.value) {
        Some(fields) => DeclaredServer::new(name, fields.faults),
        None => server::declare(name, node, Dialect::Portable),
    };
    Ok(file.finish(document.get("mcpServers"))?.members().iter().map(declare).collect())
}

/// `$schema` picks the rules, so nothing else is judged until it is known.
fn check_version(document: &Node, kind: &str, code: Code) -> Result<(), Diagnostic> {
    let wanted = format!("{SCHEMAS}/{kind}.schema.json");
    let path = document.span.path();
    match document.get("$schema") {
        Some(schema) if schema.as_str() == Some(&wanted) => Ok(()),
        Some(schema) => Err(Diagnostic::new(
            Code::UnsupportedSchema,
            format!("`{path}` targets a schema that is not supported"),
        )
        .label(&schema.span, "not Agent Plugins 1.0.0")
        .help(format!("the supported schemas are: {wanted}"))),
        None if document.is_table() => Err(Diagnostic::new(code, format!("`{path}` has no `$schema`"))
            .label(&opening(document), "in this object")
            .help(format!("add `\"$schema\": \"{wanted}\"`"))),
        None => Err(Diagnostic::new(code, format!("`{path}` must hold a JSON object"))
            .label(&opening(document), format!("this is {}", document.kind()))
            .help(format!("start from `{{\"$schema\": \"{wanted}\"}}`"))),
    }
}

fn opening(node: &Node) -> Span {
    node.span.source.span(node.span.range().start..node.span.range().start + 1)
}

/// Words a schema's error for people. The library's own text quotes values, which may be secret.
fn explain(error: &ValidationError<'_>, document: &Node, fields: &mut Fields) {
    let (mut name, mut key, mut node) = (String::new(), opening(document), document);
    for segment in error.instance_path().segments().map(|segment| segment.to_string()) {
        if let Some((found, value)) = node.members().iter().rfind(|(key, _)| key.value == segment) {
            (name, key, node) = (segment, found.span.clone(), value);
        } else if let Some(item) = segment.parse().ok().and_then(|index: usize| node.one_or_many().get(index))
        {
            (name, node) = (format!("{name}[…]"), item);
        }
    }
    let transports = "use `stdio` for a command, or `streamable-http` or `sse` for a URL";
    match error.kind() {
        Kind::Required { property } if property == "type" => {
            let likely = if node.get("url").is_some() { "streamable-http" } else { "stdio" };
            fields.fault(
                &key,
                "`type` is missing",
                "in this server",
                format!("add `\"type\": \"{likely}\"`; {transports}"),
            );
            let is_clear = node.get("url").is_some() != node.get("command").is_some()
                && !node.get("url").and_then(Node::as_str).is_some_and(|url| url.contains("sse"));
            if let Some((first, _)) = node.members().first().filter(|_| is_clear) {
                let (source, at) = (&first.span.source, first.span.range().start);
                let before = &source.text[source.line(at).1.start..at];
                let gap = if before.trim().is_empty() { format!("\n{before}") } else { " ".to_owned() };
                fields.fix(&source.span(at..at), format!("\"type\": \"{likely}\",{gap}"));
            }
        }
        Kind::Required { property } => {
            let property = property.as_str().unwrap_or_default();
            fields.fault(
                &key,
                format!("`{property}` is missing"),
                "in this object",
                format!("add `\"{property}\"`"),
            );
        }
        Kind::AdditionalProperties { unexpected } => {
            let known: &[&str] =
                match (node.get("type").and_then(Node::as_str), error.instance_path().as_str()) {
                    (_, "/author") => &["name", "email", "url"],
                    (_, "") if paths::split(document.span.path()).1 == SERVERS => &["$schema", "mcpServers"],
                    (_, "") => &MANIFEST_KEYS,
                    (Some("stdio"), _) => &["type", "command", "args", "env", "cwd"],
                    _ => &["type", "url", "headers"],
                };
            let unexpected: std::collections::BTreeSet<_> = unexpected.iter().collect();
            node.members()
                .iter()
                .filter(|(key, _)| unexpected.contains(&key.value))
                .for_each(|(key, _)| fields.unknown_key(key, known));
        }
        Kind::Enum { .. } => {
            let given = node.as_str().unwrap_or_default();
            let likely = if given == "http" {
                Some("streamable-http")
            } else {
                suggest::nearest(given, ["stdio", "streamable-http", "sse"])
            };
            let fault =
                Diagnostic::new(Code::InvalidServer, "`type` must be `stdio`, `streamable-http` or `sse`")
                    .label(&node.span, "not a transport of Agent Plugins");
            fields.faults.push(match likely {
                Some(likely) => {
                    fault.help(format!("write `{likely}`")).fix(&node.span, format!("\"{likely}\""))
                }
                None => fault.help(transports),
            });
        }
        Kind::FalseSchema => super::values::reserved_variable(fields, &key.with(name)),
        Kind::Type { .. } => {
            let wanted = match name.as_str() {
                "args" | "keywords" if error.instance_path().segments().count() != 4 => "a list of strings",
                _ if error.to_string().ends_with("\"object\"") => "an object",
                _ => "a string",
            };
            fields.mismatch::<()>(&name, node, wanted);
        }
        Kind::MinLength { .. } => fields.refuse(&node.span, format!("`{name}` is empty"), "fill it in"),
        _ if name == "cwd" => fields.refuse(
            &node.span,
            "`cwd` must lie in the plugin or its data",
            "start it with `./`, `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`",
        ),
        _ => fields.refuse(&node.span, "the plugin's name is not valid", NAME_RULE),
    }
}
