//! `tools.json`: the pinned tools, which the agent offers without connecting.

use std::collections::BTreeMap;

use agentbake_ir::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FORMAT;

pub(crate) const PATH: &str = "tools.json";

/// The tools of each pinned server.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tools {
    pub format: u32,
    /// By server id: every tool as MCP sends it, before any filter or prefix.
    pub servers: BTreeMap<String, Vec<serde_json::Value>>,
}

impl Tools {
    pub fn new(project: &Project) -> Self {
        let servers = project.servers().filter_map(|server| {
            let tools = server.item.pin.as_ref()?;
            Some((server.id(), tools.iter().map(|tool| tool.definition.clone()).collect()))
        });
        Self { format: FORMAT, servers: servers.collect() }
    }
}
