"""All that the loader takes from ADK without a public way to get it."""

import functools
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext

SESSION: ContextVar[object] = ContextVar("session")
"""What `McpTool` is to take for its session during this call. It needs only a `call_tool`."""


def agent_of(context: ReadonlyContext) -> object:
    return context._invocation_context.agent


def read_only(context: ReadonlyContext) -> ReadonlyContext:
    return ReadonlyContext(context._invocation_context)


def with_callers(context: ReadonlyContext | None) -> Iterator[ReadonlyContext]:
    """An `AgentTool` makes a session for each call. Its artifact service leads to its caller."""
    while context:
        yield context
        context = getattr(context._invocation_context.artifact_service, "tool_context", None)


@functools.cache
def session_manager() -> Any:
    """One that opens nothing: ADK's own sessions are tied to one event loop, and end with any run."""
    from google.adk.tools.mcp_tool.mcp_session_manager import (
        MCPSessionManager,
        StdioConnectionParams,
    )
    from mcp import StdioServerParameters

    class StandIn(MCPSessionManager):
        async def create_session(self, *_: Any, **__: Any) -> Any:
            return SESSION.get()

    return StandIn(StdioConnectionParams(server_params=StdioServerParameters(command="")))
