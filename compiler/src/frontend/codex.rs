//! What only Codex writes: its own keys of a server, and a skill's `agents/openai.yaml`.

use std::collections::BTreeSet;

use agentbake_ir::{Approval, Diagnostic, Mark, Pairs, Part, Policy, Spanned, Template};

use super::scope::Scope;
use super::values::{self, Dialect};
use crate::syntax::{Fields, Node, placeholder};
use crate::{limits, paths};

/// Reads Codex's `key` of `server`; false if it is none of Codex's.
pub fn server_key(
    server: &Node,
    (key, node): (&str, &Node),
    dialect: Dialect<'_>,
    (pairs, policy): (&mut Pairs, &mut Policy),
    fields: &mut Fields,
) -> bool {
    let mut refer = |fields: &mut Fields, header: Option<&str>, before: &str, variable: &Node| {
        let Some(Spanned { value: name, span }) = fields.text(key, variable) else { return };
        if !placeholder::is_variable_name(&name) {
            let message = format!("`{key}` takes the name of a variable");
            return fields.refuse(&span, message, "write the name alone, like `API_TOKEN`");
        }
        let parts = [Part::Literal(before.to_owned()), Part::Variable { name: name.clone(), default: None }];
        pairs.insert(header.unwrap_or(&name).to_owned(), span.with(Template::from_iter(parts)));
    };
    match (key, server.get("command").is_some()) {
        ("env_vars", true) => {
            for variable in fields.list(key, node) {
                refer(fields, None, "", variable.get("name").unwrap_or(variable));
            }
        }
        ("bearer_token_env_var", false) => refer(fields, Some("Authorization"), "Bearer ", node),
        ("env_http_headers", false) => {
            for (header, variable) in fields.table(key, node) {
                values::check_header_name(fields, header);
                refer(fields, Some(&header.value), "", variable);
            }
        }
        ("http_headers", false) => pairs.extend(values::headers(fields, dialect, node)),
        ("enabled_tools", _) => {
            let disabled = server.get("disabled_tools").map_or(&[][..], Node::one_or_many);
            let disabled: BTreeSet<&str> = disabled.iter().filter_map(Node::as_str).collect();
            let is_enabled = |tool: &Spanned<String>| !disabled.contains(tool.value.as_str());
            policy.tools = Some(fields.texts(key, node).into_iter().filter(is_enabled).collect());
        }
        ("disabled_tools", _) => _ = fields.texts(key, node),
        ("tool_timeout_sec", _) => policy.timeout = fields.seconds(key, node),
        ("default_tools_approval_mode", _) => policy.approve = approval(server),
        ("tools", _) if node.is_table() => policy.approve = approval(server),
        _ => return false,
    }
    true
}

/// Where Codex would ask a person, so do we. A package cannot ask for less than our default.
fn approval(server: &Node) -> Option<Approval> {
    let asks = |mode: Option<&Node>| matches!(mode.and_then(Node::as_str), Some("prompt" | "writes"));
    let mark = match server.get("default_tools_approval_mode").and_then(Node::as_str) {
        Some("prompt") => return Some(Approval::All),
        Some("writes") => Mark::Writes,
        _ => Mark::Destructive,
    };
    let tools = server.get("tools").map_or(&[][..], Node::members);
    let asking = tools.iter().filter(|(_, tool)| asks(tool.get("approval_mode")));
    Some(Approval::Marked(mark, asking.map(|(name, _)| name.clone()).collect()))
}

/// Whether the skill in `folder` is to be used only when it is asked for by name.
pub fn is_explicit_only(scope: &Scope<'_>, folder: &str, advice: &mut Vec<Diagnostic>) -> bool {
    let Some(entry) = scope.tree.get(&paths::join(folder, "agents/openai.yaml")) else { return false };
    let read = |text: &str| {
        advice.extend(scope.owner().text(&entry.path, Some(folder), text));
        let mut lines =
            text.lines().filter_map(|line| line.split('#').next()?.split_once("allow_implicit_invocation:"));
        lines.any(|(_, value)| value.trim_start().to_ascii_lowercase().starts_with("false"))
    };
    scope.tree.with_text(entry, limits::PARSED_BYTES, read).unwrap_or(false)
}
