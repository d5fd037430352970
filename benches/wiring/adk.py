"""ADK agents: with `toolset()`, with `SkillToolset`, and with one `McpToolset` a server."""

import importlib
import json
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from pathlib import Path
from time import perf_counter
from typing import Any

from google.adk import Agent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.skills import load_skill_from_dir
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from google.adk.tools.skill_toolset import SkillToolset
from google.genai import types
from mcp import StdioServerParameters

from . import Run, Turn, commands, skill_folders


async def baked(project: Path, stack: AsyncExitStack) -> list[Any]:
    return [importlib.import_module("baked.adk").toolset()]


async def skills_by_hand(project: Path, stack: AsyncExitStack) -> list[Any]:
    folders = [skill for folder in skill_folders(project) for skill in folder.iterdir()]
    return [SkillToolset([load_skill_from_dir(folder) for folder in folders])]


async def servers_by_hand(project: Path, stack: AsyncExitStack) -> list[Any]:
    toolsets = []
    for name, (command, *args) in commands(project).items():
        server = StdioServerParameters(command=command, args=args)
        connection = StdioConnectionParams(server_params=server, timeout=120)
        toolsets.append(McpToolset(connection_params=connection, tool_name_prefix=name))
        stack.push_async_callback(toolsets[-1].close)
    return toolsets


def agent(wiring: list[Any]) -> Run:
    turn = Turn()

    class Model(BaseLlm):
        async def generate_content_async(
            self, llm_request: LlmRequest, stream: bool = False
        ) -> AsyncGenerator[LlmResponse, None]:
            turn.model_called = turn.model_called or perf_counter()
            turn.prompt = str(llm_request.config.system_instruction)
            part = types.Part(text="done")
            if response := (llm_request.contents[-1].parts or [])[0].function_response:
                turn.result = json.dumps(response.response, ensure_ascii=False)
            elif turn.tool:
                part = types.Part.from_function_call(name=turn.tool, args=turn.arguments)
            usage = types.GenerateContentResponseUsageMetadata(total_token_count=0)
            yield LlmResponse(content=types.ModelContent([part]), usage_metadata=usage)

    def before(*_: Any, **__: Any) -> None:
        turn.tool_called = perf_counter()

    def after(*_: Any, **__: Any) -> None:
        turn.tool_returned = perf_counter()

    runner = InMemoryRunner(
        Agent(
            name="benchmark",
            model=Model(model="scripted"),
            tools=wiring,
            before_tool_callback=before,
            after_tool_callback=after,
        )
    )

    async def run(next_turn: Turn) -> None:
        nonlocal turn
        turn = next_turn
        sessions, app, id = runner.session_service, runner.app_name, turn.conversation
        await sessions.delete_session(app_name=app, user_id="u", session_id=id)
        session = await sessions.create_session(app_name=app, user_id="u", session_id=id)
        async for _ in runner.run_async(
            user_id="u", session_id=session.id, new_message=types.UserContent("go")
        ):
            pass

    return run
