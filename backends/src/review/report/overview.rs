//! The parts of the page that are about the whole agent.

use std::cmp::Reverse;

use agentbake_ir::graph::Kind;
use agentbake_ir::text::{counted, printable};
use maud::{Markup, html};

use super::{Page, anchor, badge, lines, link};
use crate::review::cost::{self, PromptCost, kilobytes};

/// How many of the costliest plugins get a bar.
const BARS: usize = 6;
const SECTIONS: [(&str, &str); 4] =
    [("#graph", "Graph"), ("#cost", "Prompt cost"), ("#reach", "Reach"), ("#skipped", "Skipped")];

impl Page<'_> {
    pub(super) fn index(&self) -> Markup {
        html! {
            ul { @for (target, title) in SECTIONS { li { a href=(target) { (title) } } } }
            h2 { "Sources" }
            ul {
                @for it in self.sources() {
                    li { (source(it.plugin_name())) span { (it.item.components()) } }
                }
            }
        }
    }

    pub(super) fn figures(&self) -> Markup {
        let project = self.project;
        let servers = || project.servers().map(|server| server.item);
        let guarded =
            servers().flat_map(|it| it.exposed_tools().filter(|tool| it.needs_approval(tool))).count();
        let pinned = servers().filter(|server| server.pin.is_some()).count();
        let scripted = project.skills().filter(|skill| skill.item.scripts).count();
        let required = project.variables().values().filter(|required| **required).count();
        let reached = |kind| self.graph.reached(kind).count();
        let tile = |class: &str, count: usize, noun: &str, note: String| {
            html! { li.(class) { b { (count) } " " (noun) @if count != 1 { "s" } small { (note) } } }
        };
        let commands = counted(reached(Kind::Command), "command");
        let skipped = counted(project.skipped.len(), "item");
        html! {
            (tile("plugin", project.plugins.len(), "plugin", format!("{skipped} skipped")))
            (tile("skill", project.skills().count(), "skill", format!("{scripted} with scripts on")))
            (tile("server", servers().count(), "server", format!("{pinned} pinned")))
            (tile("tool", self.tool_names.len(), "pinned tool", format!("{guarded} behind approval")))
            (tile("host", reached(Kind::Host), "host", format!("and {commands}")))
            (tile("variable", reached(Kind::Variable), "variable", format!("{required} required")))
        }
    }

    pub(super) fn cost(&self) -> Markup {
        let cost = PromptCost::of(self.project);
        let shares = self.project.contents().map(|it| (it.plugin_name(), cost::bytes(it.item)));
        let mut shares = Vec::from_iter(shares.filter(|(_, [skills, tools])| skills + tools > 0));
        shares.sort_by_key(|(_, [skills, tools])| Reverse(skills + tools));
        let widest = shares.first().map_or(1, |(_, [skills, tools])| skills + tools);
        let bar = |(plugin, [skills, tools]): (Option<&str>, [usize; 2])| {
            html! {
                (source(plugin))
                svg viewBox="0 0 1000 10" preserveAspectRatio="none" aria-hidden="true" {
                    rect.skill width=(skills * 1000 / widest) height="10" {}
                    rect.tool x=(skills * 1000 / widest) width=(tools * 1000 / widest) height="10" {}
                }
                span { (kilobytes(skills + tools)) }
            }
        };
        let skills = total("Skill catalogue", cost.catalogue_bytes, cost.catalogue_in_prompt, "list_skills");
        let tools = total("Pinned tools", cost.pinned_tool_bytes, cost.tools_in_prompt, "find_tools");
        html! {
            dl { .skill { (skills) } .tool { (tools) } }
            div {
                ul.bars { @for share in shares.iter().take(BARS) { li { (bar(*share)) } } }
                p.aside {
                    @if shares.len() > BARS { "The " (BARS) " largest of " (shares.len()) ". " }
                    @if cost.unpinned_servers > 0 {
                        "Not counted: the tools of " (counted(cost.unpinned_servers, "unpinned server"))
                        ", which go in every request."
                    }
                }
            }
        }
    }

    pub(super) fn reach(&self) -> Markup {
        let variables = self.project.variables();
        html! {
            @for (node, servers) in self.graph.reach() {
                @let is_required = node.kind == Kind::Variable && variables.get(&*node.name) == Some(&true);
                .item.row id=(anchor(node.kind, &node.name)) {
                    div {
                        code { (printable(&node.name)) }
                        (badge(true, node.kind.name(), node.kind.name())) (badge(is_required, "", "required"))
                    } " "
                    div {
                        @for (at, id) in servers.iter().enumerate() {
                            @if at > 0 { ", " } (link(Kind::Server, id))
                        }
                    }
                }
            }
            @if self.graph.reach().next().is_none() {
                p.aside.row { "The agent has no servers, so it reaches no host and runs no command." }
            }
        }
    }

    pub(super) fn skipped(&self) -> Markup {
        html! {
            @for it in &self.project.skipped {
                @let code = badge(true, if it.code.is_reason() { "" } else { "warning" }, it.code.name());
                .item.row { div { code { (printable(&it.path)) } (code) } " " p { (lines(&it.reason)) } }
            }
            @if self.project.skipped.is_empty() {
                p.aside.row { "Nothing is skipped: the agent has everything that is declared." }
            }
        }
    }
}

fn source(plugin: Option<&str>) -> Markup {
    plugin.map_or_else(|| link(Kind::Project, "This project"), |name| link(Kind::Plugin, name))
}

fn total(what: &str, bytes: usize, is_sent: bool, finder: &str) -> Markup {
    let how = html! {
        @if bytes == 0 { "None" } @else if is_sent { "In every request" }
        @else { "Not sent: the model searches with " code { (finder) } }
    };
    let tokens = bytes.div_ceil(4);
    html! { dt { (what) } dd { b { (kilobytes(bytes)) } " about " (tokens) " tokens" small { (how) } } }
}
