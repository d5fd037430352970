"""This artifact's skills and servers, for LangGraph.

`create_agent(model, middleware=[middleware()])`, or `wiring()` for a hand-built `StateGraph`.
"""

from __future__ import annotations

import asyncio
import functools
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from ._approval import Question
from ._artifact import Artifact, Json
from ._caller import Caller
from ._conversation import UserOf
from ._credentials import Credentials
from ._langgraph_approval import decide, refusal
from ._langgraph_run import Callers, aasked, asked, calling, messages_of
from ._langgraph_tool import BakedTool, isolated
from ._server import connection_of, sharing_of
from ._sessions import Attached, Sessions
from ._tools import FIND_TOOLS, LOAD_SKILL, Found, Loaded, Offer, Tool
from ._turn import Loader, Turn, agent_name, narrowed, refuse_clashes

__all__ = ["Middleware", "Wiring", "middleware", "wiring"]

_Outcome = ToolMessage | Command[Any]


def middleware(
    *,
    only: Iterable[str] | None = None,
    credentials: Credentials | None = None,
    user: UserOf | None = None,
    attached: Attached = None,
    allow_networks: Iterable[str] = (),
) -> Middleware:
    """Everything in this artifact, as middleware for `create_agent`.

    Args:
        only: The plugins, skills and servers to keep, for an agent that needs just those.
        credentials: Called with a remote server's id and the run's `runtime.context`. Returns that
            user's headers or `httpx2.Auth`, or `None` for the project's own. May be async.
        user: Called with the run's `runtime.context`. Returns the id of its user, or `None`. May
            be async. Without it, the user is the one that the LangGraph server authenticated.
        attached: Called with the run's `runtime.context`. Returns the state that `attach`
            gave for that session, or `None`. May be async.
        allow_networks: Loopback or private networks that attached servers may reach.
    """
    return Middleware(
        only=only,
        credentials=credentials,
        user=user,
        attached=attached,
        allow_networks=allow_networks,
    )


def wiring(
    *,
    only: Iterable[str] | None = None,
    credentials: Credentials | None = None,
    user: UserOf | None = None,
) -> Wiring:
    """The prompt, tools and tool node of a hand-built graph. It attaches no plugins."""
    return Wiring(only=only, credentials=credentials, user=user)


class _Source:
    """What the middleware and a hand-built graph have in common."""

    def __init__(
        self,
        *,
        only: Iterable[str] | None = None,
        credentials: Credentials | None = None,
        user: UserOf | None = None,
    ) -> None:
        self._only = narrowed(only)
        self._callers = Callers(credentials, user)
        self._natives: WeakKeyDictionary[Offer, dict[str, BakedTool]] = WeakKeyDictionary()
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            # Faults show now, except in a graph factory, where reading files is forbidden.
            _LOADER.turn(self._only)

    def _turn(self, context: Any) -> Turn:
        """With `_aturn`, the one source of a run's skills and servers."""
        return _LOADER.turn(self._only)

    async def _aturn(self, context: Any) -> Turn:
        return await _LOADER.aturn(self._only)

    def _native(self, offer: Offer, tool: Tool) -> BakedTool:
        made = self._natives.setdefault(offer, {})
        if tool.name not in made:
            made[tool.name] = BakedTool.of(tool, self._callers)
        return made[tool.name]

    def _run_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]
    ) -> _Outcome:
        caller = self._callers.current()
        with calling(request, caller):
            if request.tool is not None:
                return handler(request)
            offer = self._turn(caller.context).offer_blocking(caller, enforce=False)
            routed = self._route(request, offer, caller, asked(request))
            return routed if isinstance(routed, ToolMessage) else _amended(handler(routed), routed)

    async def _arun_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        caller = await self._callers.acurrent()
        with calling(request, caller):
            if request.tool is not None:
                return await handler(request)
            offer = await (await self._aturn(caller.context)).offer(caller, enforce=False)
            routed = self._route(request, offer, caller, await aasked(request))
            if isinstance(routed, ToolMessage):
                return routed
            return _amended(await handler(routed), routed)

    def _route(
        self, request: ToolCallRequest, offer: Offer, caller: Caller, question: Question | None
    ) -> ToolCallRequest | ToolMessage:
        tool = offer.by_name.get(request.tool_call["name"])
        if tool is None:
            return request
        yes = decide(tool, request, caller.conversation, question)
        if isinstance(yes, ToolMessage):
            return yes
        native = BakedTool.of(tool, self._callers, yes) if yes else self._native(offer, tool)
        return request.override(tool=native)


