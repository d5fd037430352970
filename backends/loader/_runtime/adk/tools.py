"""The loader's own tools in ADK, and what every tool does there to keep its name to itself."""

from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from ..loop import in_thread
from ..model.offer import refuse_clashes
from ..skills.tool import Binary, SkillError, SkillTool
from ..source import Source
from .approval import withhold
from .internals import agent_of


class UniquelyNamed(BaseTool):
    """Raises if the request has the tool's name already, or a later tool would take it over."""

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        listed = getattr(agent_of(tool_context), "tools", [])
        names = [getattr(it, "name", None) or getattr(it, "__name__", "") for it in listed]
        refuse_clashes([self.name], [*llm_request.tools_dict, *names])
        await super().process_llm_request(tool_context=tool_context, llm_request=llm_request)


class Failure(BaseTool):
    """Fails the turn before the model is called."""

    def __init__(self, error: Exception) -> None:
        super().__init__(name="_failure", description="")
        self._error = error

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        raise self._error


class OwnTool(UniquelyNamed):
    def __init__(self, tool: SkillTool, source: Source[Any]) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self.source = source
        self._tool = tool

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._tool.schema
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        if answer := await withhold(self._tool, args, tool_context, self.source):
            return answer
        try:
            result = await in_thread(self._tool.call, args)
        except SkillError as error:
            return {"error": str(error)}
        if isinstance(result, Binary):
            file = types.Part.from_bytes(data=result.data, mime_type=result.mime_type)
            return {"path": result.path, "mime_type": result.mime_type, "file": file}
        return result
