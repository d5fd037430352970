//! `adk.json`: the wiring in Google ADK's terms.

use agentbake_ir::{Mark, Transport};
use schemars::JsonSchema;
use serde::Serialize;

use crate::FORMAT;
use crate::manifest::{Server, Sharing};
use crate::wiring::{Approve, Connection};

pub const PATH: &str = "adk.json";

/// The MCP toolsets of an ADK agent.
#[derive(Serialize, JsonSchema)]
pub struct Adk<'a> {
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

impl<'a> Adk<'a> {
    pub(crate) fn new(servers: &'a [Server]) -> Self {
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
        Self { format: FORMAT, toolsets: servers.iter().map(toolset).collect() }
    }
}
