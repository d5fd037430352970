//! One HTML page that shows what an agent has. It loads nothing, and reads without its script,
//! which adds only the search and the graph's highlighting.

mod contents;
mod overview;
mod picture;

use std::collections::HashMap;

use agentbake_ir::graph::{Graph, Kind};
use agentbake_ir::text::printable;
use agentbake_ir::{Project, Tool, secret};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use crate::GENERATOR;
use crate::artifact::naming;

/// More skills or tools than this are one node of the picture.
const MOST_LEAVES: usize = 4;

/// Every string that is not ours enters the page through [`Page::text`] or [`Page::plain`].
struct Page<'a> {
    project: &'a Project,
    graph: Graph,
    /// What the model calls each pinned tool.
    tool_names: HashMap<*const Tool, String>,
}

pub fn html(project: &Project) -> String {
    let mut tool_names = HashMap::new();
    for claim in naming::claims(project) {
        tool_names.extend(
            claim
                .rivals
                .iter()
                .map(|(server, tool)| (std::ptr::from_ref(*tool), claim.outcome(*server, tool))),
        );
    }
    let page = Page { project, graph: Graph::new(project, MOST_LEAVES), tool_names };
    // A checkout may have changed the line ends, and the browser hashes the script without those.
    let [style, script] =
        [include_str!("page.css"), include_str!("page.js")].map(|text| text.replace('\r', ""));
    format!(
        include_str!("page.html"),
        name = page.plain(project.name.as_deref().unwrap_or("Agent")),
        version = GENERATOR,
        style = style,
        script = script,
        script_hash = STANDARD.encode(Sha256::digest(&script)),
        index = page.index(),
        figures = page.figures(),
        picture = page.picture(),
        cost = page.cost(),
        reach = page.reach(),
        contents = String::from_iter(project.contents().map(|contents| page.contents(contents))),
        skipped = page.skipped(),
    )
}

impl Page<'_> {
    /// `text` on one line, for an element or an attribute.
    fn plain(&self, text: &str) -> String {
        escaped(&printable(text))
    }

    /// `text` with its line breaks, and with any character that would not show spelled out.
    fn text(&self, text: &str) -> String {
        let text = secret::prose(text);
        Vec::from_iter(text.trim().lines().map(|line| escaped(&printable(line)))).join("\n")
    }

    fn link(&self, kind: Kind, name: &str) -> String {
        format!(r##"<a href="#{}">{}</a>"##, anchor(kind, name), self.plain(name))
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The id of a part of the page. A hash is safe in markup and in a URL, whatever the name.
fn anchor(kind: Kind, name: &str) -> String {
    match kind {
        Kind::Project => kind.name().to_owned(),
        _ => format!("{}-{}", kind.name(), &format!("{:x}", Sha256::digest(name))[..12]),
    }
}

/// A small label, if `is_set`. Both strings are ours.
fn badge(is_set: bool, class: &str, text: &str) -> String {
    if is_set { format!(r#" <span class="badge {class}">{text}</span>"#) } else { String::new() }
}

fn kilobytes(bytes: usize) -> String {
    format!("{:.1} KB", bytes as f64 / 1000.0)
}
