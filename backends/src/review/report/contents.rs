//! The part of the page for one plugin, or for the project's own skills and servers.

use agentbake_ir::graph::Kind;
use agentbake_ir::text::{counted, printable_json};
use agentbake_ir::{Contents, Server, Skill, Spanned, Tool, WithPlugin};

use super::{Page, anchor, badge};
use crate::artifact::connection::Connection;
use crate::artifact::manifest;
use crate::review::shown;

/// A plugin is shown even when it gives the agent nothing.
pub fn is_empty(contents: WithPlugin<'_, Contents>) -> bool {
    contents.plugin.is_none() && contents.item.skills.is_empty() && contents.item.servers.is_empty()
}

impl Page<'_> {
    pub(super) fn contents(&self, contents: WithPlugin<'_, Contents>) -> String {
        let WithPlugin { plugin, item } = contents;
        if is_empty(contents) {
            return String::new();
        }
        let (id, title, about) = match plugin {
            None => (anchor(Kind::Project, ""), "This project".to_owned(), String::new()),
            Some(plugin) => (
                anchor(Kind::Plugin, plugin.name.value.as_str()),
                format!(
                    r#"{} <span class="version">{}</span>{}"#,
                    self.plain(plugin.name.value.as_str()),
                    self.plain(plugin.version.as_deref().unwrap_or_default()),
                    badge(true, "plugin", plugin.format.title())
                ),
                self.text(plugin.description.as_deref().unwrap_or_default()),
            ),
        };
        format!(
            "<section class=\"card group\" id=\"{id}\" data-scope=\"{}\"><header><div class=\"item\"><h3>{title}</h3> <p>{about}</p></div><span class=\"aside\">{}, {}</span></header>\n{}{}</section>\n",
            self.plain(contents.plugin_name().unwrap_or_default()),
            counted(item.skills.len(), "skill"),
            counted(item.servers.len(), "server"),
            String::from_iter(item.servers.iter().map(|item| self.server(WithPlugin { plugin, item }))),
            String::from_iter(item.skills.iter().map(|skill| self.skill(skill))),
        )
    }

    fn skill(&self, skill: &Skill) -> String {
        format!(
            "<div class=\"item row\" data-kind=\"skill\"><div><code class=\"name skill\">{}</code>{}{}</div> <p>{}</p></div>\n",
            self.plain(skill.name.value.as_str()),
            badge(skill.hidden, "", "by name only"),
            badge(skill.scripts, "warning", "runs scripts"),
            self.text(&skill.description.value)
        )
    }

    fn server(&self, owned: WithPlugin<'_, Server>) -> String {
        let (id, server) = (owned.id(), owned.item);
        let wired = manifest::Server::new(owned);
        let (verb, word, pairs) = match &wired.connection {
            Connection::Local { env, .. } => ("runs", "env", env),
            Connection::Remote { headers, .. } => ("url", "header", headers),
        };
        let target = (verb, wired.connection.target().to_string());
        let sign = if word == "env" { "=" } else { ": " };
        let pairs =
            pairs.iter().map(|(name, value)| (word, format!("{name}{sign}{}", shown::pair(name, value))));
        let list = |names: &[Spanned<String>]| {
            Vec::from_iter(names.iter().map(|name| name.value.as_str())).join(", ")
        };
        let settings = [
            ("in", server.connection.cwd().map(|cwd| cwd.value.masked(None).to_string())),
            ("allow-env", (!server.allow_env.is_empty()).then(|| server.allow_env.join(", "))),
            ("tools", server.policy.tools.as_deref().map(|names| format!("only [{}]", list(names)))),
            ("scope", Some(wired.sharing.title().to_owned())),
            ("approve", wired.approval_title()),
        ];
        let settings = settings.into_iter().filter_map(|(term, value)| Some((term, value?)));
        let facts = std::iter::once(target).chain(pairs).chain(settings);
        format!(
            "<div class=\"group\" id=\"{}\" data-scope=\"{name}\"><div class=\"item row lead\" data-kind=\"server\"><div><code class=\"name server\">{name}</code>{}{}{}</div> <dl>{}</dl></div>\n{}</div>",
            anchor(Kind::Server, &id),
            badge(true, "", server.connection.transport().name()),
            badge(server.pin.is_none(), "warning", "not pinned"),
            badge(server.policy.required == Some(true), "", "required"),
            String::from_iter(
                facts.map(|(term, value)| format!("<dt>{term}</dt> <dd>{}</dd> ", self.plain(&value)))
            ),
            String::from_iter(server.exposed_tools().map(|tool| self.tool(server, tool))),
            name = self.plain(&id),
        )
    }

    fn tool(&self, server: &Server, tool: &Tool) -> String {
        let definition = &tool.definition;
        format!(
            "<div class=\"item row\" data-kind=\"tool\"><div><code class=\"name tool\">{}</code>{}{}{}</div> <div><p>{}</p> <details><summary></summary><pre>{}</pre></details></div></div>\n",
            self.plain(&self.tool_names[&std::ptr::from_ref(tool)]),
            badge(server.needs_approval(tool), "approval", "needs approval"),
            badge(tool.is_destructive(), "danger", "destructive"),
            badge(definition["annotations"]["readOnlyHint"] == true, "", "read-only"),
            self.text(definition["description"].as_str().unwrap_or_default()),
            self.text(&printable_json(&definition["inputSchema"])),
        )
    }
}
