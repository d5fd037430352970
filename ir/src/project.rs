use std::collections::BTreeMap;

use derive_where::derive_where;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_variant::to_variant_name;

use crate::{Code, File, PluginName, Server, SkillName, Spanned, variables};

#[derive(Clone, Debug, Default)]
pub struct Project {
    pub name: Option<String>,
    pub backends: Vec<Backend>,
    /// Past this many pinned tools, the model searches for them.
    pub tool_budget: u32,
    /// What `skills/` and `mcp/` hold. Its paths are relative to the project.
    pub own: Contents,
    /// Sorted by name.
    pub plugins: Vec<Plugin>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Adk,
    Langgraph,
}

#[derive(Clone, Debug)]
pub struct Plugin {
    pub name: Spanned<PluginName>,
    pub version: Option<String>,
    pub description: Option<String>,
    pub format: Format,
    /// Its folder, relative to the project.
    pub folder: String,
    /// Covers the whole package, with the files that are not baked.
    pub digest: String,
    /// Its paths are relative to the plugin.
    pub contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    AgentPlugins,
    Folder,
    ClaudeCode,
    Codex,
    Cursor,
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub skills: Vec<Skill>,
    pub servers: Vec<Server>,
    /// The files to bake, sorted by path.
    pub files: Vec<File>,
    /// The files of the package that are not baked: MCP declarations and skipped skills.
    pub withheld: Vec<File>,
}

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: Spanned<SkillName>,
    /// Its name before `rename-skills`, which is how `agentbake.toml` refers to it.
    pub declared_name: SkillName,
    pub description: Spanned<String>,
    /// The folder with its `SKILL.md`; empty if that is the plugin's root.
    pub folder: String,
    /// Kept out of the catalogue and of search.
    pub hidden: bool,
    /// Whether `run_skill_script` is offered for it.
    pub scripts: bool,
}

/// Something declared that the agent will not have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    pub path: String,
    pub code: Code,
    pub reason: String,
}

/// A skill or server, and the plugin that it is from.
#[derive_where(Clone, Copy)]
pub struct WithPlugin<'a, T> {
    pub plugin: Option<&'a Plugin>,
    pub item: &'a T,
}

impl<'a, T> WithPlugin<'a, T> {
    pub fn plugin_name(&self) -> Option<&'a str> {
        self.plugin.map(|plugin| plugin.name.value.as_str())
    }
}

impl WithPlugin<'_, Server> {
    pub fn id(&self) -> String {
        Server::id(self.plugin_name(), &self.item.name.value)
    }
}

impl Server {
    /// `plugin/name`, or `name` for one of the project's own.
    pub fn id(plugin: Option<&str>, name: &str) -> String {
        plugin.map_or_else(|| name.to_owned(), |plugin| format!("{plugin}/{name}"))
    }
}

impl Contents {
    /// How many things it gives the agent.
    pub fn components(&self) -> usize {
        let Self { skills, servers, files: _, withheld: _ } = self;
        skills.len() + servers.len()
    }
}

impl Backend {
    pub const ALL: [Self; 2] = [Self::Adk, Self::Langgraph];

    pub fn name(self) -> &'static str {
        to_variant_name(&self).expect("it is an enum")
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|backend| backend.name() == name)
    }
}

impl Format {
    pub fn title(self) -> &'static str {
        match self {
            Self::AgentPlugins => "Agent Plugins",
            Self::Folder => "folder plugin",
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
        }
    }
}

impl Project {
    /// The project's own contents, then each plugin's.
    pub fn contents(&self) -> impl Iterator<Item = WithPlugin<'_, Contents>> {
        let plugins = self.plugins.iter();
        let plugins = plugins.map(|plugin| WithPlugin { plugin: Some(plugin), item: &plugin.contents });
        std::iter::once(WithPlugin { plugin: None, item: &self.own }).chain(plugins)
    }

    pub fn skills(&self) -> impl Iterator<Item = WithPlugin<'_, Skill>> {
        self.each(|contents| &contents.skills)
    }

    pub fn servers(&self) -> impl Iterator<Item = WithPlugin<'_, Server>> {
        self.each(|contents| &contents.servers)
    }

    pub fn files(&self) -> impl Iterator<Item = WithPlugin<'_, File>> {
        self.each(|contents| &contents.files)
    }

    fn each<'a, T: 'a>(&'a self, items: fn(&Contents) -> &Vec<T>) -> impl Iterator<Item = WithPlugin<'a, T>> {
        self.contents().flat_map(move |WithPlugin { plugin, item }| {
            items(item).iter().map(move |item| WithPlugin { plugin, item })
        })
    }

    /// Each host variable that a server reads, and whether one cannot connect without it.
    pub fn variables(&self) -> BTreeMap<&str, bool> {
        let mut all = BTreeMap::new();
        for WithPlugin { item: server, .. } in self.servers() {
            let values = server.connection.values().map(|value| &value.value);
            for (name, required) in variables::read_by(values, &server.allow_env) {
                *all.entry(name).or_default() |= required;
            }
        }
        all
    }
}
