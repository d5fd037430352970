//! The parts of the page that are about the whole agent.

use std::cmp::Reverse;

use agentbake_ir::graph::Kind;
use agentbake_ir::text::counted;

use super::contents::is_empty;
use super::{Page, anchor, badge, kilobytes};
use crate::review::cost::{self, PromptCost};

/// How many of the costliest plugins get a bar.
const BARS: usize = 6;

impl Page<'_> {
    pub(super) fn index(&self) -> String {
        let links = self.project.contents().filter(|contents| !is_empty(*contents)).map(|contents| {
            let count = contents.item.skills.len() + contents.item.servers.len();
            format!("<li>{}<span>{count}</span></li>", self.source(contents.plugin_name()))
        });
        links.collect()
    }

    fn source(&self, plugin: Option<&str>) -> String {
        plugin.map_or(r##"<a href="#project">This project</a>"##.to_owned(), |name| {
            self.link(Kind::Plugin, name)
        })
    }

    pub(super) fn figures(&self) -> String {
        let project = self.project;
        let servers = || project.servers().map(|server| server.item);
        let guarded =
            servers().flat_map(|server| server.exposed_tools().filter(|tool| server.needs_approval(tool)));
        let shared = |kind| self.graph.shared().filter(|index| self.graph.node(*index).kind == kind).count();
        let figures = [
            (
                "plugin",
                "plugin",
                project.plugins.len(),
                format!("{} skipped", counted(project.skipped.len(), "item")),
            ),
            (
                "skill",
                "skill",
                project.skills().count(),
                format!("{} with scripts on", project.skills().filter(|skill| skill.item.scripts).count()),
            ),
            (
                "server",
                "server",
                servers().count(),
                format!("{} pinned", servers().filter(|server| server.pin.is_some()).count()),
            ),
            ("tool", "pinned tool", self.tool_names.len(), format!("{} behind approval", guarded.count())),
            (
                "host",
                "host",
                shared(Kind::Host),
                format!("and {}", counted(shared(Kind::Command), "command")),
            ),
            (
                "variable",
                "variable",
                shared(Kind::Variable),
                format!("{} required", project.variables().values().filter(|required| **required).count()),
            ),
        ];
        let tile = |(class, noun, count, note): (&str, &str, usize, String)| {
            format!(
                r#"<li class="{class}"><b>{}<small>{note}</small></li>"#,
                counted(count, noun).replacen(' ', "</b> ", 1)
            )
        };
        figures.map(tile).concat()
    }

    pub(super) fn cost(&self) -> String {
        let cost = PromptCost::of(self.project);
        let line = |class: &str, what: &str, bytes: usize, is_sent: bool, finder: &str| {
            let how = match (bytes, is_sent) {
                (0, _) => "None".to_owned(),
                (_, true) => "In every request".to_owned(),
                (_, false) => format!("Not sent: the model searches with <code>{finder}</code>"),
            };
            format!(
                r#"<div class="{class}"><dt>{what}</dt><dd><b>{}</b> about {} tokens<small>{how}</small></dd></div>"#,
                kilobytes(bytes),
                bytes.div_ceil(4)
            )
        };
        let shares = self.project.contents().map(|contents| {
            (contents.plugin_name(), cost::catalogue_bytes(contents.item), cost::tool_bytes(contents.item))
        });
        let mut shares = Vec::from_iter(shares.filter(|(_, skills, tools)| skills + tools > 0));
        shares.sort_by_key(|(_, skills, tools)| Reverse(skills + tools));
        let widest = shares.first().map_or(1, |(_, skills, tools)| skills + tools);
        let bars = shares.iter().take(BARS).map(|(plugin, skills, tools)| {
            let [first, second] = [skills, tools].map(|bytes| bytes * 1000 / widest);
            format!(
                r#"<li>{}<svg viewBox="0 0 1000 10" preserveAspectRatio="none" aria-hidden="true"><rect class="skill" width="{first}" height="10"/><rect class="tool" x="{first}" width="{second}" height="10"/></svg><span>{}</span></li>"#,
                self.source(*plugin),
                kilobytes(skills + tools)
            )
        });
        let notes = [
            (shares.len() > BARS).then(|| format!("The {BARS} largest of {}.", shares.len())),
            (cost.unpinned_servers > 0).then(|| {
                format!(
                    "Not counted: the tools of {}, which go in every request.",
                    counted(cost.unpinned_servers, "unpinned server")
                )
            }),
        ];
        format!(
            r#"<dl>{}{}</dl><div><ul class="bars">{}</ul><p class="aside">{}</p></div>"#,
            line("skill", "Skill catalogue", cost.catalogue_bytes, cost.catalogue_in_prompt, "list_skills"),
            line("tool", "Pinned tools", cost.pinned_tool_bytes, cost.tools_in_prompt, "find_tools"),
            String::from_iter(bars),
            Vec::from_iter(notes.into_iter().flatten()).join(" "),
        )
    }

    pub(super) fn reach(&self) -> String {
        let variables = self.project.variables();
        let rows = self.graph.shared().map(|index| {
            let node = self.graph.node(index);
            let users = self
                .graph
                .parents(index)
                .into_iter()
                .map(|user| self.link(Kind::Server, &self.graph.node(user).name));
            let is_required = node.kind == Kind::Variable && variables.get(node.name.as_str()) == Some(&true);
            format!(
                r#"<div class="item row" id="{}"><div><code>{}</code>{}{}</div> <div>{}</div></div>"#,
                anchor(node.kind, &node.name),
                self.plain(&node.name),
                badge(true, node.kind.name(), node.kind.name()),
                badge(is_required, "", "required"),
                Vec::from_iter(users).join(", ")
            )
        });
        or_else(rows.collect(), "The agent has no servers, so it reaches no host and runs no command.")
    }

    pub(super) fn skipped(&self) -> String {
        let rows = self.project.skipped.iter().map(|skipped| {
            format!(
                r#"<div class="item row"><div><code>{}</code>{}</div> <p>{}</p></div>"#,
                self.plain(&skipped.path),
                badge(true, if skipped.code.is_reason() { "" } else { "warning" }, skipped.code.name()),
                self.text(&skipped.reason)
            )
        });
        or_else(rows.collect(), "Nothing is skipped: the agent has everything that is declared.")
    }
}

fn or_else(rows: String, note: &str) -> String {
    if rows.is_empty() { format!(r#"<p class="aside row">{note}</p>"#) } else { rows }
}
