//! How closely a reviewer should look at a change.

use agentbake_ir::{Part, Template, Tool};
use serde_json::Value;

use super::facts::{EVERY_TOOL, FILE, Key};
use super::{Action, Detail, Kind, Risk};
use crate::artifact::Baked;
use crate::artifact::connection::Connection;
use crate::artifact::manifest::{Approve, Server};

type Verdict = (Risk, Option<&'static str>);

const LOW: Verdict = (Risk::Low, None);
const MEDIUM: Verdict = (Risk::Medium, None);

fn high(reason: &'static str) -> Verdict {
    (Risk::High, Some(reason))
}

/// `None` for a difference in the files that is none for the agent.
pub fn judge(key: &Key, action: Action, details: &[Detail], old: &Baked, new: &Baked) -> Option<Verdict> {
    let has = |field: &str| details.iter().any(|detail| detail.field == field);
    let has_files = details.iter().any(|detail| detail.field.starts_with(FILE));
    let has_marks =
        details.iter().any(|it| it.field.starts_with("annotations") || it.field.starts_with("_meta"));
    let owner = key.server.as_deref().and_then(|id| server(new, id));
    let definition = |baked| tool(baked, key.server.as_deref()?, &key.name);
    let waits =
        |baked| Some(server(baked, key.server.as_deref()?)?.rules().waits(&key.name, definition(baked)));
    Some(match (key.kind, action) {
        (Kind::Approval, Action::Removed) => match owner {
            Some(_) if waits(new)? => return None,
            Some(owner) if may_be_called(new, owner, &key.name) => high("calls no longer wait for a person"),
            _ => LOW,
        },
        // Without a pin the tools are unknown, not gone.
        (Kind::Tool, Action::Removed) if owner.is_some_and(|owner| !owner.pinned) => return None,
        (_, Action::Removed) | (Kind::Approval, _) => LOW,
        (Kind::Host, Action::Added) => high("data can go to a new place"),
        (Kind::Command, Action::Added) => high("a new program runs"),
        (Kind::Variable, Action::Added) => high("a server gets its value"),
        // The change to the server that caused it has the risk.
        (Kind::Host | Kind::Command | Kind::Variable, _) => LOW,
        (Kind::Server, Action::Added) => high("a new server"),
        (Kind::Server, _) => changed_server(server(old, &key.name)?, server(new, &key.name)?),
        (Kind::Tool, _) => {
            let is_destructive = |baked| definition(baked).map(Tool::marks_destructive);
            let is_newly = is_destructive(new)? && (action == Action::Added || !is_destructive(old)?);
            if is_newly && !waits(new)? {
                high("destructive, and needs no approval")
            } else if has_marks && action == Action::Changed && waits(old)? && !waits(new)? {
                high("calls no longer wait for a person")
            } else {
                MEDIUM
            }
        }
        (Kind::Skill, _) => {
            let skill = new.manifest.skills.iter().find(|skill| skill.name == key.name)?;
            let folder = skill.path.splitn(3, '/').nth(2).unwrap_or(&skill.path);
            let has_code =
                details.iter().any(|it| it.field.strip_prefix(FILE).is_some_and(|file| file != "SKILL.md"));
            if skill.scripts && has("runs scripts") {
                high("its scripts can run")
            } else if has_code
                && (skill.scripts
                    || local_servers(new, skill.plugin.as_deref()).any(|words| names(&words, folder)))
            {
                high("it may run other code")
            } else {
                MEDIUM
            }
        }
        (Kind::Plugin, _) if has_files && local_servers(new, Some(&key.name)).next().is_some() => {
            high("its server may run other code")
        }
        (Kind::Project, _) if has("loader") && !has("agentbake") && !has("backends") => {
            high("the loader differs, but not the version of agentbake")
        }
        (Kind::Plugin, Action::Added) | (Kind::Skipped, _) => MEDIUM,
        (Kind::Plugin | Kind::Project, _) if has_files => MEDIUM,
        (Kind::Plugin | Kind::Project, _) => LOW,
    })
}

fn changed_server(old: &Server, new: &Server) -> Verdict {
    let rules = old.rules();
    let is_wider = match &new.tools {
        Some(names) => names.iter().any(|name| !rules.exposes(name)),
        None => old.tools.is_some(),
    };
    if old.connection != new.connection || old.transport != new.transport {
        high("it connects or starts differently")
    } else if new.allow_env.iter().any(|name| !old.allow_env.contains(name)) {
        high("it gets more variables")
    } else if old.pinned && !new.pinned {
        high("it can now change its tools unseen")
    } else if is_wider {
        high("more of its tools are exposed")
    } else if new.approve_marked < old.approve_marked && new.approve != Approve::All(true) {
        high("fewer of its tools wait for a person")
    } else if new.sharing.scope > old.sharing.scope {
        high("more people share its state")
    } else if old.prefix != new.prefix || old.approval_message != new.approval_message {
        MEDIUM
    } else {
        LOW
    }
}

fn server<'a>(baked: &'a Baked, id: &str) -> Option<&'a Server> {
    baked.manifest.servers.iter().find(|server| server.id == id)
}

fn tool<'a>(baked: &'a Baked, server: &str, name: &str) -> Option<&'a Value> {
    baked.tools.servers.get(server)?.iter().find(|tool| tool["name"] == name)
}

fn may_be_called(baked: &Baked, server: &Server, name: &str) -> bool {
    name == EVERY_TOOL
        || (server.rules().exposes(name) && (!server.pinned || tool(baked, &server.id, name).is_some()))
}

/// The command, arguments and folder of each local server of a plugin, or of the project.
fn local_servers<'a>(baked: &'a Baked, plugin: Option<&'a str>) -> impl Iterator<Item = Vec<Template>> {
    let servers = baked.manifest.servers.iter().filter(move |server| server.plugin.as_deref() == plugin);
    servers.filter_map(|server| match &server.connection {
        Connection::Local { command, args, cwd, .. } => {
            Some([command, cwd].into_iter().chain(args).map(Template::from).collect())
        }
        Connection::Remote { .. } => None,
    })
}

fn names(words: &[Template], folder: &str) -> bool {
    words.iter().flat_map(Template::parts).any(|part| {
        matches!(part, Part::Literal(text) | Part::Variable { default: Some(text), .. } if text.contains(folder))
    })
}
