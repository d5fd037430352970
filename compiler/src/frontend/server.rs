//! One server's table, in any dialect, to a connection and a policy.

use agentbake_ir::{Anchor, Code, Connection, Local, Pairs, Part, Remote, Spanned, Template, Transport};

use super::values::{self, Dialect};
use super::{DeclaredServer, codex, policy};
use crate::syntax::{Fields, Node};
use crate::{paths, suggest};

const LOCAL_KEYS: [&str; 4] = ["command", "args", "env", "cwd"];
const REMOTE_KEYS: [&str; 2] = ["url", "headers"];
/// Keys of other clients' files that change nothing about a connection.
const HARMLESS_KEYS: [&str; 7] =
    ["$schema", "description", "title", "note", "autoApprove", "alwaysAllow", "startup_timeout_sec"];

pub fn declare(name: &Spanned<String>, node: &Node, dialect: Dialect<'_>) -> DeclaredServer {
    let (mut server, mut fields) = (DeclaredServer::new(name, Vec::new()), Fields::new(Code::InvalidServer));
    server.connection = lower(&mut server, node, dialect, &mut fields);
    server.approval_message = node.member("approval-message").map(|(key, _)| key.span.clone());
    let disabled = node.get("disabled_tools").filter(|_| matches!(dialect, Dialect::Vendor(_)));
    server.disabled_tools = disabled.filter(|it| !it.one_or_many().is_empty()).map(|it| it.span.clone());
    DeclaredServer { faults: fields.faults, ..server }
}

fn lower(
    server: &mut DeclaredServer,
    node: &Node,
    dialect: Dialect<'_>,
    fields: &mut Fields,
) -> Option<Connection> {
    let members = fields.table(&server.name.value, node);
    let transport = node.is_table().then(|| transport(&server.name, node, dialect, fields))??;
    let is_local = transport == Transport::Stdio;
    let (own_keys, other_keys) =
        if is_local { (&LOCAL_KEYS[..], &REMOTE_KEYS[..]) } else { (&REMOTE_KEYS[..], &LOCAL_KEYS[..]) };
    let (mut target, mut args, mut pairs, mut cwd) = (None, Vec::new(), Pairs::new(), None);
    for member @ (key, value) in members {
        match (key.value.as_str(), dialect) {
            ("type" | "transport", _) => {}
            (other, _) if other_keys.contains(&other) => {
                let message = format!("`{other}` does not go with a `{}` server", transport.name());
                fields.refuse(
                    &key.span,
                    message,
                    "a server has either `command`, `args`, `env` and `cwd`, or `url` and `headers`",
                );
            }
            (name @ ("command" | "url"), _) => target = values::template(fields, dialect, name, value),
            (name @ "args", _) => {
                args = fields
                    .list(name, value)
                    .iter()
                    .filter_map(|arg| values::template(fields, dialect, name, arg))
                    .collect()
            }
            (name @ "cwd", _) => cwd = values::template(fields, dialect, name, value),
            ("env", _) => pairs.extend(values::env(fields, dialect, value)),
            ("headers", _) => pairs.extend(values::headers(fields, dialect, value)),
            (name @ ("disabled" | "enabled"), _) => {
                server.disabled |= fields.flag(name, value) == Some(name == "disabled")
            }
            (name, _) if HARMLESS_KEYS.contains(&name) => {}
            (name, Dialect::Vendor(_)) => {
                if !codex::server_key(node, (name, value), dialect, (&mut pairs, &mut server.policy), fields)
                {
                    server.not_wired.push(name.to_owned());
                }
            }
            _ if policy::set(&mut server.policy, member, fields) => {}
            _ => fields.unknown_key(key, &[&["type"], own_keys, &policy::KEYS].concat()),
        }
    }
    if node.get(own_keys[0]).is_none() {
        let message = format!("a `{}` server needs `{}`", transport.name(), own_keys[0]);
        fields.refuse(&node.span, message, format!("add `{}`", own_keys[0]));
    }
    target.map(|target| match transport {
        Transport::Stdio => {
            let command = command(target, dialect, fields);
            Connection::Stdio(Local {
                command,
                args,
                env: pairs,
                cwd: cwd.map(|cwd| rooted("cwd", cwd, fields)),
            })
        }
        Transport::StreamableHttp => Connection::StreamableHttp(Remote { url: target, headers: pairs }),
        Transport::Sse => Connection::Sse(Remote { url: target, headers: pairs }),
    })
}

