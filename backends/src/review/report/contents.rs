//! The part of the page for one plugin, or for the project's own skills and servers.

use agentbake_ir::graph::Kind;
use agentbake_ir::text::{counted, printable, printable_json};
use agentbake_ir::{Contents, Server, Skill, Tool, WithPlugin};
use maud::{Markup, html};

use super::{Page, anchor, badge, lines};
use crate::artifact::connection::Connection;
use crate::artifact::manifest;
use crate::review::shown;

impl Page<'_> {
    pub(super) fn contents(&self, contents: WithPlugin<'_, Contents>) -> Markup {
        let WithPlugin { plugin, item: Contents { skills, servers, files: _, withheld: _ } } = contents;
        let name = contents.plugin_name().unwrap_or_default();
        let id = anchor(if plugin.is_some() { Kind::Plugin } else { Kind::Project }, name);
        let title = html! {
            @if let Some(plugin) = plugin {
                (printable(name)) " "
                span.version { (printable(plugin.version.as_deref().unwrap_or_default())) }
                (badge(true, "plugin", plugin.format.title()))
            } @else { "This project" }
        };
        let about = plugin.and_then(|plugin| plugin.description.as_deref()).unwrap_or_default();
        html! {
            section.card.group id=(id) data-scope=(printable(name)) {
                header {
                    .item { h3 { (title) } " " p { (lines(about)) } }
                    span.aside { (counted(skills.len(), "skill")) ", " (counted(servers.len(), "server")) }
                }
                @for item in servers { "\n" (self.server(WithPlugin { plugin, item })) }
                @for skill in skills { "\n" (skill_row(skill)) }
            }
        }
    }

    fn server(&self, with_plugin: WithPlugin<'_, Server>) -> Markup {
        let (wired, server) = (manifest::Server::new(with_plugin), with_plugin.item);
        let (verb, word, sign, pairs) = match &wired.connection {
            Connection::Local { env, .. } => ("runs", "env", "=", env),
            Connection::Remote { headers, .. } => ("url", "header", ": ", headers),
        };
        let only =
            server.policy.tools.as_ref().map(|names| Vec::from_iter(names.iter().map(|it| &*it.value)));
        let fact = |term: &str, value: &str| html! { dt { (term) } " " dd { (printable(value)) } " " };
        let facts = html! {
            (fact(verb, &wired.connection.target()))
            @for (name, value) in pairs {
                (fact(word, &format!("{name}{sign}{}", shown::line(Some(name), value))))
            }
            @if let Some(cwd) = server.connection.cwd() { (fact("in", &cwd.value.masked(None).to_string())) }
            @if !wired.allow_env.is_empty() { (fact("allow-env", &wired.allow_env.join(", "))) }
            @if let Some(names) = only { (fact("tools", &format!("only [{}]", names.join(", ")))) }
            (fact("scope", wired.sharing.title()))
            @if let Some(title) = wired.approval_title() { (fact("approve", &title)) }
        };
        let badges = [
            badge(true, "", wired.transport.name()),
            badge(!wired.pinned, "warning", "not pinned"),
            badge(wired.required, "", "required"),
        ];
        html! {
            .group id=(anchor(Kind::Server, &wired.id)) data-scope=(printable(&wired.id)) {
                (row(Kind::Server, &wired.id, &badges, html! { dl { (facts) } }))
                @for tool in server.exposed_tools() { "\n" (self.tool_row(server, tool)) }
            }
        }
    }

    fn tool_row(&self, server: &Server, tool: &Tool) -> Markup {
        let badges = [
            badge(server.needs_approval(tool), "approval", "needs approval"),
            badge(tool.is_destructive(), "danger", "destructive"),
            badge(tool.definition["annotations"]["readOnlyHint"] == true, "", "read-only"),
        ];
        let about = lines(tool.definition["description"].as_str().unwrap_or_default());
        let schema = lines(&printable_json(&tool.definition["inputSchema"]));
        let details = html! { div { p { (about) } " " details { summary {} pre { (schema) } } } };
        row(Kind::Tool, &self.tool_names[&std::ptr::from_ref(tool)], &badges, details)
    }
}

fn skill_row(skill: &Skill) -> Markup {
    let badges = [badge(skill.hidden, "", "by name only"), badge(skill.scripts, "warning", "runs scripts")];
    row(Kind::Skill, skill.name.value.as_str(), &badges, html! { p { (lines(&skill.description.value)) } })
}

fn row(kind: Kind, name: &str, badges: &[Markup], details: Markup) -> Markup {
    html! {
        .item.row.lead[kind == Kind::Server] data-kind=(kind.name()) {
            div { code.name.(kind.name()) { (printable(name)) } @for badge in badges { (badge) } }
            " " (details)
        }
    }
}
