"""This artifact's skills and servers, for Google ADK: `Agent(..., tools=[toolset()])`."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from ._adk_tool import Options, claim_name, departed, withhold
from ._artifact import Artifact, Json
from ._conversation import UserOf
from ._credentials import Credentials
from ._loop import in_thread
from ._server import connection_of, sharing_of
from ._sessions import Attached, Sessions
from ._skills import Binary, SkillError, SkillTool
from ._tools import FIND_TOOLS, LOAD_SKILL, Found, Loaded, Offer, Tool
from ._turn import ROOT, Loader, Turn, agent_name, narrowed

if TYPE_CHECKING:
    from google.adk.models.llm_request import LlmRequest
    from google.adk.tools.tool_configs import ToolArgsConfig

__all__ = ["Toolset", "toolset"]


def toolset(
    *,
    only: Iterable[str] | None = None,
    credentials: Credentials | None = None,
    user: UserOf | None = None,
    attached: Attached = None,
    allow_networks: Iterable[str] = (),
) -> Toolset:
    """Everything in this artifact, as one toolset.

    Args:
        only: The plugins, skills and servers to keep, for an agent that needs just those.
        credentials: Called with a remote server's id and the run's `ReadonlyContext`. Returns that
            user's headers or `httpx2.Auth`, or `None` for the project's own. May be async.
        user: Called with the run's `ReadonlyContext`. Returns the id of its user, where ADK's
            `user_id` is not that. May be async.
        attached: Called with the run's `ReadonlyContext`. Returns the state that `attach`
            gave for that session, or `None`. May be async.
        allow_networks: Loopback or private networks that attached servers may reach.
    """
    return Toolset(
        only=only,
        credentials=credentials,
        user=user,
        attached=attached,
        allow_networks=allow_networks,
    )


class Toolset(BaseToolset):
    """What `toolset` returns, and the name that a YAML agent config gives.

    ADK closes toolsets after single runs, so `close` does nothing: connections end at exit.
    """

    def __init__(
        self,
        *,
        only: Iterable[str] | None = None,
        credentials: Credentials | None = None,
        user: UserOf | None = None,
        attached: Attached = None,
        allow_networks: Iterable[str] = (),
    ) -> None:
        # `find_tools` changes the tools within one invocation.
        super().__init__(disable_invocation_cache=True)
        self._only = narrowed(only)
        self._options = Options(agent_name(self._only), credentials, user)
        self._sessions = Sessions(attached, allow_networks, self._only)
        self._natives: WeakKeyDictionary[Offer, dict[str, BaseTool]] = WeakKeyDictionary()
        _LOADER.turn(self._only)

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
            turn = await self._turn(readonly_context)
            offer = await turn.offer(await self._options.caller(readonly_context))
            if readonly_context is None:
                return self._natives_of(offer, offer.tools(None))
            tools = self._natives_of(offer, offer.tools(_history(readonly_context)))
            return tools + departed(readonly_context, tools, self._options)
        except Exception as error:
            if readonly_context is None:
                raise
            # ADK would swallow the error here, and let the agent answer with no tools.
            return [_Failure(error)]

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        # Added here, the catalogue is not templated as an agent's `instruction` is.
        if prompt := (await self._turn(tool_context)).skills.prompt:
            llm_request.append_instructions([prompt])

    async def _turn(self, context: ReadonlyContext | None) -> Turn:
        """The one source of a run's skills and servers."""
        shared = await _LOADER.aturn(self._only)
        return await self._sessions.aturn(shared, context) if context else shared

    def _natives_of(self, offer: Offer, tools: list[Tool]) -> list[BaseTool]:
        made = self._natives.setdefault(offer, {})
        return [made.get(it.name) or made.setdefault(it.name, self._native(it)) for it in tools]

    def _native(self, tool: Tool) -> BaseTool:
        if isinstance(tool, SkillTool):
            return _SkillTool(tool, self._options)
        from ._adk_mcp import ServerMcpTool

        return ServerMcpTool(tool, self._options)


class _Failure(BaseTool):
    """Fails the turn before the model is called."""

    def __init__(self, error: Exception) -> None:
        super().__init__(name="_failure", description="")
        self._error = error

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        raise self._error


class _SkillTool(BaseTool):
    def __init__(self, tool: SkillTool, options: Options) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self._options = options
        self._tool = tool

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._tool.schema
        )

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        claim_name(self._tool, tool_context, llm_request)
        await super().process_llm_request(tool_context=tool_context, llm_request=llm_request)

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        if answer := await withhold(self._tool, args, tool_context, self._options):
            return answer
        try:
            result = await in_thread(self._tool.call, args)
        except SkillError as error:
            return {"error": str(error)}
        if isinstance(result, Binary):
            file = types.Part.from_bytes(data=result.data, mime_type=result.mime_type)
            return {"path": result.path, "mime_type": result.mime_type, "file": file}
        return result


def _history(context: ReadonlyContext) -> Iterator[Loaded | Found]:
    for event in reversed(context.session.events):
        for response in event.get_function_responses():
            if response.name == FIND_TOOLS:
                yield Found(response.response)
        for call in event.get_function_calls():
            if call.name == LOAD_SKILL:
                yield Loaded((call.args or {}).get("name"))


def _wire(artifact: Artifact) -> dict[str, Json]:
    transports = {
        "StdioConnectionParams": "stdio",
        "StreamableHTTPConnectionParams": "streamable-http",
        "SseConnectionParams": "sse",
    }
    return {
        entry["id"]: {
            "transport": transports[entry["connection_params"]["type"]],
            "connection": connection_of(entry["connection_params"]),
            "timeout": entry["connection_params"].get("timeout"),
            "read_timeout": entry["connection_params"].get("sse_read_timeout"),
            "prefix": entry["tool_name_prefix"],
            "tools": entry["tool_filter"],
            "approve": entry["require_confirmation"],
            "approve_marked": entry["confirm_marked"],
            "approval_message": entry["confirmation_hint"],
            **sharing_of(entry),
        }
        for entry in artifact.document("adk.json")["toolsets"]
    }


_LOADER = Loader(_wire)

# ADK's MCP classes take over a second to import. An agent with servers pays for that here rather
# than in its first turn, and one without them never does.
with contextlib.suppress(OSError):
    if b'"connection_params"' in (ROOT / "adk.json").read_bytes():
        importlib.import_module("._adk_mcp", __package__)
