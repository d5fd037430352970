//! A server in the terms of an Agent Plugins `mcp.json`, which has no variables and no policy.

use std::collections::BTreeMap;
use std::path::Path;

use agentbake_ir::text::listed;
use agentbake_ir::{Anchor, Approval, Connection, Local, Part, Server, Spanned, Template};
use serde_json::{Value, json};

use crate::frontend::credentials;
use crate::runner;

const OWN_FILES: &str = "uses the project's own files";

/// The server's entry, with a sentence for each part that it lacks; or why it can have none.
/// `project` is given for one of the project's own, whose code stays behind.
pub fn entry(server: &Server, project: Option<&Path>) -> Result<(Value, Vec<String>), String> {
    let mut connection = server.connection.clone();
    let mut notes = Vec::new();
    let mut pairs = BTreeMap::new();
    for (name, value) in std::mem::take(pairs_mut(&mut connection)) {
        let is_secret = value.value.credential(Some(&name)).is_some();
        match text(&value, matches!(connection, Connection::Stdio(_))) {
            Ok(_) if is_secret => notes.push(format!("lacks `{name}`, which holds a credential")),
            Ok(text) if ["", "Bearer"].contains(&text.trim()) && value.value.as_literal().is_none() => {
                notes.push(format!("lacks `{name}`, which is empty without its variable"));
            }
            Ok(text) => _ = pairs.insert(name, text),
            Err(why) => notes.push(format!("lacks `{name}`, which {why}")),
        }
    }
    if !credentials::in_connection(&connection).is_empty() {
        return Err("holds a credential".to_owned());
    }
    let (mut entry, key) = match &connection {
        Connection::Stdio(local) => {
            let entry = local_entry(local, project, &mut notes)?;
            if project.is_some()
                && runner::project_file(&connection).is_some()
                && runner::fetched(&connection).is_none()
            {
                return Err(OWN_FILES.to_owned());
            }
            (entry, "env")
        }
        _ => (json!({"url": text(connection.target(), false)?}), "headers"),
    };
    entry["type"] = connection.transport().name().into();
    if !pairs.is_empty() {
        entry[key] = json!(pairs);
    }

    let policy = &server.policy;
    let approves =
        policy.approve.as_ref().is_some_and(|it| !matches!(it, Approval::Tools(tools) if tools.is_empty()));
    let settings = [
        ("prefix", policy.prefix.is_some()),
        ("tools", policy.tools.is_some()),
        ("approve", approves),
        ("timeout", policy.timeout.or(policy.read_timeout).is_some()),
        ("scope", policy.scope.is_some()),
        ("max-connections", policy.max_connections.is_some()),
        ("required", policy.required == Some(true)),
    ];
    let lost: Vec<&str> = settings.into_iter().filter(|(_, set)| *set).map(|(key, _)| key).collect();
    if !lost.is_empty() {
        notes.push(format!("lacks {}, which a package cannot set", listed(lost, "and")));
    }
    Ok((entry, notes))
}

fn pairs_mut(connection: &mut Connection) -> &mut agentbake_ir::Pairs {
    match connection {
        Connection::Stdio(local) => &mut local.env,
        Connection::StreamableHttp(remote) | Connection::Sse(remote) => &mut remote.headers,
    }
}

fn local_entry(local: &Local, project: Option<&Path>, notes: &mut Vec<String>) -> Result<Value, String> {
    let written = &local.command.value;
    let command = match (written.as_under(Anchor::PluginRoot), written.as_under(Anchor::Python)) {
        (Some(path), _) => format!("./{path}"),
        (_, Some("")) => {
            notes.push("runs `python3` in place of the agent's own Python".to_owned());
            "python3".to_owned()
        }
        _ => Some(text(&local.command, false)?)
            .filter(|command| !command.contains(['/', '\\']))
            .ok_or("runs a program by its path on this machine")?,
    };
    let args = local.args.iter().map(|arg| text(arg, true)).collect::<Result<Vec<_>, _>>()?;
    if let Some(project) = project {
        let names_file = |word: &str| {
            let module = word.split('.').next().unwrap_or_default();
            let paths = [word.to_owned(), module.to_owned(), format!("{module}.py"), format!("{word}.js")];
            paths.iter().any(|path| !path.is_empty() && !word.is_empty() && project.join(path).exists())
        };
        if args.iter().flat_map(|arg| arg.split([' ', '='])).any(names_file) {
            return Err(OWN_FILES.to_owned());
        }
    }
    let mut entry = json!({"command": command});
    if !args.is_empty() {
        entry["args"] = json!(args);
    }
    if let Some(cwd) = &local.cwd {
        let inside = Some(text(cwd, true)?).filter(|cwd| cwd.starts_with("${PLUGIN_"));
        entry["cwd"] = inside.ok_or("runs in a folder of this machine")?.into();
    }
    Ok(entry)
}

/// `value` with each variable's default in its place. The error completes "it …".
fn text(value: &Spanned<Template>, takes_anchors: bool) -> Result<String, String> {
    let part = |part: &Part| match part {
        Part::Literal(text) | Part::Variable { default: Some(text), .. } => Ok(text.clone()),
        Part::Variable { name, .. } => Err(format!("reads `{name}` from the host")),
        Part::Anchor(Anchor::PluginRoot | Anchor::PluginData) if takes_anchors => {
            Ok(Template::from_iter([part.clone()]).unmasked())
        }
        Part::Anchor(Anchor::ProjectRoot) => Err(OWN_FILES.to_owned()),
        Part::Anchor(_) => Err("uses a path that a package cannot name there".to_owned()),
    };
    value.value.parts().iter().map(part).collect()
}
