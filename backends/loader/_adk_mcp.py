"""Servers' tools as ADK's own `McpTool`, running on the loader's connections."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.tools.mcp_tool.mcp_session_manager import MCPSessionManager, StdioConnectionParams
from google.adk.tools.mcp_tool.mcp_tool import McpTool
from google.adk.tools.tool_context import ToolContext
from mcp import StdioServerParameters
from mcp.types import SERVER_INFO_META_KEY, CallToolResult, Tool

from ._adk_tool import Options, claim_name, withhold
from ._artifact import Json
from ._caller import Caller
from ._connection import failure
from ._server import ServerError
from ._tools import ServerTool


@dataclass(frozen=True)
class _Session:
    """What `McpTool` takes for a session, during one call."""

    tool: ServerTool
    caller: Caller
    approved: bool

    async def call_tool(self, _name: str, arguments: Json, **options: Any) -> CallToolResult:
        try:
            result = await self.caller.call(
                self.tool, arguments, approved=self.approved, meta=options.get("meta")
            )
        except ServerError as error:
            return failure(str(error))
        # ADK shows `meta` to the model, and newer servers sign every result there.
        meta = {key: it for key, it in (result.meta or {}).items() if key != SERVER_INFO_META_KEY}
        result.meta = meta or None
        return result


_session: ContextVar[_Session] = ContextVar("session")


class _Sessions(MCPSessionManager):
    """Opens nothing itself: ADK's sessions are tied to one event loop and end with any run."""

    async def create_session(self, *_: Any, **__: Any) -> Any:
        return _session.get()


_SESSIONS = _Sessions(StdioConnectionParams(server_params=StdioServerParameters(command="")))


class ServerMcpTool(McpTool):
    def __init__(self, tool: ServerTool, options: Options) -> None:
        declaration = Tool.model_validate(tool.spec | {"name": tool.name})
        super().__init__(mcp_tool=declaration, mcp_session_manager=_SESSIONS)
        self._tool = tool
        self._options = options

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        claim_name(self._tool, tool_context, llm_request)
        await super().process_llm_request(tool_context=tool_context, llm_request=llm_request)

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        if answer := await withhold(self._tool, args, tool_context, self._options):
            return answer
        caller = await self._options.caller(tool_context)
        token = _session.set(_Session(self._tool, caller, bool(tool_context.tool_confirmation)))
        try:
            return await super().run_async(args=args, tool_context=tool_context)
        finally:
            _session.reset(token)
