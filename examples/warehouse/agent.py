"""The ADK agent. Set WAREHOUSE_MODEL (say, gemini-3.5-flash) to use a real model."""

import os
from collections.abc import AsyncGenerator
from typing import Any

from google.adk import Agent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from . import offline
from .baked.adk import toolset


class OfflineModel(BaseLlm):
    model: str = "offline"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        results: list[str] = []
        for content in llm_request.contents:
            for part in content.parts or []:
                if part.function_response:
                    results.append(text_of(part.function_response.response or {}))
                elif part.text:
                    results.clear()
        if len(results) < len(offline.CALLS):
            name, arguments = offline.CALLS[len(results)]
            part = types.Part.from_function_call(name=name, args=arguments)
        else:
            part = types.Part(text=offline.report(results))
        yield LlmResponse(
            content=types.ModelContent([part]),
            usage_metadata=types.GenerateContentResponseUsageMetadata(total_token_count=0),
        )


def text_of(response: dict[str, Any]) -> str:
    if "content" in response:
        return "".join(block["text"] for block in response["content"])
    return str(response.get("result", response))


root_agent = Agent(
    name="warehouse",
    model=os.environ.get("WAREHOUSE_MODEL") or OfflineModel(),
    instruction="You help to run a warehouse.",
    tools=[toolset()],
)
