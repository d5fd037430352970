//! One HTML page that shows what an agent has. It loads nothing, and reads without its script,
//! which adds only the search and the graph's highlighting.

mod contents;
mod overview;
mod picture;

use std::collections::HashMap;

use agentbake_ir::graph::{Graph, Kind};
use agentbake_ir::text::printable;
use agentbake_ir::{Contents, Project, Tool, WithPlugin, secret};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::GENERATOR;
use crate::artifact::naming;

/// More skills or tools than this are one node of the picture.
const MOST_LEAVES: usize = 4;

/// maud escapes every string. One that is not ours also goes through [`printable`] or [`lines`].
struct Page<'a> {
    project: &'a Project,
    graph: Graph,
    /// What the model calls each pinned tool.
    tool_names: HashMap<*const Tool, String>,
}

pub fn html(project: &Project) -> String {
    let claims = naming::claims(project);
    let tool_names = claims.iter().flat_map(|claim| {
        claim.rivals.iter().map(|(server, tool)| (std::ptr::from_ref(*tool), claim.outcome(*server, tool)))
    });
    let page = Page { project, graph: Graph::new(project, MOST_LEAVES), tool_names: tool_names.collect() };
    let name = printable(project.name.as_deref().unwrap_or("Agent"));
    // A checkout may have changed the line ends, and the browser hashes the script without those.
    let [style, script] =
        [include_str!("page.css"), include_str!("page.js")].map(|text| text.replace('\r', ""));
    let hash = STANDARD.encode(Sha256::digest(&script));
    let policy =
        format!("default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{hash}'");
    let document = html! {
        head {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(policy);
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta name="generator" content={ "agentbake " (GENERATOR) };
            link rel="icon" href="data:,";
            title { (name) ": capabilities" }
            style { (PreEscaped(style)) }
        }
        body { (page.body(&name)) script { (PreEscaped(script)) } }
    };
    html! { (PreEscaped("<!doctype html>\n")) html lang="en" { (document) } "\n" }.into_string()
}

impl Page<'_> {
    fn body(&self, name: &str) -> Markup {
        let card = |title: &str, note: &str, content: Markup| {
            html! { h2 { (title) " " span { (note) } } .card { (content) } }
        };
        let graph = card("Graph", "Point at a node to trace it; click it for its details", self.picture());
        let reach =
            card("Reach", "Each host, command and variable, and the servers that use it", self.reach());
        html! {
            header.top {
                h1 { (name) " " span { "capabilities" } }
                search hidden {
                    input type="search" aria-label="Search" autocomplete="off" spellcheck="false"
                        placeholder="Search skills, tools, servers, hosts…";
                    kbd { "/" }
                }
                output {}
            }
            nav { (self.index()) }
            main {
                #overview {
                    ul.figures { (self.figures()) }
                    section #graph { (graph) }
                    section #cost { (card("Prompt cost", "At four bytes a token", self.cost())) }
                }
                section.group #contents {
                    h2 { "Skills, servers and tools" }
                    @for contents in self.sources() { (self.contents(contents)) }
                }
                section.group #reach { (reach) }
                section.group #skipped data-scope="skipped" {
                    (card("Skipped", "Declared, but not given to the agent", self.skipped()))
                }
                p #nothing hidden { "Nothing matches every word." }
                footer { "Written by agentbake " (GENERATOR) }
            }
        }
    }

    /// A plugin is shown even when it gives the agent nothing.
    fn sources(&self) -> impl Iterator<Item = WithPlugin<'_, Contents>> {
        self.project.contents().filter(|contents| contents.plugin.is_some() || contents.item.components() > 0)
    }
}

/// `text` with its line breaks, and with any character that would not show spelled out.
fn lines(text: &str) -> String {
    Vec::from_iter(secret::prose(text).trim().lines().map(printable)).join("\n")
}

fn link(kind: Kind, name: &str) -> Markup {
    html! { a href={ "#" (anchor(kind, name)) } { (printable(name)) } }
}

/// The id of a part of the page. A hash is safe in markup and in a URL, whatever the name.
fn anchor(kind: Kind, name: &str) -> String {
    match kind {
        Kind::Project => kind.name().to_owned(),
        _ => format!("{}-{}", kind.name(), &format!("{:x}", Sha256::digest(name))[..12]),
    }
}

fn badge(is_set: bool, class: &str, text: &str) -> Markup {
    html! { @if is_set { " " span.badge.(class) { (text) } } }
}
