"""A stand-in for a model. It loads the skill that a message names, and answers with its text."""

from collections.abc import AsyncGenerator

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types


class OfflineModel(BaseLlm):
    model: str = "offline"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        last = (llm_request.contents[-1].parts or [types.Part()])[0]
        if last.function_response:
            result = last.function_response.response or {}
            part = types.Part(text=str(result.get("result") or result.get("error")))
        else:
            part = types.Part.from_function_call(name="load_skill", args={"name": last.text})
        yield LlmResponse(content=types.ModelContent([part]))
