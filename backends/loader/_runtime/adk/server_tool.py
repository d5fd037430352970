"""Servers' tools as ADK's own `McpTool`, running on the loader's connections."""

from dataclasses import dataclass
from typing import Any

from google.adk.tools.mcp_tool.mcp_tool import McpTool
from google.adk.tools.tool_context import ToolContext
from mcp.types import SERVER_INFO_META_KEY, CallToolResult, Tool

from .. import Json
from ..servers.caller import Send
from ..servers.connection import failure
from ..servers.declaration import ServerError
from ..servers.tool import ServerTool
from ..source import Source
from .approval import withhold
from .internals import SESSION, session_manager
from .run import caller_of
from .tools import UniquelyNamed


@dataclass(frozen=True)
class _Session:
    """What `McpTool` takes for a session, during one call."""

    send: Send

    async def call_tool(self, _name: str, arguments: Json, **options: Any) -> CallToolResult:
        try:
            result = await self.send(arguments, options.get("meta"))
        except ServerError as error:
            return failure(str(error))
        # ADK shows `meta` to the model, and newer servers sign every result there.
        meta = {key: it for key, it in (result.meta or {}).items() if key != SERVER_INFO_META_KEY}
        result.meta = meta or None
        return result


class ServerMcpTool(UniquelyNamed, McpTool):
    def __init__(self, tool: ServerTool, source: Source[Any]) -> None:
        declaration = Tool.model_validate(tool.spec | {"name": tool.name})
        super().__init__(mcp_tool=declaration, mcp_session_manager=session_manager())
        self._tool = tool
        self.source = source

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        if answer := await withhold(self._tool, args, tool_context, self.source):
            return answer
        caller = await caller_of(tool_context, self.source)
        send = caller.sender(self._tool, approved=bool(tool_context.tool_confirmation))
        token = SESSION.set(_Session(send))
        try:
            return await super().run_async(args=args, tool_context=tool_context)
        finally:
            SESSION.reset(token)
