//! The keys that say how an agent uses a server, in `[servers]` and in the project's `mcp/` files.

use agentbake_ir::{Approval, Mark, Policy, Scope, Spanned};

use crate::suggest;
use crate::syntax::{Fields, Member, Node, Value};

pub const KEYS: [&str; 9] = [
    "prefix",
    "tools",
    "approve",
    "approval-message",
    "timeout",
    "read-timeout",
    "required",
    "scope",
    "max-connections",
];

/// Reads `member` into `policy`; false if its key is not one of [`KEYS`].
pub(crate) fn set(policy: &mut Policy, (key, node): &Member, fields: &mut Fields) -> bool {
    match key.value.as_str() {
        name @ "prefix" => policy.prefix = fields.text(name, node),
        name @ "tools" => policy.tools = Some(tool_names(name, node, fields)),
        name @ "approve" => {
            policy.approve = match node.value {
                Value::Bool(true) => Some(Approval::All),
                Value::Bool(false) => Some(Approval::Tools(Vec::new())),
                Value::List(_) => Some(Approval::Tools(tool_names(name, node, fields))),
                _ if node.as_str() == Some("writes") => Some(Approval::Marked(Mark::Writes, Vec::new())),
                _ => fields.mismatch(name, node, "true, false, \"writes\" or a list of tools"),
            }
        }
        name @ "approval-message" => policy.approval_message = fields.text(name, node).map(|text| text.value),
        name @ "timeout" => policy.timeout = fields.seconds(name, node),
        name @ "read-timeout" => policy.read_timeout = fields.seconds(name, node),
        name @ "required" => policy.required = fields.flag(name, node),
        "scope" => policy.scope = scope(node, fields),
        name @ "max-connections" => policy.max_connections = fields.count(name, node, 1),
        _ => return false,
    }
    true
}

fn scope(node: &Node, fields: &mut Fields) -> Option<Scope> {
    let word = fields.text("scope", node)?.value;
    let scope = Scope::ALL.into_iter().find(|scope| scope.name() == word);
    if scope.is_none() {
        let message = "`scope` must be `conversation`, `user` or `shared`";
        fields.fault(&node.span, message, "unknown scope", suggest::help(&word, Scope::ALL.map(Scope::name)));
    }
    scope
}

fn tool_names(key: &str, node: &Node, fields: &mut Fields) -> Vec<Spanned<String>> {
    let names = fields.texts(key, node);
    let all = if key == "approve" { "write `approve = true`" } else { "leave `tools` out" };
    for pattern in names.iter().filter(|name| name.value.starts_with('*') || name.value.ends_with('*')) {
        let help = format!("list each tool, or {all} for all of them");
        fields.fault(&pattern.span, format!("`{key}` takes no patterns"), "this would match no tool", help);
    }
    names
}
