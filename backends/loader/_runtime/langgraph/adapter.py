"""What the middleware and a hand-built graph have in common: routing a call to its tool."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Unpack

from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from .. import Json
from ..artifact.folder import Artifact
from ..model.approval import Question
from ..model.builds import Builds
from ..model.offer import Offer, Tool
from ..servers.caller import Caller
from ..servers.declaration import shared_keys
from ..source import Options, Source
from .approval import aasked, asked, decide, refusal
from .run import acaller_of, caller_of, calling
from .tool import BakedTool

Outcome = ToolMessage | Command[Any]


class Adapter:
    def __init__(self, **options: Unpack[Options]) -> None:
        """Takes what `middleware` takes."""
        self._source: Source[BakedTool] = Source(_BUILDS, self._wrap, options)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            # Faults show now, except in a graph factory, where reading files is forbidden.
            self._source.baked()

    def _wrap(self, tool: Tool, yes: Question | None = None) -> BakedTool:
        return BakedTool.of(tool, self._source, yes)

    def _run_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]
    ) -> Outcome:
        caller = caller_of(self._source)
        with calling(request, caller):
            if request.tool is not None:
                return handler(request)
            offer = self._source.of_run(caller.context).offer_blocking(caller, enforce=False)
            routed = self._route(request, offer, caller, asked(request))
            return routed if isinstance(routed, ToolMessage) else _amended(handler(routed), routed)

    async def _arun_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        caller = await acaller_of(self._source)
        with calling(request, caller):
            if request.tool is not None:
                return await handler(request)
            offer = await (await self._source.aof_run(caller.context)).offer(caller, enforce=False)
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
        native = self._wrap(tool, yes) if yes else self._source.natives(offer, [tool])[0]
        return request.override(tool=native)


def _amended(outcome: Outcome, request: ToolCallRequest) -> Outcome:
    """`ToolNode` answers an unknown name with a list of tools that lacks all of ours."""
    unknown = f"Error: {request.tool_call['name']} is not a valid tool"
    if request.tool is None and isinstance(outcome, ToolMessage) and unknown in outcome.text:
        return refusal(request, f"{unknown}. Call one of the tools that you were offered.")
    return outcome


def _read_servers(artifact: Artifact) -> dict[str, Json]:
    return {
        id: {
            "transport": entry["transport"].replace("_", "-"),
            **shared_keys(entry, entry),
            "tools": entry["tools"],
            "approve": entry["interrupt_on"],
            "approve_marked": entry["interrupt_on_marked"],
            "approval_message": entry["interrupt_description"],
        }
        for id, entry in artifact.document("langgraph.json")["connections"].items()
    }


_BUILDS = Builds(_read_servers)
