//! `langgraph.json`: the wiring in LangGraph's terms.

use std::collections::BTreeMap;

use agentbake_ir::{Mark, Transport};
use schemars::JsonSchema;
use serde::Serialize;

use super::Framework;
use crate::artifact::connection::Connection;
use crate::artifact::manifest::{Approve, Server, Sharing};
use crate::artifact::{FORMAT, json};

pub const FRAMEWORK: Framework = Framework {
    path: "langgraph.json",
    wiring,
    schema: || schemars::schema_for!(LangGraph),
    mcp_package: "fastmcp",
    ignores_by_name: false,
    folder_rule: None,
    starter_agent: include_str!("../../starter/langgraph.py.in"),
    starter_files: &[("langgraph.json", include_str!("../../starter/langgraph.json.in"))],
    starter_requirements: &["langchain-anthropic"],
    starter_command: "ANTHROPIC_API_KEY=… python agent.py",
    usage: ["from baked.langgraph import middleware", "create_agent(…, middleware=[middleware()])"],
};

/// The MCP connections of a LangGraph agent.
#[derive(Serialize, JsonSchema)]
struct LangGraph<'a> {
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

fn wiring<'a>(servers: &'a [Server]) -> Vec<u8> {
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
    json(0, &LangGraph { format: FORMAT, connections })
}
