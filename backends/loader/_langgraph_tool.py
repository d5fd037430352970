"""Running one call in LangGraph: the tool, and a task of its own."""

from __future__ import annotations

import asyncio
import base64
import json
from typing import Any, cast

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphInterrupt
from langgraph.func import task
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from pydantic import BaseModel, PrivateAttr

from ._approval import ANSWERED, Question
from ._artifact import Json
from ._caller import Caller
from ._langgraph_approval import CANNOT_ASK
from ._langgraph_run import Callers, messages_of
from ._loop import LOOP, in_thread, preload
from ._server import ServerError
from ._skills import Binary, SkillError, SkillTool
from ._tools import ServerTool, Tool


class _NothingInjected(BaseModel):
    pass


class BakedTool(BaseTool):
    """Works under `invoke` and `ainvoke`, and takes arguments of any name, `config` included."""

    _tool: Tool = PrivateAttr()
    _callers: Callers = PrivateAttr()
    _yes: Question | None = PrivateAttr()

    @classmethod
    def of(cls, tool: Tool, callers: Callers, yes: Question | None = None) -> BakedTool:
        """One that has a `yes` runs one call, which may need approval."""
        made = cls(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema if isinstance(tool, SkillTool) else _schema(tool.spec),
            response_format="content_and_artifact",
            handle_tool_error=_error_content,
        )
        made._tool, made._callers, made._yes = tool, callers, yes
        return made

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        # `ToolNode` asks on every call, and the default builds a new model class each time.
        return _NothingInjected

    def _run(self, /, **arguments: Any) -> tuple[Any, Any]:
        tool = self._runnable()
        if isinstance(tool, SkillTool):
            return _use_skill(tool, arguments)
        return LOOP.wait(self._use_server(tool, self._callers.current(), arguments))

    async def _arun(self, /, **arguments: Any) -> tuple[Any, Any]:
        tool = await in_thread(self._runnable) if self._yes else self._runnable()
        if isinstance(tool, SkillTool):
            return await in_thread(_use_skill, tool, arguments)
        return await self._use_server(tool, await self._callers.acurrent(), arguments)

    def _runnable(self) -> Tool:
        if self._yes and not self._yes.settle(self._tool):
            raise ToolException(ANSWERED)
        if self._tool.needs_approval and not self._yes:
            raise ToolException(CANNOT_ASK.format("only the artifact's own tool node can ask"))
        return self._tool

    async def _use_server(
        self, tool: ServerTool, caller: Caller, arguments: Json
    ) -> tuple[Any, Any]:
        await preload("._langgraph_mcp")
        from ._langgraph_mcp import call

        try:
            return await call(tool, caller, arguments, approved=self._yes is not None)
        except ServerError as error:
            raise ToolException(str(error)) from None


def _use_skill(tool: SkillTool, arguments: Json) -> tuple[Any, None]:
    try:
        result = tool.call(arguments)
    except SkillError as error:
        raise ToolException(str(error)) from None
    if not isinstance(result, Binary):
        return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False), None
    file = {"base64": base64.b64encode(result.data).decode(), "mime_type": result.mime_type}
    if result.mime_type.startswith("image/"):
        return [{"type": "image", **file}], None
    return [{"type": "file", **file, "extras": {"filename": result.path.split("/")[-1]}}], None


def _error_content(error: ToolException) -> Any:
    return getattr(error, "tool_content", None) or str(error)


def _schema(spec: Json) -> Json:
    """Providers' converters need `properties`, and take an object without any for an empty one."""

    def opened(schema: Any) -> Any:
        free = isinstance(schema, dict) and schema.get("type") == "object"
        return (
            {"additionalProperties": True} | schema
            if free and not schema.get("properties")
            else schema
        )

    schema: Json = spec["inputSchema"]
    properties = schema.get("properties") or {}
    return schema | {"properties": {name: opened(value) for name, value in properties.items()}}


def isolated(node: ToolNode) -> Runnable[Any, Any]:
    """Run each call of the last message as its own task.

    In one task, resuming a call would repeat its siblings, and could hand them its answer.
    """

    def inputs(state: Any) -> list[Json]:
        calls: list[ToolCall] = next(
            it.tool_calls for it in reversed(messages_of(state)) if isinstance(it, AIMessage)
        )
        return [
            {"__type": "tool_call_with_context", "tool_call": it, "state": state} for it in calls
        ]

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
