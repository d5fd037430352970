"""The one toolset that gives an ADK agent the whole artifact."""

from __future__ import annotations

import contextlib
import importlib
from typing import TYPE_CHECKING, Unpack

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_context import ToolContext

from .. import ROOT, Json
from ..artifact.folder import Artifact
from ..model.builds import Builds
from ..model.offer import Tool
from ..servers.declaration import shared_keys
from ..skills.tool import SkillTool
from ..source import Options, Source
from .approval import departed
from .run import caller_of, history_of
from .tools import Failure, OwnTool

if TYPE_CHECKING:
    from google.adk.models.llm_request import LlmRequest
    from google.adk.tools.tool_configs import ToolArgsConfig


class Toolset(BaseToolset):
    """What `toolset` returns, and the name that a YAML agent config gives.

    ADK closes toolsets after single runs, so `close` does nothing: connections end at exit.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        """Takes what `toolset` takes."""
        # `find_tools` changes the tools within one invocation.
        super().__init__(disable_invocation_cache=True)
        self.source: Source[BaseTool] = Source(_BUILDS, self._wrap, options)
        self.source.baked()

    @classmethod
    def from_config(cls, config: ToolArgsConfig, config_abs_path: str) -> Toolset:
        """Takes `credentials`, `user` and `attached` as the dotted names of callables."""
        options = config.model_dump()
        for key in filter(options.get, ("credentials", "user", "attached")):
            from google.adk.agents.config_agent_utils import resolve_fully_qualified_name

            options[key] = resolve_fully_qualified_name(options[key])
        return cls(**options)

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        try:
            source, context = self.source, readonly_context
            capabilities = await (source.aof_run(context) if context else source.abaked())
            offer = await capabilities.offer(await caller_of(context, source))
            if context is None:
                return source.natives(offer, offer.tools(None))
            tools = source.natives(offer, offer.tools(history_of(context)))
            return tools + departed(context, tools, source)
        except Exception as error:
            if readonly_context is None:
                raise
            # ADK would swallow the error here, and let the agent answer with no tools.
            return [Failure(error)]

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        # Added here, the catalogue is not templated as an agent's `instruction` is.
        if prompt := (await self.source.aof_run(tool_context)).skills.prompt:
            llm_request.append_instructions([prompt])

    def _wrap(self, tool: Tool) -> BaseTool:
        if isinstance(tool, SkillTool):
            return OwnTool(tool, self.source)
        from .server_tool import ServerMcpTool

        return ServerMcpTool(tool, self.source)


def _read_servers(artifact: Artifact) -> dict[str, Json]:
    transports = {
        "StdioConnectionParams": "stdio",
        "StreamableHTTPConnectionParams": "streamable-http",
        "SseConnectionParams": "sse",
    }
    return {
        entry["id"]: {
            "transport": transports[entry["connection_params"]["type"]],
            **shared_keys(entry, entry["connection_params"]),
            "tools": entry["tool_filter"],
            "approve": entry["require_confirmation"],
            "approve_marked": entry["confirm_marked"],
            "approval_message": entry["confirmation_hint"],
        }
        for entry in artifact.document("adk.json")["toolsets"]
    }


_BUILDS = Builds(_read_servers)

# ADK's MCP classes take over a second to import. An agent with servers pays for that here rather
# than in its first turn, and one without them never does.
with contextlib.suppress(OSError):
    if b'"connection_params"' in (ROOT / "adk.json").read_bytes():
        importlib.import_module(".server_tool", __package__)
