//! `langgraph.json`: the wiring in LangGraph's terms.

use std::collections::BTreeMap;

use agentbake_ir::{Mark, Transport};
use schemars::JsonSchema;
use serde::Serialize;

use crate::FORMAT;
use crate::manifest::{Server, Sharing};
use crate::wiring::{Approve, Connection};

pub const PATH: &str = "langgraph.json";

/// The MCP connections of a LangGraph agent.
#[derive(Serialize, JsonSchema)]
pub struct LangGraph<'a> {
    format: u32,
    /// By server id.
    connections: BTreeMap<&'a str, Client<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Client<'a> {
    transport: &'static str,
    #[serde(flatten)]
    connection: &'a Connection,
    timeout: Option<f64>,
    sse_read_timeout: Option<f64>,
    tool_name_prefix: &'a str,
    /// Null exposes every tool, and an empty list none.
    tools: Option<&'a [String]>,
    interrupt_on: &'a Approve,
    /// Tools that their server marks so interrupt too.
    interrupt_on_marked: Option<Mark>,
    interrupt_description: Option<&'a str>,
    #[serde(flatten)]
    sharing: Sharing,
}

impl<'a> LangGraph<'a> {
    pub(crate) fn new(servers: &'a [Server]) -> Self {
        let client = |server: &'a Server| Client {
            transport: match server.transport {
                Transport::StreamableHttp => "streamable_http",
                other => other.name(),
            },
            connection: &server.connection,
            timeout: server.timeout,
            sse_read_timeout: server.read_timeout,
            tool_name_prefix: &server.prefix,
            tools: server.tools.as_deref(),
            interrupt_on: &server.approve,
            interrupt_on_marked: server.approve_marked,
            sharing: server.sharing,
            interrupt_description: server.approval_message.as_deref(),
        };
        let connections = servers.iter().map(|server| (server.id.as_str(), client(server))).collect();
        Self { format: FORMAT, connections }
    }
}
