//! The capability graph as SVG: a tree from left to right, in which a host, command or variable
//! stands beside the first server that uses it.

use agentbake_ir::graph::{Graph, Kind, Node, NodeIndex};
use agentbake_ir::secret;
use agentbake_ir::text::printable;
use maud::{Markup, html};

use super::{Page, anchor};

const ROW: usize = 32;
const HEIGHT: usize = 24;
/// The left edge and the width of each column.
const COLUMNS: [(usize, usize); 4] = [(2, 164), (210, 212), (466, 222), (764, 254)];
const WIDTH: usize = 1020;
/// A parent stays within this many rows of its first child, and so within sight of it.
const MAX_DROP: usize = 7 * ROW;
/// The advance of one character of the labels' monospace font, in tenths of a pixel.
const ADVANCE: usize = 73;

fn column(kind: Kind) -> (usize, usize) {
    COLUMNS[match kind {
        Kind::Project => 0,
        Kind::Plugin => 1,
        Kind::Skill | Kind::Server => 2,
        Kind::Tool | Kind::Host | Kind::Command | Kind::Variable => 3,
    }]
}

impl Page<'_> {
    pub(super) fn picture(&self) -> Markup {
        let graph = &self.graph;
        let mut middles = vec![None; graph.nodes().len()];
        let mut height = 0;
        place(graph, graph.root(), &mut middles, &mut height);
        let middle = |index: NodeIndex| middles[index.index()].unwrap_or_default();

        let edge = |(from, to): (NodeIndex, NodeIndex)| {
            let ((left, width), kind) = (column(graph.node(from).kind), graph.node(to).kind);
            let (start, end) = ((left + width, middle(from)), (column(kind).0, middle(to)));
            let route = route(start, end, graph.parents(to)[0] == from);
            html! { path.(kind.name()) data-from=(from.index()) data-to=(to.index()) d=(route) {} }
        };
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (height) } aria-label="The capability graph" {
                @for ends in graph.edges() { (edge(ends)) }
                @for (index, node) in graph.nodes() { (self.shape(index, node, middle(index) - HEIGHT / 2)) }
            }
        }
    }

    fn shape(&self, index: NodeIndex, node: &Node, top: usize) -> Markup {
        let (left, width) = column(node.kind);
        let note = match node.kind {
            Kind::Tool if node.needs_approval => "approval",
            Kind::Project => "",
            _ if node.is_group => "",
            kind => kind.name(),
        };
        let name = secret::prose(&node.name);
        // A server stands beside its plugin, so its id need not repeat that.
        let label = name.split_once('/').filter(|_| node.kind == Kind::Server).map_or(&*name, |(_, own)| own);
        let room = (width - 22 - note.len() * 6) * 10 / ADVANCE;
        // A skill or a tool is found in its parent's part of the page.
        let is_leaf = matches!(node.kind, Kind::Skill | Kind::Tool);
        let target = if is_leaf { self.graph.node(self.graph.parents(index)[0]) } else { node };
        html! {
            a.(node.kind.name()) href={ "#" (anchor(target.kind, &target.name)) } data-node=(index.index())
                transform={ "translate(" (left) " " (top) ")" } {
                title { (printable(&name)) }
                rect width=(width) height=(HEIGHT) rx="6" {}
                text x="9" y="16" { (printable(&fitted(&printable(label), room))) }
                text.note.(note) x=(width - 8) y="15.5" { (note) }
            }
        }
    }
}

/// A node's own children hang on one trunk. An edge to a node that stands elsewhere is a curve, which
/// cannot be taken for part of a trunk.
fn route((x1, y1): (usize, usize), (x2, y2): (usize, usize), is_own: bool) -> String {
    let trunk = x1 + 20;
    match (is_own, y1.abs_diff(y2).min(8)) {
        (false, _) => format!("M{x1} {y1}C{bend} {y1} {bend} {y2} {x2} {y2}", bend = x2 - 24),
        (true, radius) => {
            let corner = if y2 > y1 { y2 - radius } else { y2 + radius };
            format!("M{x1} {y1}H{trunk}V{corner}Q{trunk} {y2} {} {y2}H{x2}", trunk + radius)
        }
    }
}

/// Gives each leaf a row, and each parent the middle of the children that it was first to reach.
fn place(graph: &Graph, index: NodeIndex, middles: &mut [Option<usize>], height: &mut usize) -> usize {
    let mut children = graph.children(index);
    children.retain(|child| middles[child.index()].is_none());
    let placed: Vec<usize> = children.into_iter().map(|child| place(graph, child, middles, height)).collect();
    let middle = match placed.first().zip(placed.last()) {
        Some((first, last)) => first.midpoint(*last).min(first + MAX_DROP),
        None => std::mem::replace(height, *height + ROW) + ROW / 2,
    };
    *middles[index.index()].insert(middle)
}

/// Cut in the middle, because the end of a host or a path says the most.
fn fitted(text: &str, room: usize) -> String {
    let room = if text.chars().any(|c| c >= '\u{2E80}') { room * 3 / 5 } else { room };
    let characters = Vec::from_iter(text.chars());
    if characters.len() <= room {
        return text.to_owned();
    }
    let (head, tail) = (&characters[..room / 3], &characters[characters.len() - (room - room / 3 - 1)..]);
    format!("{}…{}", String::from_iter(head), String::from_iter(tail))
}