class Middleware(_Source, AgentMiddleware[Any, Any]):
    """What `middleware` returns."""

    def __init__(
        self,
        *,
        only: Iterable[str] | None = None,
        credentials: Credentials | None = None,
        user: UserOf | None = None,
        attached: Attached = None,
        allow_networks: Iterable[str] = (),
    ) -> None:
        super().__init__(only=only, credentials=credentials, user=user)
        self._sessions = Sessions(attached, allow_networks, self._only)

    def _turn(self, context: Any) -> Turn:
        return self._sessions.turn(super()._turn(context), context)

    async def _aturn(self, context: Any) -> Turn:
        return await self._sessions.aturn(await super()._aturn(context), context)

    @functools.cached_property
    def name(self) -> str:
        """An agent refuses two pieces of middleware with one name."""
        return agent_name(self._only)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ModelResponse:
        turn = self._turn(request.runtime.context)
        offer = turn.offer_blocking(self._callers.current())
        return handler(self._equip(request, turn, offer))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        turn = await self._aturn(request.runtime.context)
        offer = await turn.offer(await self._callers.acurrent())
        return await handler(self._equip(request, turn, offer))

    wrap_tool_call = _Source._run_call
    awrap_tool_call = _Source._arun_call

    def _equip(self, request: ModelRequest[Any], turn: Turn, offer: Offer) -> ModelRequest[Any]:
        # A tool that is still to be found counts too: its call would go to the other one.
        taken = [tool.name for tool in request.tools if isinstance(tool, BaseTool)]
        refuse_clashes(offer.by_name.values(), taken)
        tools = offer.tools(_history(request.state))
        return request.override(
            tools=[*request.tools, *(self._native(offer, tool) for tool in tools)],
            system_message=_extended(request.system_message, turn.skills.prompt),
        )

    def _route(
        self, request: ToolCallRequest, offer: Offer, caller: Caller, question: Question | None
    ) -> ToolCallRequest | ToolMessage:
        if offer.is_locked(request.tool_call["name"], _history(request.state)):
            return refusal(request, f"Find this tool with {FIND_TOOLS} before you call it.")
        return super()._route(request, offer, caller, question)


class Wiring(_Source):
    """What `wiring` returns. Ask it for the prompt and tools inside the model's node."""

    _own_tools: Iterable[str] = ()

    def prompt(self) -> str:
        """The skill catalogue, for the system message. Never use it as a template."""
        return self._turn(None).skills.prompt

    async def aprompt(self) -> str:
        """`prompt`, for an async node."""
        return (await self._aturn(None)).skills.prompt

    def tools(self, state: Any = None) -> list[BaseTool]:
        """The tools to bind. Given the graph's state, tools past the budget come on demand."""
        caller = self._callers.current()
        return self._bound(self._turn(caller.context).offer_blocking(caller), state)

    async def atools(self, state: Any = None) -> list[BaseTool]:
        """`tools`, for an async node."""
        caller = await self._callers.acurrent()
        return self._bound(await (await self._aturn(caller.context)).offer(caller), state)

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]] = ()) -> Runnable[Any, Any]:
        """The node that runs the model's calls, to this artifact's tools and to your `tools`."""
        node = ToolNode(tools, wrap_tool_call=self._run_call, awrap_tool_call=self._arun_call)
        self._own_tools = node.tools_by_name
        return isolated(node)

    def _bound(self, offer: Offer, state: Any) -> list[BaseTool]:
        refuse_clashes(offer.by_name.values(), self._own_tools)
        tools = offer.tools(None if state is None else _history(state))
        return [self._native(offer, tool) for tool in tools]


def _amended(outcome: _Outcome, request: ToolCallRequest) -> _Outcome:
    """`ToolNode` answers an unknown name with a list of tools that lacks all of ours."""
    unknown = f"Error: {request.tool_call['name']} is not a valid tool"
    if request.tool is None and isinstance(outcome, ToolMessage) and unknown in outcome.text:
        return refusal(request, f"{unknown}. Call one of the tools that you were offered.")
    return outcome


def _extended(message: SystemMessage | None, text: str) -> SystemMessage | None:
    if not text:
        return message
    if message is None:
        return SystemMessage(text)
    if isinstance(message.content, str):
        return message.model_copy(update={"content": f"{message.content}\n\n{text}"})
    block = {"type": "text", "text": f"\n\n{text}"}
    return message.model_copy(update={"content": [*message.content, block]})


def _history(state: Any) -> Iterator[Loaded | Found]:
    messages: list[AnyMessage] = messages_of(state)
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            calls = message.tool_calls
            yield from (Loaded(it["args"].get("name")) for it in calls if it["name"] == LOAD_SKILL)
        elif isinstance(message, ToolMessage) and message.name == FIND_TOOLS:
            try:
                yield Found(json.loads(message.text))
            except ValueError:
                continue  # An error, or a result that other middleware has cleared.


def _wire(artifact: Artifact) -> dict[str, Json]:
    return {
        id: {
            "transport": entry["transport"].replace("_", "-"),
            "connection": connection_of(entry),
            "timeout": entry.get("timeout"),
            "read_timeout": entry.get("sse_read_timeout"),
            "prefix": entry["tool_name_prefix"],
            "tools": entry["tools"],
            "approve": entry["interrupt_on"],
            "approve_marked": entry["interrupt_on_marked"],
            "approval_message": entry["interrupt_description"],
            **sharing_of(entry),
        }
        for id, entry in artifact.document("langgraph.json")["connections"].items()
    }


_LOADER = Loader(_wire)