fn transport(
    name: &Spanned<String>,
    node: &Node,
    dialect: Dialect<'_>,
    fields: &mut Fields,
) -> Option<Transport> {
    let implied = [("command", Transport::Stdio), ("url", Transport::StreamableHttp)]
        .into_iter()
        .find_map(|(key, transport)| node.get(key).map(|_| transport));
    if let Some(written) = node.get("type").or(node.get("transport")) {
        // The user's own server is read on, so that a wrong `type` hides none of its other faults.
        return named_transport(written, fields).or(implied.filter(|_| matches!(dialect, Dialect::Own)));
    }
    if implied.is_none() {
        lacks_target(name, node, fields);
    }
    implied
}

fn lacks_target(name: &Spanned<String>, node: &Node, fields: &mut Fields) {
    let is_server = |node: &Node| node.get("command").or(node.get("url")).is_some();
    let slip = node.members().iter().find_map(|(key, value)| {
        let help = match suggest::nearest(&key.value, ["command", "url", "mcpServers"]) {
            Some(meant) => format!("did you mean `{meant}`?"),
            // Windsurf's `serverUrl` and Gemini's `httpUrl`.
            None if key.value.ends_with("Url") => "did you mean `url`?".to_owned(),
            None if is_server(value) => "servers that are listed by name go inside `mcpServers`".to_owned(),
            None => return None,
        };
        Some((&key.span, help))
    });
    let (span, help) = slip
        .unwrap_or((&name.span, "add `command` for a local server, or `url` for a remote one".to_owned()));
    fields.refuse(span, format!("`{}` has neither `command` nor `url`", name.value), help);
}

fn named_transport(written: &Node, fields: &mut Fields) -> Option<Transport> {
    match fields.text("type", written)?.value.as_str() {
        "stdio" => Some(Transport::Stdio),
        "streamable-http" | "streamable_http" | "streamableHttp" | "http" => Some(Transport::StreamableHttp),
        "sse" => Some(Transport::Sse),
        other => {
            let help = suggest::help(other, ["stdio", "streamable-http", "sse"]);
            fields.fault(
                &written.span,
                "`type` must be `stdio`, `streamable-http` or `sse`",
                "unknown transport",
                help,
            );
            None
        }
    }
}

fn command(command: Spanned<Template>, dialect: Dialect<'_>, fields: &mut Fields) -> Spanned<Template> {
    let Some(text) = command.value.as_literal() else {
        return rooted("command", command, fields);
    };
    let is_path = |text: &str| text.contains(['/', '\\']);
    let first_word = text.split(char::is_whitespace).next().unwrap_or_default();
    if text.trim().is_empty() {
        fields.refuse(&command.span, "`command` is empty", "name the program to run");
    } else if first_word != text && (!is_path(first_word) || text.contains(" -")) {
        fields.fault(
            &command.span,
            "`command` must be one program, not a command line",
            "no shell splits this",
            "keep the program in `command`, and list the rest in `args`",
        );
    } else if matches!(dialect, Dialect::Portable)
        && (is_path(text) || text.contains("${"))
        && !text.starts_with("./")
    {
        fields.refuse(
            &command.span,
            "`command` must be a bare name, or a path in the plugin that starts with `./`",
            "write `./bin/server` for a program that the plugin ships",
        );
    } else if is_path(text) {
        return rooted("command", command, fields);
    }
    command
}

/// Ties a relative path to the plugin's root, so that it holds wherever the agent is started.
fn rooted(key: &str, path: Spanned<Template>, fields: &mut Fields) -> Spanned<Template> {
    let is_absolute = |text: &str| text.starts_with(['/', '\\']) || text.get(1..2) == Some(":");
    let mut rooted = match path.value.parts().first() {
        Some(Part::Literal(text)) if text.starts_with('~') => {
            fields.refuse(
                &path.span,
                format!("nothing expands the `~` in `{key}`"),
                "write `${HOME}` in its place",
            );
            return path;
        }
        Some(Part::Literal(text)) if !is_absolute(text) && (key == "cwd" || text.contains(['/', '\\'])) => {
            Template::from_iter([Part::Anchor(Anchor::PluginRoot), Part::Literal("/".to_owned())])
        }
        _ => Template::default(),
    };
    rooted.extend(path.value.parts().iter().cloned());
    for anchor in [Anchor::PluginRoot, Anchor::PluginData] {
        if let Some(normal) =
            rooted.as_under(anchor).and_then(|tail| paths::normalize(tail.trim_start_matches('/')))
        {
            rooted = Template::under(anchor, &normal);
        }
    }
    path.span.with(rooted)
}
