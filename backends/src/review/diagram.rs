//! The capability graph in Mermaid and in DOT. Nodes go by number, so a name is only ever a label.

use agentbake_ir::graph::{Graph, Kind, Node};
use agentbake_ir::text::{printable, shortened};

/// Mermaid refuses more than this by default, as GitHub does.
const MERMAID_EDGES: usize = 500;
const MERMAID_CHARACTERS: usize = 50_000;

struct Style {
    mermaid: (&'static str, &'static str),
    dot: &'static str,
    fill: &'static str,
    line: &'static str,
}

fn style(kind: Kind) -> Style {
    let (mermaid, dot, fill, line) = match kind {
        Kind::Project => (("([", "])"), "oval", "#e4e7ec", "#344054"),
        Kind::Plugin => (("[[", "]]"), "component", "#ece9fe", "#6941c6"),
        Kind::Skill => (("(", ")"), "note", "#dcfae6", "#067647"),
        Kind::Server => (("[", "]"), "box3d", "#d1e9ff", "#175cd3"),
        Kind::Tool => (("(", ")"), "box", "#e0f7fa", "#0e7090"),
        Kind::Host => (("{{", "}}"), "hexagon", "#ffe4e8", "#c01048"),
        Kind::Command => (("[/", "/]"), "parallelogram", "#ffead5", "#b93815"),
        Kind::Variable => ((">", "]"), "cds", "#fef7c3", "#a15c07"),
    };
    Style { mermaid, dot, fill, line }
}

fn label(node: &Node) -> String {
    let note = if node.needs_approval { " (needs approval)" } else { "" };
    format!("{}{note}", printable(&shortened(&node.name, 200)))
}

pub fn mermaid(graph: &Graph) -> String {
    let nodes = graph.nodes().map(|(index, node)| {
        let ((open, close), label) = (style(node.kind).mermaid, mermaid_text(&label(node)));
        format!("  n{}{open}\"{label}\"{close}:::{}\n", index.index(), node.kind.name())
    });
    let edges = graph.edges().map(|(from, to)| {
        let arrow = graph.node(to).kind.verb().map_or("-->".to_owned(), |verb| format!("-.->|{verb}|"));
        format!("  n{} {arrow} n{}\n", from.index(), to.index())
    });
    let classes = Kind::ALL.iter().map(|&kind| {
        let Style { fill, line, .. } = style(kind);
        format!("  classDef {} fill:{fill},stroke:{line},color:#101828\n", kind.name())
    });
    format!("flowchart LR\n{}", String::from_iter(nodes.chain(edges).chain(classes)))
}

pub fn fits_mermaid(graph: &Graph, text: &str) -> bool {
    graph.edges().len() <= MERMAID_EDGES && text.len() <= MERMAID_CHARACTERS
}

/// Mermaid reads HTML, Markdown, icons, formulas and even its keyword `direction` within a quoted
/// label, so all but the plainest characters go by number.
fn mermaid_text(text: &str) -> String {
    let character = |(at, c): (usize, char)| {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let joins = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let is_plain = match c {
            ' ' => at > 0 && !before.ends_with("direction"),
            '(' => true,
            ')' => !after.starts_with(' '),
            '-' | '_' | '.' | '/' => joins && !before.ends_with("www"),
            _ => c.is_alphanumeric(),
        };
        if is_plain { c.to_string() } else { format!("#{};", u32::from(c)) }
    };
    if text.is_empty() { "#32;".to_owned() } else { text.char_indices().map(character).collect() }
}

pub fn dot(graph: &Graph) -> String {
    let nodes = graph.nodes().map(|(index, node)| {
        let Style { dot: shape, fill, line, .. } = style(node.kind);
        // Graphviz expands both backslashes and HTML entities in a label.
        let label = label(node).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
        format!(
            "  n{} [label=\"{label}\", class={}, shape={shape}, fillcolor=\"{fill}\", color=\"{line}\"];\n",
            index.index(),
            node.kind.name()
        )
    });
    let edges = graph.edges().map(|(from, to)| {
        let verb = graph.node(to).kind.verb().map(|verb| format!(" [label={verb}, style=dashed]"));
        format!("  n{} -> n{}{};\n", from.index(), to.index(), verb.unwrap_or_default())
    });
    format!(
        "digraph agent {{\n  rankdir=LR;\n  node [style=filled, fontname=Helvetica];\n  \
         edge [color=\"#667085\", fontname=Helvetica, fontsize=10];\n{}}}\n",
        String::from_iter(nodes.chain(edges))
    )
}
