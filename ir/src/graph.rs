//! The capability graph: what an agent has, and what each part of it can reach.

use std::collections::BTreeMap;

use petgraph::Direction;
use petgraph::graph::DiGraph;
pub use petgraph::graph::NodeIndex;
use petgraph::visit::{EdgeRef, NodeIndexable};

use crate::text::counted;
use crate::{Connection, Contents, Part, Project, Server, Template, WithPlugin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Project,
    Plugin,
    Skill,
    Server,
    Tool,
    Host,
    Command,
    Variable,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// A server's id, a tool's own name, or for a folded group "12 skills".
    pub name: String,
    /// It stands for all of its parent's skills or tools.
    pub is_group: bool,
    pub needs_approval: bool,
}

/// The project is the root. Hosts, commands and variables are shared by the servers that use them.
pub struct Graph {
    graph: DiGraph<Node, ()>,
    shared: BTreeMap<(Kind, String), NodeIndex>,
    most: usize,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Project,
        Self::Plugin,
        Self::Skill,
        Self::Server,
        Self::Tool,
        Self::Host,
        Self::Command,
        Self::Variable,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Plugin => "plugin",
            Self::Skill => "skill",
            Self::Server => "server",
            Self::Tool => "tool",
            Self::Host => "host",
            Self::Command => "command",
            Self::Variable => "variable",
        }
    }

    /// What a server does with a node of this kind.
    pub fn verb(self) -> Option<&'static str> {
        match self {
            Self::Host => Some("reaches"),
            Self::Command => Some("runs"),
            Self::Variable => Some("reads"),
            _ => None,
        }
    }
}

impl Node {
    fn new(kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), is_group: false, needs_approval: false }
    }
}

impl Graph {
    /// Where a plugin has more than `most` skills, or a server more than `most` tools, one node
    /// stands for them.
    pub fn new(project: &Project, most: usize) -> Self {
        let mut graph = Self { graph: DiGraph::new(), shared: BTreeMap::new(), most };
        let root =
            graph.graph.add_node(Node::new(Kind::Project, project.name.as_deref().unwrap_or("project")));
        for contents in project.contents() {
            let home =
                contents.plugin_name().map_or(root, |name| graph.add(root, Node::new(Kind::Plugin, name)));
            graph.add_contents(home, contents);
        }
        graph
    }

    fn add_contents(&mut self, home: NodeIndex, WithPlugin { plugin, item }: WithPlugin<'_, Contents>) {
        let skills = item.skills.iter().map(|skill| Node::new(Kind::Skill, skill.name.value.as_str()));
        self.add_leaves(home, skills.collect());
        for server in &item.servers {
            let index = self.add(home, Node::new(Kind::Server, WithPlugin { plugin, item: server }.id()));
            let tools = server.exposed_tools().map(|tool| Node {
                needs_approval: server.needs_approval(tool),
                ..Node::new(Kind::Tool, &tool.name.value)
            });
            self.add_leaves(index, tools.collect());
            for (kind, name) in reach(server) {
                let entry = self.shared.entry((kind, name.clone()));
                let target = *entry.or_insert_with(|| self.graph.add_node(Node::new(kind, name)));
                self.graph.update_edge(index, target, ());
            }
        }
    }

    fn add(&mut self, parent: NodeIndex, node: Node) -> NodeIndex {
        let index = self.graph.add_node(node);
        self.graph.add_edge(parent, index, ());
        index
    }

    fn add_leaves(&mut self, parent: NodeIndex, mut leaves: Vec<Node>) {
        if leaves.len() > self.most {
            let kind = leaves[0].kind;
            leaves = vec![Node { is_group: true, ..Node::new(kind, counted(leaves.len(), kind.name())) }];
        }
        leaves.into_iter().for_each(|leaf| _ = self.add(parent, leaf));
    }

    pub fn root(&self) -> NodeIndex {
        self.graph.from_index(0)
    }

    pub fn node(&self, index: NodeIndex) -> &Node {
        &self.graph[index]
    }

    /// Each node comes after its first parent.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (NodeIndex, &Node)> {
        self.graph.node_indices().map(|index| (index, &self.graph[index]))
    }

    pub fn edges(&self) -> impl ExactSizeIterator<Item = (NodeIndex, NodeIndex)> {
        self.graph.edge_references().map(|edge| (edge.source(), edge.target()))
    }

    pub fn children(&self, index: NodeIndex) -> Vec<NodeIndex> {
        self.neighbours(index, Direction::Outgoing)
    }

    pub fn parents(&self, index: NodeIndex) -> Vec<NodeIndex> {
        self.neighbours(index, Direction::Incoming)
    }

    /// The hosts, then the commands, then the variables, each by name.
    pub fn shared(&self) -> impl Iterator<Item = NodeIndex> {
        self.shared.values().copied()
    }

    fn neighbours(&self, index: NodeIndex, direction: Direction) -> Vec<NodeIndex> {
        let mut neighbours: Vec<_> = self.graph.neighbors_directed(index, direction).collect();
        neighbours.sort();
        neighbours
    }
}

fn reach(server: &Server) -> Vec<(Kind, String)> {
    let target = &server.connection.target().value;
    let mut reach = match server.connection {
        Connection::Stdio(_) => vec![(Kind::Command, target.masked(None).to_string())],
        _ => hosts(target).into_iter().map(|host| (Kind::Host, host)).collect(),
    };
    let referenced =
        server.connection.values().flat_map(|value| value.value.variables()).map(|(name, _)| name);
    let variables = referenced.chain(server.allow_env.iter().map(String::as_str));
    reach.extend(variables.map(|name| (Kind::Variable, name.to_owned())));
    reach
}

/// Where a URL leads, with nothing of its user, path or query. A variable in the host stays in
/// it, and then the host that its default gives is listed too.
pub fn hosts(url: &Template) -> Vec<String> {
    let host = |use_defaults: bool| {
        let part = |part: &Part| match part.clone() {
            Part::Variable { default: Some(default), .. } if use_defaults => Part::Literal(default),
            Part::Variable { name, .. } => Part::Variable { name, default: None },
            other => other,
        };
        let text = url.parts().iter().map(part).collect::<Template>().unmasked();
        let rest = text.split_once("://").map_or(&*text, |(_, rest)| rest);
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        authority.rsplit('@').next().unwrap_or_default().trim().to_owned()
    };
    let fold = |host: String| if host.contains("${") { host } else { host.to_lowercase() };
    let mut hosts = vec![fold(host(false)), fold(host(true))];
    hosts.dedup();
    hosts.retain(|host| !host.is_empty());
    hosts
}
