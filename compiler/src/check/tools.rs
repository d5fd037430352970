//! What pins let a build know about tools without starting a server.

use agentbake_backends::artifact::naming::{self, Claim};
use agentbake_ir::text::{counted, listed};
use agentbake_ir::{Code, Diagnostic, Project, Server, Span, Spanned, Tool, WithPlugin};
use itertools::Itertools;
use serde_json::Value;

use crate::syntax::toml::quoted;
use crate::{layout, lint, suggest};

/// The most tools that OpenAI takes in one request.
const PROVIDER_LIMIT: usize = 128;

pub fn check(project: &Project, budget: u32) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for server in project.servers().filter(|server| server.item.pin.is_some()) {
        found.extend(unknown_names(server));
        found.extend(server.item.exposed_tools().filter_map(|tool| hidden_text(server, tool)));
        found.extend(unguarded(server));
    }
    let claims = naming::claims(project);
    found.extend(claims.iter().filter_map(collision));
    found.extend(too_many(project, claims.iter().map(|claim| claim.rivals.len()).sum(), budget));
    found
}

fn table(server: WithPlugin<'_, Server>) -> String {
    format!("`[servers.{}]` in {}", toml_edit::Key::new(server.id()), layout::CONFIG)
}

fn unknown_names(server: WithPlugin<'_, Server>) -> Vec<Diagnostic> {
    let offered: Vec<&str> = server.item.pin.iter().flatten().map(|tool| tool.name.value.as_str()).collect();
    let filter = server.item.policy.tools.iter().flatten().map(|name| ("tools", name));
    let named = filter.chain(server.item.policy.approval().names().iter().map(|name| ("approve", name)));
    let mut budget = suggest::Budget::default();
    let fault = |(key, name): (&str, &Spanned<String>)| {
        let bare = name.value.strip_prefix(&format!("{}_", server.item.prefix()));
        let help = match bare.filter(|bare| offered.contains(bare)) {
            Some(bare) => format!("write `{bare}`: `{key}` takes the server's own names, without the prefix"),
            None => format!(
                "{}\nif the server has gained this tool, run `agentbake pin {}`",
                budget.help(&name.value, offered.iter().copied()),
                server.id()
            ),
        };
        Diagnostic::new(Code::UnknownTool, format!("server `{}` has no tool `{}`", server.id(), name.value))
            .label(&name.span, "not among its pinned tools")
            .help(help)
    };
    named.filter(|(_, name)| !offered.contains(&name.value.as_str())).map(fault).collect()
}

fn hidden_text(server: WithPlugin<'_, Server>, tool: &Tool) -> Option<Diagnostic> {
    let (mut path, hidden) = first_hidden(&tool.definition)?;
    path.reverse();
    let message =
        format!("tool `{}` of `{}` holds text that a reader cannot see", tool.name.value, server.id());
    Some(
        Diagnostic::new(Code::HiddenUnicode, message)
            .label(&tool.name.span, format!("its `{}` has U+{:04X}", path.join("."), u32::from(hidden)))
            .help(format!(
                "the model would read it; leave the tool out with `tools` under {}",
                table(server)
            )),
    )
}

/// The first hidden character in any key or string, and the keys that lead there, innermost first.
fn first_hidden(value: &Value) -> Option<(Vec<&str>, char)> {
    let within = |text: &str| Some((Vec::new(), text[lint::hidden_runs(text).next()?].chars().next()?));
    match value {
        Value::String(text) => within(text),
        Value::Array(items) => items.iter().find_map(first_hidden),
        Value::Object(members) => members.iter().find_map(|(key, value)| {
            let (mut path, hidden) = within(key).or_else(|| first_hidden(value))?;
            path.push(key.as_str());
            Some((path, hidden))
        }),
        _ => None,
    }
}

fn unguarded(server: WithPlugin<'_, Server>) -> Option<Diagnostic> {
    let is_unguarded = |tool: &&Tool| tool.is_destructive() && !server.item.needs_approval(tool);
    let tools: Vec<&Tool> = server.item.exposed_tools().filter(is_unguarded).collect();
    let names = tools.iter().map(|tool| &tool.name);
    let what = match tools[..] {
        [] => return None,
        [tool] => format!("the destructive tool `{}`", tool.name.value),
        _ => counted(tools.len(), "destructive tool"),
    };
    let approved = server.item.policy.approval().names();
    let list = approved.iter().chain(names.clone()).map(|name| quoted(&name.value)).join(", ");
    let help = format!("have a person approve each call, under {}:\n  approve = [{list}]", table(server));
    let fault =
        Diagnostic::new(Code::UnapprovedTool, format!("`{}` offers {what} without approval", server.id()));
    Some(fault.label_each(names.map(|name| (&name.span, "the server marks it as destructive"))).help(help))
}

fn collision(claim: &Claim<'_>) -> Option<Diagnostic> {
    let Claim { name, rivals } = claim;
    let (server, _) = *rivals.last()?;
    let change = |what: &str| format!("set {what} under {}", table(server));
    let make_room = || change("another `prefix`, or leave the tool out with `tools`,");
    let (code, message, help) = if claim.is_reserved() {
        let message = format!("the tool name `{name}` is taken by one of the agent's built-in tools");
        (Code::DuplicateTool, message, make_room())
    } else if claim.is_contested() {
        let ids = listed(rivals.iter().map(|(server, _)| server.id()).dedup(), "and");
        (Code::DuplicateTool, format!("{ids} each have a tool named `{name}`"), make_room())
    } else if claim.is_too_long() {
        let message = format!("the tool name `{name}` is longer than model providers accept");
        (Code::RenamedTool, message, change("a shorter `prefix`"))
    } else if rivals.len() > 1 {
        let message = format!(
            "{} tools of `{}` become `{name}` in the characters that model providers accept",
            rivals.len(),
            server.id()
        );
        (Code::RenamedTool, message, change("`tools` to keep only one of them,"))
    } else {
        return None;
    };
    let places = rivals.iter().map(|(server, tool)| match code {
        Code::RenamedTool => {
            (&tool.name.span, format!("the model will call it `{}`", claim.outcome(*server, tool)))
        }
        _ => (&tool.name.span, format!("from `{}`", server.id())),
    });
    Some(Diagnostic::new(code, message).label_each(places).help(help))
}

/// Past the budget the model searches for pinned tools, and the loader keeps what it finds few.
fn too_many(project: &Project, pinned: usize, budget: u32) -> Option<Diagnostic> {
    if pinned == 0 || pinned > budget as usize {
        return None;
    }
    let has_scripts = project.skills().any(|skill| skill.item.scripts);
    let offered = pinned + project.skills().next().map_or(0, |_| 3 + usize::from(has_scripts));
    (offered > PROVIDER_LIMIT).then(|| {
        let message = format!("each request would carry {offered} tools, and some model providers refuse more than {PROVIDER_LIMIT}");
        Diagnostic::new(Code::TooManyTools, message)
            .label(&Span::of_path(layout::CONFIG), format!("has `tool-budget = {budget}`"))
            .help(format!("set `tool-budget` below {pinned}, so that the model finds tools on demand, or narrow servers with `tools`"))
    })
}
