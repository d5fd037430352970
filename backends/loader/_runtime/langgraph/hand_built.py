"""The prompt, the tools and the tool node of a graph that is built by hand."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.func import task
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from .. import Json
from ..model.offer import Offer, refuse_clashes
from .adapter import Adapter
from .internals import single_call
from .run import acaller_of, caller_of, history_of, messages_of


class Wiring(Adapter):
    """What `wiring` returns. Ask it for the prompt and tools inside the model's node."""

    _own_tools: Iterable[str] = ()

    def __init__(self, **options: Any) -> None:
        if options.keys() & {"attached", "allow_networks"}:
            raise TypeError("wiring() attaches no plugins; use middleware()")
        super().__init__(**options)

    def prompt(self) -> str:
        """The skill catalogue, for the system message. Never use it as a template."""
        return self._source.baked().skills.prompt

    async def aprompt(self) -> str:
        """`prompt`, for an async node."""
        return (await self._source.abaked()).skills.prompt

    def tools(self, state: Any = None) -> list[BaseTool]:
        """The tools to bind. Given the graph's state, tools past the budget come on demand."""
        caller = caller_of(self._source)
        return self._bound(self._source.of_run(caller.context).offer_blocking(caller), state)

    async def atools(self, state: Any = None) -> list[BaseTool]:
        """`tools`, for an async node."""
        caller = await acaller_of(self._source)
        return self._bound(await (await self._source.aof_run(caller.context)).offer(caller), state)

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]] = ()) -> Runnable[Any, Any]:
        """The node that runs the model's calls, to this artifact's tools and to your `tools`."""
        node = ToolNode(tools, wrap_tool_call=self._run_call, awrap_tool_call=self._arun_call)
        self._own_tools = node.tools_by_name
        return _isolated(node)

    def _bound(self, offer: Offer, state: Any) -> list[BaseTool]:
        refuse_clashes(offer.by_name, self._own_tools)
        tools = offer.tools(None if state is None else history_of(state))
        return [*self._source.natives(offer, tools)]


def _isolated(node: ToolNode) -> Runnable[Any, Any]:
    """Run each call of the last message as its own task.

    In one task, resuming a call would repeat its siblings, and could hand them its answer.
    """

    def inputs(state: Any) -> list[Json]:
        calls: list[ToolCall] = next(
            it.tool_calls for it in reversed(messages_of(state)) if isinstance(it, AIMessage)
        )
        return [single_call(it, state) for it in calls]

    @task
    def tool_call(call: Json) -> Any:
        return node.invoke(call)

    async def invoke_async(call: Json) -> Any:
        return await node.ainvoke(call)

    # One name for both, so that a run that paused under `invoke` resumes under `ainvoke`.
    atool_call: Any = task(name="tool_call")(cast(Any, invoke_async))

    def run(state: Any) -> Any:
        futures = [tool_call(call) for call in inputs(state)]
        return _merged([future.exception() or future.result() for future in futures])

    async def arun(state: Any) -> Any:
        return _merged(
            await asyncio.gather(*map(atool_call, inputs(state)), return_exceptions=True)
        )

    return RunnableLambda(run, arun, name="tools")


def _merged(outputs: list[Any]) -> Any:
    """One update from those of single calls, each a dict of messages or a list of commands."""
    raised = [output for output in outputs if isinstance(output, BaseException)]
    for error in raised:
        if not isinstance(error, GraphInterrupt):
            raise error
    if raised:
        raise GraphInterrupt([pause for error in raised for pause in error.args[0]])
    if all(isinstance(output, dict) for output in outputs):
        return {"messages": [message for output in outputs for message in output["messages"]]}
    updates = [
        it for output in outputs for it in (output if isinstance(output, list) else [output])
    ]
    return [it if isinstance(it, Command) else Command(update=it) for it in updates]
