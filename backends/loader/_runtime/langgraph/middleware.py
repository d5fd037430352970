"""The middleware that gives an agent from `create_agent` the whole artifact."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest

from ..model.approval import Question
from ..model.capabilities import Capabilities
from ..model.offer import FIND_TOOLS, Offer, refuse_clashes
from ..servers.caller import Caller
from .adapter import Adapter
from .approval import refusal
from .run import acaller_of, caller_of, history_of


class Middleware(Adapter, AgentMiddleware[Any, Any]):
    """What `middleware` returns."""

    @property
    def name(self) -> str:
        """An agent refuses two pieces of middleware with one name."""
        return self._source.name

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ModelResponse:
        capabilities = self._source.of_run(request.runtime.context)
        offer = capabilities.offer_blocking(caller_of(self._source))
        return handler(self._equip(request, capabilities, offer))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        capabilities = await self._source.aof_run(request.runtime.context)
        offer = await capabilities.offer(await acaller_of(self._source))
        return await handler(self._equip(request, capabilities, offer))

    wrap_tool_call = Adapter._run_call
    awrap_tool_call = Adapter._arun_call

    def _equip(
        self, request: ModelRequest[Any], capabilities: Capabilities, offer: Offer
    ) -> ModelRequest[Any]:
        # A tool that is still to be found counts too: its call would go to the other one.
        taken = [tool.name for tool in request.tools if isinstance(tool, BaseTool)]
        refuse_clashes(offer.by_name, taken)
        tools = offer.tools(history_of(request.state))
        return request.override(
            tools=[*request.tools, *self._source.natives(offer, tools)],
            system_message=_extended(request.system_message, capabilities.skills.prompt),
        )

    def _route(
        self, request: ToolCallRequest, offer: Offer, caller: Caller, question: Question | None
    ) -> ToolCallRequest | ToolMessage:
        if offer.is_locked(request.tool_call["name"], history_of(request.state)):
            return refusal(request, f"Find this tool with {FIND_TOOLS} before you call it.")
        return super()._route(request, offer, caller, question)


def _extended(message: SystemMessage | None, text: str) -> SystemMessage | None:
    if not text:
        return message
    if message is None:
        return SystemMessage(text)
    if isinstance(message.content, str):
        return message.model_copy(update={"content": f"{message.content}\n\n{text}"})
    block = {"type": "text", "text": f"\n\n{text}"}
    return message.model_copy(update={"content": [*message.content, block]})
