//! `tools.lock`, read and written.

use std::collections::BTreeMap;
use std::sync::Arc;

use agentbake_ir::text::printable_json;
use agentbake_ir::{Code, Diagnostic, Source, Span, Spanned, Tool};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::FILE;
use crate::limits;
use crate::source::Folder;
use crate::syntax::json::{self, Grammar};
use crate::syntax::{Fields, Member, Node, Value};

const FORMAT: u32 = 1;
const REPAIR: &str = "restore it from version control, or delete it and run `agentbake pin`";

/// The pins, by server id.
#[derive(Clone, Default)]
pub struct Lock(pub BTreeMap<String, Pin>);

#[derive(Clone)]
pub struct Pin {
    /// The server's id in the file.
    pub key: Span,
    /// The fingerprint of the connection that the tools came over.
    pub connection: Spanned<String>,
    /// Sorted by name.
    pub tools: Vec<Tool>,
}

impl Lock {
    /// A project without the file has no pins.
    pub fn read(project: &Folder<'_>) -> Result<Self, Vec<Diagnostic>> {
        let source = project.text(FILE, limits::LOCK_BYTES);
        let source = source.map_err(|fault| vec![fault.help(REPAIR)])?;
        source.map_or_else(|| Ok(Self::default()), |source| Self::parse(&source))
    }

    fn parse(source: &Arc<Source>) -> Result<Self, Vec<Diagnostic>> {
        let document = json::parse(source, Grammar::Strict).map_err(|fault| vec![fault.help(REPAIR)])?;
        let mut fields = Fields::new(Code::InvalidPins);
        match required(&document, "format", &mut fields).map(|node| (node, &node.value)) {
            Some((_, Value::Number(format))) if *format == f64::from(FORMAT) => {}
            Some((node, Value::Number(format))) if *format > f64::from(FORMAT) => {
                let message =
                    format!("`{FILE}` has format {format}, and this agentbake reads up to {FORMAT}");
                fields.fault(&node.span, message, "a newer release wrote it", "upgrade agentbake");
                return Err(fields.faults);
            }
            Some((node, _)) => _ = fields.mismatch::<()>("format", node, "a format's number"),
            None => {}
        }
        let servers = required(&document, "servers", &mut fields).map(|node| fields.table("servers", node));
        let pins = servers.unwrap_or_default().iter().filter_map(|member| pin(member, &mut fields)).collect();
        let repair = |faults: Vec<Diagnostic>| faults.into_iter().map(|fault| fault.help(REPAIR)).collect();
        fields.finish(Some(Self(pins))).map_err(repair)
    }

    pub fn text(&self) -> String {
        render(self.0.iter().map(|(id, pin)| {
            let tools = pin.tools.iter().map(|tool| Written::new(tool.definition.clone()));
            (id.as_str(), Entry { connection: &pin.connection.value, tools: tools.collect() })
        }))
    }
}

impl Pin {
    /// It goes through the file's own form, so that nothing is written that a build would refuse.
    pub fn new(connection: &str, tools: Vec<Json>) -> Result<Self, String> {
        let entry = Entry { connection, tools: tools.into_iter().map(Written::new).collect() };
        match Lock::parse(&Source::new(FILE, render([("", entry)].into_iter()))) {
            Ok(lock) => Ok(lock.0.into_values().next().expect("one pin was written")),
            Err(faults) => Err(format!("its tools cannot be pinned: {}", faults[0].message)),
        }
    }
}

fn required<'a>(node: &'a Node, key: &str, fields: &mut Fields) -> Option<&'a Node> {
    let found = node.get(key);
    if found.is_none() {
        fields.refuse(&node.span, format!("an entry of `{FILE}` lacks `{key}`"), REPAIR);
    }
    found
}

fn pin((id, node): &Member, fields: &mut Fields) -> Option<(String, Pin)> {
    let connection = required(node, "connection", fields).and_then(|node| fields.text("connection", node));
    let listed = required(node, "tools", fields)?;
    let Value::List(items) = &listed.value else {
        return fields.mismatch("tools", listed, "a list of tools");
    };
    let mut tools: Vec<Tool> = items.iter().filter_map(|item| tool(item, fields)).collect();
    fields.distinct(tools.iter().map(|tool| &tool.name), str::to_owned);
    tools.sort_by(|a, b| a.name.value.cmp(&b.name.value));
    Some((id.value.clone(), Pin { key: id.span.clone(), connection: connection?, tools }))
}

fn tool(node: &Node, fields: &mut Fields) -> Option<Tool> {
    let name = required(node, "name", fields).and_then(|name| fields.text("name", name))?;
    let schema = required(node, "inputSchema", fields)?;
    fields.table("inputSchema", schema);
    let mut definition = node.to_json();
    if let Some(description) = node.get("description") {
        let lines = description.one_or_many().iter().filter_map(|line| fields.text("description", line));
        definition["description"] = Vec::from_iter(lines.map(|line| line.value)).join("\n").into();
    }
    Some(Tool { name, definition })
}

#[derive(Serialize)]
struct Entry<'a> {
    connection: &'a str,
    tools: Vec<Written>,
}

/// A tool laid out for a reviewer: its name first, and each line of its description on its own.
#[derive(Serialize)]
struct Written {
    name: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Json>,
    #[serde(flatten)]
    rest: Map<String, Json>,
}

impl Written {
    fn new(mut definition: Json) -> Self {
        definition.sort_all_objects();
        let mut rest = if let Json::Object(members) = definition { members } else { Map::new() };
        let description = rest.remove("description").map(|description| match description {
            Json::String(text) if text.contains('\n') => text.split('\n').collect(),
            other => other,
        });
        Self { name: rest.remove("name").unwrap_or_default(), description, rest }
    }
}

fn render<'a>(servers: impl Iterator<Item = (&'a str, Entry<'a>)>) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        format: u32,
        servers: BTreeMap<&'a str, Entry<'a>>,
    }
    printable_json(&Document { format: FORMAT, servers: servers.collect() })
}
