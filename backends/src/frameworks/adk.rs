//! `adk.json`: the wiring in Google ADK's terms.

use agentbake_ir::{Mark, Transport};
use schemars::JsonSchema;
use serde::Serialize;

use super::Framework;
use crate::artifact::connection::Connection;
use crate::artifact::manifest::{Approve, Server, Sharing};
use crate::artifact::{FORMAT, json};

pub const FRAMEWORK: Framework = Framework {
    path: "adk.json",
    wiring,
    schema: || schemars::schema_for!(Adk),
    mcp_package: "mcp",
    ignores_by_name: true,
    folder_rule: Some("ADK takes only letters, digits and `_` in its name"),
    starter_agent: include_str!("../../starter/adk.py.in"),
    starter_files: &[],
    starter_requirements: &[],
    starter_command: "GOOGLE_API_KEY=… adk run .",
    usage: ["from .baked.adk import toolset", "Agent(…, tools=[toolset()])"],
};

/// The MCP toolsets of an ADK agent.
#[derive(Serialize, JsonSchema)]
struct Adk<'a> {
    format: u32,
    toolsets: Vec<Toolset<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Toolset<'a> {
    id: &'a str,
    connection_params: ConnectionParams<'a>,
    tool_name_prefix: &'a str,
    /// Null exposes every tool, and an empty list none.
    tool_filter: Option<&'a [String]>,
    require_confirmation: &'a Approve,
    /// Tools that their server marks so need confirmation too.
    confirm_marked: Option<Mark>,
    confirmation_hint: Option<&'a str>,
    #[serde(flatten)]
    sharing: Sharing,
}

#[derive(Serialize, JsonSchema)]
struct ConnectionParams<'a> {
    /// The name of ADK's class for this transport.
    #[serde(rename = "type")]
    class: &'static str,
    #[serde(flatten)]
    connection: &'a Connection,
    timeout: Option<f64>,
    sse_read_timeout: Option<f64>,
}

fn wiring<'a>(servers: &'a [Server]) -> Vec<u8> {
    let toolset = |server: &'a Server| Toolset {
        id: &server.id,
        connection_params: ConnectionParams {
            class: match server.transport {
                Transport::Stdio => "StdioConnectionParams",
                Transport::StreamableHttp => "StreamableHTTPConnectionParams",
                Transport::Sse => "SseConnectionParams",
            },
            connection: &server.connection,
            timeout: server.timeout,
            sse_read_timeout: server.read_timeout,
        },
        tool_name_prefix: &server.prefix,
        tool_filter: server.tools.as_deref(),
        require_confirmation: &server.approve,
        confirm_marked: server.approve_marked,
        sharing: server.sharing,
        confirmation_hint: server.approval_message.as_deref(),
    };
    json(0, &Adk { format: FORMAT, toolsets: servers.iter().map(toolset).collect() })
}
