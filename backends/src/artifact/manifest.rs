//! `manifest.json`: what the agent has.

use std::io;

use agentbake_ir::graph::Graph;
use agentbake_ir::{self as ir, Backend, Format, Mark, Project, Scope, Transport, WithPlugin};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::policy::Policy;
use super::{FORMAT, baked_path};
use crate::GENERATOR;

pub(crate) const PATH: &str = "manifest.json";

/// What an agent has.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    #[serde(flatten)]
    pub header: Header,
    pub plugins: Vec<Plugin>,
    pub skills: Vec<Skill>,
    pub servers: Vec<Server>,
    pub env: Vec<Variable>,
    pub skipped: Vec<Skipped>,
    #[serde(flatten)]
    pub policy: Policy,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Header {
    pub format: u32,
    /// The version of agentbake that wrote it.
    pub generator: String,
    /// BLAKE3 over the artifact's paths and bytes.
    pub digest: String,
    /// Names the installation's data folder.
    pub name: Option<String>,
    pub backends: Vec<Backend>,
    /// The project folder, relative to the artifact.
    pub project: String,
    /// Past this many pinned tools, the model is offered `find_tools` in their place.
    pub tool_budget: u32,
}

/// What a manifest of any version says of the build that wrote it.
#[derive(Deserialize)]
pub struct Builder {
    pub generator: String,
    pub name: Option<String>,
    pub project: String,
}

/// The manifest of an artifact whose files `bytes` gives, as a [`Manifest`] or just its [`Builder`].
pub fn read<T: DeserializeOwned>(bytes: impl FnOnce(&str) -> io::Result<Vec<u8>>) -> io::Result<T> {
    Ok(serde_json::from_slice(&bytes(PATH)?)?)
}

/// Whether writing the file at `path` can change who an artifact says built it.
pub fn names_builder(path: &str) -> bool {
    path == PATH
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plugin {
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    pub format: Format,
    /// BLAKE3 over the package's paths and bytes.
    pub digest: String,
    /// Its folder in the artifact.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub plugin: Option<String>,
    /// The folder in the artifact that holds its `SKILL.md`.
    pub path: String,
    /// It loads by name, but is not in the catalogue or in search.
    pub hidden: bool,
    /// Whether `run_skill_script` may run its scripts.
    pub scripts: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Server {
    /// `plugin/name`, or `name` for one of the project's own.
    pub id: String,
    pub plugin: Option<String>,
    pub transport: Transport,
    /// Tools are named `<prefix>_<tool>`; empty for no prefix.
    pub prefix: String,
    pub connection: Connection,
    /// The tools to expose, by the server's own names; null for all.
    pub tools: Option<Vec<String>>,
    pub approve: Approve,
    /// Tools that their server marks so wait for a person too.
    #[serde(default)]
    pub approve_marked: Option<Mark>,
    pub approval_message: Option<String>,
    #[serde(flatten)]
    pub sharing: Sharing,
    /// In seconds; null for the loader's default.
    pub timeout: Option<f64>,
    /// How long an event stream may stay silent, in seconds.
    pub read_timeout: Option<f64>,
    /// Whether a turn fails while this server is down.
    pub required: bool,
    /// Host variables that a local server receives when they are set.
    pub allow_env: Vec<String>,
    /// Whether `tools.json` holds its tools.
    pub pinned: bool,
}

/// Which tools wait for a person's approval: all, none, or these, by the server's own names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Approve {
    All(bool),
    Tools(Vec<String>),
}

/// Whom one process or session of a server serves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sharing {
    pub scope: Scope,
    pub scope_from: ScopeFrom,
    /// The most processes or sessions in one worker; null for the loader's default.
    pub max_connections: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScopeFrom {
    /// The project chose it.
    Setting,
    /// It holds for a local server only until its data folder has files.
    Default,
    /// The server keeps data, and so runs in one worker only.
    Data,
}

/// A host variable that a server reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variable {
    pub name: String,
    pub required: bool,
}

/// Something declared that the agent does not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// Relative to the project.
    pub path: String,
    pub code: String,
    pub reason: String,
}

impl Manifest {
    /// The digest is left empty: only the whole plan decides it.
    pub fn new(project: &Project, project_path: &str) -> Self {
        let (mut skills, mut servers) = (Vec::new(), Vec::new());
        for WithPlugin { plugin, item } in project.contents() {
            let ir::Contents { skills: its_skills, servers: its_servers, files: _, withheld: _ } = item;
            skills.extend(its_skills.iter().map(|item| Skill::new(WithPlugin { plugin, item })));
            servers.extend(its_servers.iter().map(|item| Server::new(WithPlugin { plugin, item })));
        }
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        servers.sort_by(|a, b| a.id.cmp(&b.id));
        let variable = |(name, required): (&str, bool)| Variable { name: name.to_owned(), required };
        let skipped =
            |ir::Skipped { path, code, reason }| Skipped { path, code: code.name().to_owned(), reason };
        let header = Header {
            format: FORMAT,
            generator: GENERATOR.to_owned(),
            digest: String::new(),
            name: project.name.clone(),
            backends: project.backends.clone(),
            project: project_path.to_owned(),
            tool_budget: project.tool_budget,
        };
        Self {
            header,
            plugins: project.plugins.iter().map(Plugin::new).collect(),
            skills,
            servers,
            env: project.variables().into_iter().map(variable).collect(),
            skipped: project.skipped.iter().cloned().map(skipped).collect(),
            policy: Policy::current(),
        }
    }

