//! All that differs between the frameworks, in one descriptor for each.

mod adk;
mod langgraph;

use agentbake_ir::Backend;

use crate::artifact::manifest::Server;

pub struct Framework {
    /// Its file in the artifact, which follows from the manifest's servers alone.
    pub(crate) path: &'static str,
    pub(crate) wiring: fn(&[Server]) -> Vec<u8>,
    pub(crate) schema: fn() -> schemars::Schema,
    /// The package that the framework's `mcp` extra brings.
    pub mcp_package: &'static str,
    /// Whether its deploy command matches each ignore pattern against single names, at any depth.
    pub ignores_by_name: bool,
    /// What to tell a user whose project folder is not named like a Python module, if it must be.
    pub folder_rule: Option<&'static str>,
    /// The `agent.py` of a new project, the files that go with it, and what its model needs installed.
    pub starter_agent: &'static str,
    pub starter_files: &'static [(&'static str, &'static str)],
    pub starter_requirements: &'static [&'static str],
    /// The command that runs that agent.
    pub starter_command: &'static str,
    /// The lines to add to an agent that exists already.
    pub usage: [&'static str; 2],
}

impl Framework {
    pub fn of(backend: Backend) -> &'static Self {
        match backend {
            Backend::Adk => &adk::FRAMEWORK,
            Backend::Langgraph => &langgraph::FRAMEWORK,
        }
    }
}
