//! The capability graph: what an agent has, and what each part of it can reach.

use std::collections::BTreeMap;

use petgraph::Direction;
use petgraph::graph::DiGraph;
pub use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use crate::text::counted;
use crate::{Contents, Part, Project, Template, Transport, WithPlugin, variables};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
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
}

impl Kind {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What a server does with a node of this kind.
    pub fn verb(self) -> Option<&'static str> {
        match self {
            Self::Host => Some("reaches"),
            Self::Command => Some("runs"),
            Self::Variable => Some("reads"),
            Self::Project | Self::Plugin | Self::Skill | Self::Server | Self::Tool => None,
        }
    }
}

impl Node {
    fn new(kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), is_group: false, needs_approval: false }
    }
}

impl Graph {
    /// The project alone.
    pub fn rooted(name: &str) -> Self {
        let mut graph = DiGraph::new();
        graph.add_node(Node::new(Kind::Project, name));
        Self { graph, shared: BTreeMap::new() }
    }

    /// Where a plugin has more than `most` skills, or a server more than `most` tools, one node
    /// stands for them.
    pub fn new(project: &Project, most: usize) -> Self {
        let mut graph = Self::rooted(project.name.as_deref().unwrap_or("project"));
        for contents in project.contents() {
            let WithPlugin { plugin, item: Contents { skills, servers, files: _, withheld: _ } } = contents;
            let root = graph.root();
            let home =
                contents.plugin_name().map_or(root, |name| graph.add(root, Node::new(Kind::Plugin, name)));
            let skills = skills.iter().map(|skill| Node::new(Kind::Skill, skill.name.value.as_str()));
            graph.add_leaves(home, skills.collect(), most);
            for server in servers {
                let index = graph.add_server(home, &WithPlugin { plugin, item: server }.id());
                let tools = server.exposed_tools().map(|tool| Node {
                    needs_approval: server.needs_approval(tool),
                    ..Node::new(Kind::Tool, &tool.name.value)
                });
                graph.add_leaves(index, tools.collect(), most);
                let values = Vec::from_iter(server.connection.values().map(|value| value.value.clone()));
                graph.add_reach(index, server.connection.transport(), &values, &server.allow_env);
            }
        }
        graph
    }

    pub fn add_server(&mut self, home: NodeIndex, id: &str) -> NodeIndex {
        self.add(home, Node::new(Kind::Server, id))
    }

    /// `values` are those of the server's connection, with the command or the URL first.
    pub fn add_reach(&mut self, server: NodeIndex, by: Transport, values: &[Template], allow_env: &[String]) {
        let places = match by {
            Transport::Stdio => vec![(Kind::Command, values[0].masked(None).to_string())],
            _ => hosts(&values[0]).into_iter().map(|host| (Kind::Host, host)).collect(),
        };
        let read = variables::read_by(values.iter(), allow_env);
        for (kind, name) in places.into_iter().chain(read.map(|(name, _)| (Kind::Variable, name.to_owned())))
        {
            let entry = self.shared.entry((kind, name.clone()));
            let target = *entry.or_insert_with(|| self.graph.add_node(Node::new(kind, name)));
            self.graph.update_edge(server, target, ());
        }
    }

    fn add(&mut self, parent: NodeIndex, node: Node) -> NodeIndex {
        let index = self.graph.add_node(node);
        self.graph.add_edge(parent, index, ());
        index
    }

    fn add_leaves(&mut self, parent: NodeIndex, mut leaves: Vec<Node>, most: usize) {
        if leaves.len() > most {
            let kind = leaves[0].kind;
            leaves = vec![Node { is_group: true, ..Node::new(kind, counted(leaves.len(), kind.name())) }];
        }
        leaves.into_iter().for_each(|leaf| _ = self.add(parent, leaf));
    }

    pub fn root(&self) -> NodeIndex {
        NodeIndex::new(0)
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

    /// The hosts, then the commands, then the variables, by name, each with the servers that use it.
    pub fn reach(&self) -> impl Iterator<Item = (&Node, Vec<&str>)> {
        let servers =
            |index| self.parents(index).into_iter().map(|server| &*self.graph[server].name).collect();
        self.shared.values().map(move |index| (&self.graph[*index], servers(*index)))
    }

    /// The names of the hosts, the commands or the variables, in order.
    pub fn reached(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.shared.keys().filter(move |(other, _)| *other == kind).map(|(_, name)| name.as_str())
    }

    /// Whether the server `id` reaches a host, runs a command or reads a variable.
    pub fn reaches(&self, id: &str, kind: Kind) -> bool {
        self.reach().any(|(node, servers)| node.kind == kind && servers.contains(&id))
    }

    fn neighbours(&self, index: NodeIndex, direction: Direction) -> Vec<NodeIndex> {
        let mut neighbours: Vec<_> = self.graph.neighbors_directed(index, direction).collect();
        neighbours.sort();
        neighbours
    }
}

/// Where a URL leads, with nothing of its user, path or query. A variable in the host stays in
/// it, and then the host that its default gives is listed too.
fn hosts(url: &Template) -> Vec<String> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(name: &str, default: Option<&str>) -> Template {
        Template::from_iter([Part::Variable { name: name.to_owned(), default: default.map(str::to_owned) }])
    }

    #[test]
    fn a_host_has_nothing_of_the_user_the_path_or_the_query() {
        assert_eq!(hosts(&Template::literal("https://me:pw@Example.com:8443/a@b?c")), ["example.com:8443"]);
        assert_eq!(hosts(&variable("URL", Some("https://example.com/mcp"))), ["${URL}", "example.com"]);
    }

    #[test]
    fn servers_share_what_they_reach() {
        let mut graph = Graph::rooted("agent");
        let [local, remote] = ["local", "remote"].map(|id| graph.add_server(graph.root(), id));
        let key = variable("KEY", None);
        graph.add_reach(
            local,
            Transport::Stdio,
            &[Template::literal("npx"), key.clone()],
            &["KEY".to_owned()],
        );
        graph.add_reach(remote, Transport::Sse, &[Template::literal("https://example.com"), key], &[]);
        let reach = Vec::from_iter(graph.reach().map(|(node, servers)| format!("{} {servers:?}", node.name)));
        assert_eq!(reach, [r#"example.com ["remote"]"#, r#"npx ["local"]"#, r#"KEY ["local", "remote"]"#]);
        assert!(graph.reaches("local", Kind::Command) && !graph.reaches("remote", Kind::Command));
    }
}