    /// Its servers, and what they reach.
    pub fn graph(&self) -> Graph {
        let Self { servers, skills: _, plugins: _, env: _, skipped: _, header: _, policy: _ } = self;
        let mut graph = Graph::rooted("");
        for Server { id, transport, connection, allow_env, .. } in servers {
            let server = graph.add_server(graph.root(), id);
            graph.add_reach(server, *transport, &connection.values(), allow_env);
        }
        graph
    }
}

impl Plugin {
    fn new(plugin: &ir::Plugin) -> Self {
        // They may come from a file that is not baked, and so was not searched for credentials.
        let masked = |text| ir::secret::prose(text).into_owned();
        Self {
            name: plugin.name.value.to_string(),
            version: plugin.version.as_deref().map(masked),
            description: plugin.description.as_deref().map(masked),
            format: plugin.format,
            digest: plugin.digest.clone(),
            path: baked_path(Some(plugin), ""),
        }
    }
}

impl Skill {
    fn new(skill: WithPlugin<'_, ir::Skill>) -> Self {
        Self {
            name: skill.item.name.value.to_string(),
            description: skill.item.description.value.clone(),
            plugin: skill.plugin_name().map(str::to_owned),
            path: baked_path(skill.plugin, &skill.item.folder),
            hidden: skill.item.hidden,
            scripts: skill.item.scripts,
        }
    }
}

/// What an artifact that does not say has.
impl Default for Sharing {
    fn default() -> Self {
        Self { scope: Scope::Shared, scope_from: ScopeFrom::Setting, max_connections: None }
    }
}

impl Sharing {
    pub fn title(&self) -> &'static str {
        match self.scope_from {
            ScopeFrom::Data => "shared, in one worker, as it keeps data",
            ScopeFrom::Setting | ScopeFrom::Default => self.scope.name(),
        }
    }
}

impl Server {
    /// What waits for a person, in words; `None` if nothing does.
    pub fn approval_title(&self) -> Option<String> {
        let named = match &self.approve {
            Approve::All(all) => all.then(|| "all".to_owned()),
            Approve::Tools(tools) => Some(format!("[{}]", tools.join(", "))),
        };
        let parts = Vec::from_iter(named.as_deref().into_iter().chain(self.approve_marked.map(Mark::title)));
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    pub(crate) fn new(server: WithPlugin<'_, ir::Server>) -> Self {
        let policy = &server.item.policy;
        let approval = policy.approval();
        Self {
            id: server.id(),
            plugin: server.plugin_name().map(str::to_owned),
            transport: server.item.connection.transport(),
            prefix: server.item.prefix(),
            connection: Connection::new(server),
            tools: policy.tools.as_deref().map(names),
            approve: match approval.names() {
                [] => Approve::All(matches!(approval, ir::Approval::All)),
                tools => Approve::Tools(names(tools)),
            },
            approve_marked: if let ir::Approval::Marked(mark, _) = approval { Some(*mark) } else { None },
            sharing: Sharing {
                scope: server.item.scope(),
                scope_from: match (policy.scope, server.item.keeps_data) {
                    (Some(_), _) => ScopeFrom::Setting,
                    (None, true) => ScopeFrom::Data,
                    (None, false) => ScopeFrom::Default,
                },
                max_connections: policy.max_connections,
            },
            approval_message: policy.approval_message.clone(),
            timeout: policy.timeout,
            read_timeout: policy.read_timeout,
            required: policy.required.unwrap_or(false),
            allow_env: server.item.allow_env.clone(),
            pinned: server.item.pin.is_some(),
        }
    }

    /// Its filter and its approvals, to be judged by the same rules as a project's.
    pub(crate) fn rules(&self) -> ir::Policy {
        let span = ir::Span::of_path(PATH);
        let spanned = |names: &[String]| Vec::from_iter(names.iter().map(|name| span.with(name.clone())));
        let named = if let Approve::Tools(names) = &self.approve { spanned(names) } else { Vec::new() };
        let approve = match (&self.approve, self.approve_marked) {
            (Approve::All(true), _) => ir::Approval::All,
            (_, Some(mark)) => ir::Approval::Marked(mark, named),
            (_, None) => ir::Approval::Tools(named),
        };
        ir::Policy { tools: self.tools.as_deref().map(spanned), approve: Some(approve), ..Default::default() }
    }
}

fn names(tools: &[ir::Spanned<String>]) -> Vec<String> {
    let mut names: Vec<String> = tools.iter().map(|tool| tool.value.clone()).collect();
    names.sort();
    names.dedup();
    names
}
