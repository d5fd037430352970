"""Any of the artifact's tools as a LangChain tool."""

from __future__ import annotations

import base64
import json
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from pydantic import BaseModel, PrivateAttr

from .. import Json
from ..loop import LOOP, in_thread, preload
from ..model.approval import ANSWERED, Question
from ..model.offer import Tool
from ..servers.caller import Caller
from ..servers.declaration import ServerError
from ..servers.tool import ServerTool
from ..skills.tool import Binary, SkillError, SkillTool
from ..source import Source
from .approval import CANNOT_ASK
from .run import acaller_of, caller_of


class _NothingInjected(BaseModel):
    pass


class BakedTool(BaseTool):
    """Works under `invoke` and `ainvoke`, and takes arguments of any name, `config` included."""

    _tool: Tool = PrivateAttr()
    _source: Source[Any] = PrivateAttr()
    _yes: Question | None = PrivateAttr()

    @classmethod
    def of(cls, tool: Tool, source: Source[Any], yes: Question | None = None) -> BakedTool:
        """One that has a `yes` runs one call, which may need approval."""
        made = cls(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema if isinstance(tool, SkillTool) else _schema(tool.spec),
            response_format="content_and_artifact",
            handle_tool_error=_error_content,
        )
        made._tool, made._source, made._yes = tool, source, yes
        return made

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        # `ToolNode` asks on every call, and the default builds a new model class each time.
        return _NothingInjected

    def _run(self, /, **arguments: Any) -> tuple[Any, Any]:
        tool = self._runnable()
        if isinstance(tool, SkillTool):
            return _use_skill(tool, arguments)
        return LOOP.wait(self._use_server(tool, caller_of(self._source), arguments))

    async def _arun(self, /, **arguments: Any) -> tuple[Any, Any]:
        tool = await in_thread(self._runnable) if self._yes else self._runnable()
        if isinstance(tool, SkillTool):
            return await in_thread(_use_skill, tool, arguments)
        return await self._use_server(tool, await acaller_of(self._source), arguments)

    def _runnable(self) -> Tool:
        if self._yes and not self._yes.settle(self._tool):
            raise ToolException(ANSWERED)
        if self._tool.needs_approval and not self._yes:
            raise ToolException(CANNOT_ASK.format("only the artifact's own tool node can ask"))
        return self._tool

    async def _use_server(
        self, tool: ServerTool, caller: Caller, arguments: Json
    ) -> tuple[Any, Any]:
        await preload(".langgraph.server_tool")
        from .server_tool import call

        try:
            return await call(caller.sender(tool, approved=self._yes is not None), arguments)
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
